# `make divergence-table` trains real models, and measures the table of docs/going-wrong.md.
DIVERGENCE_SEEDS ?= 11 12 13 14 15 16

.PHONY: divergence-table
$(BUILD)/replay: $(call objects_in,tests/divergence) $(CORE)
	$(CC) $(ALL_LDFLAGS) $^ $(CORE_LIBS) -o $@

divergence-table: built
	+@$(SUBMAKE) -s $(BUILD)/replay
	@rm -rf $(BUILD)/divergence
	@CKPTSAFE_SYNC=background CKPTSAFE_KEEPER=off LD_PRELOAD=$(abspath $(BUILD))/libckptsafe.so \
		"$$(tools/pyenv torch)" tests/divergence/train.py $(BUILD)/divergence $(DIVERGENCE_SEEDS)
	@python3 tests/divergence/score.py $(BUILD) $(BUILD)/divergence
