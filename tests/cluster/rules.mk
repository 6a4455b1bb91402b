# Many hosts: a real SeaweedFS volume under two mounts, torchrun's restarts, MPI, and 256 writers.
.PHONY: test-cluster
test-cluster: built
	@tools/need-packages iproute2 strace libfaketime bindfs xxhash openmpi-bin \
		python3-mpi4py python3-h5py-mpi
	@$(PYTEST) -n $(JOBS) --dist loadfile tests/cluster -m 'not slow'
