# Made-up training programs: thousands against common/sets, and some through the real shim.
.PHONY: test-programs
$(BUILD)/judge: $(call objects_in,tests/programs) $(BUILD)/obj/tests/unit/sets/story.o $(CORE)
	$(CC) $(ALL_LDFLAGS) $^ $(CORE_LIBS) -o $@

test-programs: built
	+@$(SUBMAKE) -s $(BUILD)/judge
	@$(PYTEST) -n $(JOBS) -rP tests/programs
