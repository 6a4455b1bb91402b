# Real user, group and project quotas on ext4, XFS and NFS, in a User-mode Linux guest.
.PHONY: test-quota
$(BUILD)/wide_registers.so: $(call objects_in,tests/quota)
	$(CC) -shared $(ALL_LDFLAGS) $^ -o $@

# Without the two variables, Debian starts the servers that it installs.
test-quota: built
	@RUNLEVEL=1 SYSTEMD_OFFLINE=1 tools/need-packages user-mode-linux nfs-kernel-server quota kmod \
		iproute2 e2fsprogs xfsprogs python3
	+@$(SUBMAKE) -s $(BUILD)/wide_registers.so
	@$(PYTEST) -n $(JOBS) tests/quota
