# Two clients of a real NFS server.
.PHONY: test-nfs
test-nfs: guest
	@tools/need-packages strace libfaketime
	@$(PYTEST) -n $(JOBS) tests/nfs
