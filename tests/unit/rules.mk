# Criterion tests of the core, plain and under the sanitizers.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

$(BUILD)/obj/tests/unit/formats/files.o: ALL_CFLAGS += -DFIXTURES='"$(CURDIR)/tests/fixtures"'

.PHONY: test-unit test-sanitized
# Nothing refers to a test, so collecting unused sections would drop them all.
$(BUILD)/unit-tests: $(call objects_in,tests/unit) $(CORE)
	$(CC) $(ALL_LDFLAGS) -Wl,--no-gc-sections $^ -lcriterion $(CORE_LIBS) -o $@

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests $(UNIT_FLAGS)

test-sanitized:
	@$(MAKE) -s BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE)' test-unit
