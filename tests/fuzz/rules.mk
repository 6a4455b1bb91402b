# libFuzzer targets under ASan and UBSan. FUZZ_SECONDS=600 make test-fuzz is the long form.
# An empty array is a null pointer here, and clang objects to adding zero to one.
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=pointer-overflow \
	-fno-sanitize-recover=all
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: test-fuzz
.SECONDARY: $(call objects_in,tests/fuzz)
$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(CORE)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer $^ $(CORE_LIBS) -o $@

test-fuzz: built
	@tools/need-packages clang python3-torch
	@tools/need-packages libclang-rt-$$(clang -dumpversion | cut -d. -f1)-dev
	+@$(SUBMAKE) -s BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		$(addprefix $(BUILD)/fuzz/,$(FUZZERS))
	@$(PYTEST) -n $(JOBS) tests/fuzz
