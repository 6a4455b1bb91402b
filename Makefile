# `make` builds into build/. Each test suite adds its own targets from tests/*/rules.mk.
BUILD ?= build
VERSION := $(shell cat VERSION)
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
DEFINES := -D_GNU_SOURCE -DCKPTSAFE_VERSION='"$(VERSION)"' -iquote common -iquote .
ALL_CFLAGS = -std=gnu11 $(DEFINES) $(WARNINGS) -fPIC -fno-plt -fvisibility=hidden \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -Wl,--gc-sections -Wl,-z,relro,-z,now $(CFLAGS) $(LDFLAGS)
CORE_LIBS ?= -lzstd -lz -lbz2 -llzma -llz4 -lm -pthread
CLI_LIBS ?= -ljansson
FUSE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags fuse3 2>/dev/null))
FUSE_LIBS := $(shell $(PKG_CONFIG) --libs fuse3 2>/dev/null)

# The folders of common/, each of which may use only those before it. The shim takes the first six.
SHIM_LAYERS := sys formats frameworks store save spool
LAYERS := $(SHIM_LAYERS) objects ledger sets fold rollback upkeep remote report

objects_in = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(shell find $(wildcard $(1)) /dev/null -name "*.c")))
SHIM_CORE := $(call objects_in,$(addprefix common/,$(SHIM_LAYERS)))
CORE := $(BUILD)/libcore.a
PROGRAMS := $(BUILD)/libckptsafe.so $(BUILD)/ckptsafe $(if $(and $(FUSE_LIBS),$(wildcard fusefs/*.c)),$(BUILD)/ckptsafe-mount)

.PHONY: all clean headers
all: $(PROGRAMS)
	$(if $(FUSE_LIBS),,@echo "ckptsafe-mount is not built: it needs libfuse3-dev and pkg-config")

# Names the Debian package of each header that is missing, before the compiler complains.
HEADERS := stdio.h:build-essential xxhash.h:libxxhash-dev zstd.h:libzstd-dev jansson.h:libjansson-dev \
	zlib.h:zlib1g-dev bzlib.h:libbz2-dev lzma.h:liblzma-dev lz4frame.h:liblz4-dev
headers:
	@missing=; for pair in $(HEADERS); do \
		$(CC) $(CPPFLAGS) -E -include $${pair%:*} -x c /dev/null >/dev/null 2>&1 || \
			missing="$$missing $${pair#*:}"; \
	done; \
	[ -z "$$missing" ] || { echo "missing packages: sudo apt-get install$$missing" >&2; exit 1; }

$(BUILD)/obj/%.o: %.c Makefile VERSION | headers
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/fusefs/%.o: ALL_CFLAGS += $(FUSE_CFLAGS)
# The wrappers define the very functions that fortified headers would define inline.
$(BUILD)/obj/preload/%.o: ALL_CFLAGS += -U_FORTIFY_SOURCE

# The report's page is in the program. Each of its files becomes a string, spelt in octal.
PAGE := common/report/page
PAGE_SCRIPTS := $(sort $(wildcard $(PAGE)/assets/*.js))
embed = echo 'const char $(1)[] ='; od -An -v -to1 $(2) | sed 's/ /\\/g; s/.*/"&"/'; echo ';'
$(BUILD)/page_assets.c: $(PAGE)/assets/page.html $(PAGE)/assets/page.css $(PAGE_SCRIPTS) Makefile
	@mkdir -p $(@D)
	@{ echo '#include "report/page/assets.h"'; $(call embed,PAGE_TEMPLATE,$(filter %.html,$^)); \
		$(call embed,PAGE_STYLE,$(filter %.css,$^)); $(call embed,PAGE_SCRIPT,$(PAGE_SCRIPTS)); \
	} >$@.new && mv $@.new $@

$(BUILD)/page_assets.o: $(BUILD)/page_assets.c $(PAGE)/assets.h
	$(CC) $(ALL_CFLAGS) -c $< -o $@

# An archive, so that a program needs the libraries of only those modules that it calls.
$(CORE): $(call objects_in,$(addprefix common/,$(LAYERS))) $(BUILD)/page_assets.o
	@rm -f $@
	$(AR) rcs $@ $^

# Before glibc 2.34, libdl and libpthread are separate parts of libc.
$(BUILD)/libckptsafe.so: $(call objects_in,preload) $(SHIM_CORE) preload/libc/versions.map
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-z,defs,-z,nodelete -Wl,--version-script,$(filter %.map,$^) \
		$(filter %.o,$^) -Wl,--as-needed -ldl -pthread -o $@

# The shim stands down in a program that exports ckptsafe_unprotected.
UNPROTECTED := -Wl,-u,ckptsafe_unprotected -Wl,--export-dynamic

$(BUILD)/ckptsafe: $(call objects_in,cli) $(CORE)
	$(CC) $(ALL_LDFLAGS) $(UNPROTECTED) $^ $(CLI_LIBS) $(CORE_LIBS) -o $@

$(BUILD)/ckptsafe-mount: $(call objects_in,fusefs) $(CORE)
	$(CC) $(ALL_LDFLAGS) $(UNPROTECTED) $^ $(FUSE_LIBS) $(CORE_LIBS) -ldl -o $@

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*/rules.mk examples/rules.mk packaging/rules.mk tools/rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
