# Two clients of a real NFS server. Its guests mostly wait, so there are more of them than cores.
.PHONY: test-nfs
test-nfs: guest
	@tools/need-packages strace libfaketime
	@$(PYTEST) -n 3 tests/nfs
