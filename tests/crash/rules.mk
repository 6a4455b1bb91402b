# Power cuts, kills and failing calls. Needs root; touches only loop images of its own.
CRASH_TOOLS := $(BUILD)/crash/saver $(BUILD)/crash/fault $(BUILD)/crash/starve.so \
	$(BUILD)/crash/bucket
TSAN := -O1 -g -fsanitize=thread
SOAK_CUTS ?= 10000

.PHONY: crash-tools test-crash soak
.SECONDARY: $(call objects_in,tests/crash)
$(BUILD)/crash/%.so: $(BUILD)/obj/tests/crash/%.o
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) $< -o $@

$(BUILD)/obj/tests/crash/bucket.o: ALL_CFLAGS += $(FUSE_CFLAGS)
$(BUILD)/crash/bucket: TOOL_LIBS := $(FUSE_LIBS)
$(BUILD)/crash/%: $(BUILD)/obj/tests/crash/%.o
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $< $(TOOL_LIBS) -o $@

crash-tools: built
	@tools/need-packages e2fsprogs xfsprogs btrfs-progs bindfs rclone acl
	+@$(SUBMAKE) -s $(CRASH_TOOLS)
	+@$(SUBMAKE) -s BUILD=$(BUILD)/tsan CFLAGS='$(TSAN)' all

test-crash: crash-tools
	@$(PYTEST) -n $(JOBS) tests/crash

soak: crash-tools
	@CRASH_CUTS=$(SOAK_CUTS) CRASH_THOROUGH=1 && export CRASH_CUTS CRASH_THOROUGH && \
		$(PYTEST) -n $(JOBS) tests/crash
	@$(PYTEST) -n $(JOBS) tests/system tests/cluster -m slow
	@GUEST_THOROUGH=1 $(MAKE) --no-print-directory test-quota test-nfs
	@$(MAKE) --no-print-directory test-writers
