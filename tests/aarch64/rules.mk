# The AArch64 build, cross-compiled on x86-64 Debian and run under qemu-user with 64 KiB pages.
# NATIVE_BUILD is the folder of the x86-64 programs with which it exchanges stores.
NATIVE_BUILD ?= $(BUILD)
AARCH64 := $(BUILD)/aarch64
AARCH64_PACKAGES := libzstd1 libjansson4 libfuse3-3 libcriterion3 libxxhash-dev libzstd-dev \
	libjansson-dev libfuse3-dev libcriterion-dev zlib1g libbz2-1.0 liblzma5 liblz4-1 zlib1g-dev \
	libbz2-dev liblzma-dev liblz4-dev
AARCH64_TOOLS := unit-tests crash/saver entry_points exec_under_qemu.so empty_libgit2.so

.PHONY: aarch64-programs test-aarch64
$(BUILD)/entry_points: $(BUILD)/obj/tests/aarch64/entry_points.o
	$(CC) $(ALL_LDFLAGS) $< -o $@

$(BUILD)/exec_under_qemu.so: $(BUILD)/obj/tests/aarch64/exec_under_qemu.o
	$(CC) -shared $(ALL_LDFLAGS) $< -o $@

$(BUILD)/empty_libgit2.so: $(BUILD)/obj/tests/aarch64/empty_libgit2.o
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,libgit2.so.1.5 $< -o $@

# Optimising takes most of the build's time. So only the shim and the layers that work on bytes are
# built as they are shipped.
UNOPTIMISED := tests cli fusefs $(addprefix common/,ledger fold rollback upkeep remote report)
ifdef CROSS
$(foreach folder,$(UNOPTIMISED),$(BUILD)/obj/$(folder)/%.o): ALL_CFLAGS += -O0
endif

aarch64-programs:
	@tools/need-packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
	+@root=$$(tools/arm64-sysroot $(AARCH64_PACKAGES)) && libs=lib/aarch64-linux-gnu && \
		mkdir -p $(AARCH64) && ln -sfn "$$root" $(AARCH64)/sysroot && \
		$(SUBMAKE) -s CROSS=yes BUILD=$(AARCH64) WERROR=-Werror CFLAGS=-O2 \
		CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar CPPFLAGS="-idirafter $$root/usr/include" \
		FUSE_CFLAGS="-isystem $$root/usr/include/fuse3" FUSE_LIBS=-lfuse3 \
		LDFLAGS="-L$$root/usr/$$libs -Wl,-rpath-link,$$root/usr/$$libs:$$root/$$libs" \
		all $(addprefix $(AARCH64)/,$(AARCH64_TOOLS))

test-aarch64: aarch64-programs
	+@$(SUBMAKE) -s BUILD=$(NATIVE_BUILD) built
	@python=$$(tools/pyenv torch) && CKPTSAFE_BUILD=$(NATIVE_BUILD) AARCH64_BUILD=$(AARCH64) \
		"$$python" -m pytest -q $(PYTEST_FLAGS) tests/aarch64
