# The targets that install what they lack: `make test`, `make lint`, and what the suites share.
BUILD_PACKAGES := build-essential pkg-config libxxhash-dev libzstd-dev libjansson-dev libfuse3-dev \
	zlib1g-dev libbz2-dev liblzma-dev liblz4-dev fuse3
JOBS ?= $(shell nproc)
# A sub-make that sees the packages just installed, and shares the caller's -j if there is one.
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))
PYTEST = python=$$(tools/pyenv torch) && CKPTSAFE_BUILD=$(BUILD) "$$python" -m pytest -q \
	$(PYTEST_FLAGS)

.PHONY: built test lint lint-warnings lint-format lint-tidy lint-layers lint-python lint-shell \
	lint-page
built:
	@tools/need-packages $(BUILD_PACKAGES)
	+@$(SUBMAKE) -s all

test: built
	@tools/need-packages libcriterion-dev
	+@$(SUBMAKE) -s test-unit
	@$(MAKE) --no-print-directory test-system

sources = $(shell find $(wildcard .ci cli common examples fusefs packaging preload tests tools) \
	-type f \( $(1) \) | sort)
C_FILES = $(call sources,-name '*.c')
H_FILES = $(call sources,-name '*.h')
TYPED_PYTHON = $(filter-out tests/%,$(call sources,-name '*.py'))
SHELL_FILES = $(shell grep -lE '^\#!.*\b(ba)?sh$$' $(call sources,! -name '*.py*' ! -name '*.[ch]')) \
	$(call sources,-name '*.bash')

lint:
	@tools/need-packages $(BUILD_PACKAGES) libcriterion-dev clang-format clang-tidy shellcheck
	+@$(SUBMAKE) -k lint-format lint-python lint-shell lint-page lint-warnings lint-tidy

# A build in which every warning has been an error may be named as STRICT_BUILD.
STRICT_BUILD ?= $(BUILD)/lint
lint-warnings:
	@$(MAKE) -s BUILD=$(STRICT_BUILD) WERROR=-Werror all $(STRICT_BUILD)/unit-tests lint-layers

lint-format:
	@clang-format --dry-run --Werror $(C_FILES) $(H_FILES)

lint-layers: $(call objects_in,common preload cli fusefs)
	@tools/check_layers.py --layers '$(LAYERS)' --shim-layers '$(SHIM_LAYERS)' --root $(BUILD)/obj $^

lint-shell:
	@shellcheck $(SHELL_FILES)

# The page's scripts share one scope, so they are linted end to end, as the page has them.
lint-page:
	@mkdir -p $(BUILD) && cat $(PAGE_SCRIPTS) >$(BUILD)/page.mjs
	@biome=$$(tools/conda-program biome 2.4.10)/biome && "$$biome" format $(PAGE)/assets && \
		"$$biome" lint --error-on-warnings $(PAGE)/assets/page.* $(BUILD)/page.mjs

lint-python:
	@bin=$$(dirname "$$(tools/pyenv lint)") && "$$bin/ruff" check -q . && \
		"$$bin/ruff" format -q --diff . && \
		$(if $(TYPED_PYTHON),"$$bin/mypy" --no-error-summary $(TYPED_PYTHON),true)

# One stamp a file, so that -j spreads the work and a second run checks only what changed.
lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(C_FILES))
# Criterion's macros expand to so many branches that the path analysis would take minutes.
$(BUILD)/tidy/tests/%.ok: TIDY_FLAGS := '--checks=-clang-analyzer-*'
$(BUILD)/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(DEFINES) $(FUSE_CFLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $(TIDY_FLAGS) $< -- -std=gnu11 $(DEFINES) $(FUSE_CFLAGS) >$@.log 2>&1 || \
		{ grep -v 'warnings\? generated' $@.log; exit 1; }
	@mv $@.log $@
-include $(shell find $(BUILD)/tidy -name '*.d' 2>/dev/null)
