# Real frameworks and tools under the shim. `make frameworks-table` measures docs/frameworks.md's table.
.PHONY: test-frameworks test-writers frameworks-table frameworks-needs writers-needs
$(BUILD)/libtripwire.so: $(call objects_in,tests/frameworks)
	$(CC) -shared $(ALL_LDFLAGS) $^ -ldl -o $@

frameworks-needs: built
	@tools/need-packages iproute2 strace xxhash rsync libjemalloc2 python3-torch libquadmath0 \
		lib$$(basename "$$(readlink -f /usr/bin/python3)")-testsuite
	+@$(SUBMAKE) -s $(BUILD)/libtripwire.so

writers-needs: frameworks-needs
	@tools/need-packages gromacs lammps

test-frameworks: frameworks-needs
	@$(PYTEST) -n $(JOBS) --dist loadgroup tests/frameworks -m 'not slow'

test-writers: writers-needs
	@$(PYTEST) -n $(JOBS) --dist loadgroup tests/frameworks -m slow

frameworks-table: writers-needs
	@$(PYTEST) -n $(JOBS) --dist loadgroup tests/frameworks/test_cells.py --table \
		-k 'kill_anywhere or without_the_shim'
