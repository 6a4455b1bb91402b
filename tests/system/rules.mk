# The built programs under real PyTorch and a real mount.
.PHONY: test-system
test-system: built
	@tools/need-packages binutils e2fsprogs xfsprogs btrfs-progs iproute2 strace xxhash acl python3-torch rclone \
		bindfs time nodejs curl git rsync libfaketime chromium fonts-dejavu-core
	@$(PYTEST) -n $(JOBS) tests/system -m 'not slow'
