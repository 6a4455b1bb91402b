# Benchmarks, which are no part of CI. BENCH_FLAGS=--help lists what can be chosen.
BENCH = python=$$(tools/pyenv torch) && CKPTSAFE_BUILD=$(BUILD) PYTHONPATH=tests "$$python"

.PHONY: bench bench-size bench-memory bench-export
bench: built
	@tools/need-packages restic borgbackup python3-pyfuse3 e2fsprogs xfsprogs strace bindfs \
		chromium iproute2
	@$(MAKE) -s $(BUILD)/bench/probe $(BUILD)/bench/empty.so
	@$(BENCH) tests/bench/speed.py $(BENCH_FLAGS)

bench-size: built
	@tools/need-packages restic borgbackup python3-dev
	@$(BENCH) tests/bench/size.py $(BENCH_FLAGS)

bench-memory: built
	@tools/need-packages time
	@$(BENCH) tests/bench/memory.py $(BENCH_FLAGS)

bench-export: built
	@tools/need-packages time
	@$(BENCH) tests/bench/export.py $(BENCH_FLAGS)

$(BUILD)/bench/probe: tests/bench/probe.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $< -ldl -o $@

$(BUILD)/bench/empty.so:
	@mkdir -p $(@D)
	$(CC) -shared -x c /dev/null -o $@

# The README's picture, from a real run, which is left in a new folder.
PICTURE_RUN ?= /tmp/tiny-lm
.PHONY: report-picture
report-picture: built
	@tools/need-packages chromium fonts-inter fonts-dejavu-core iproute2 pngquant
	@$(BENCH) tests/bench/report_picture.py $(PICTURE_RUN) docs/report.png
