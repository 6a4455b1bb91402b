# A User-mode Linux guest, for the suites that need quotas or NFS in the kernel.
.PHONY: guest
$(BUILD)/wide_registers.so: $(call objects_in,tests/guest)
	$(CC) -shared $(ALL_LDFLAGS) $^ -o $@

# Without the two variables, Debian starts the servers that it installs.
guest: built
	@RUNLEVEL=1 SYSTEMD_OFFLINE=1 tools/need-packages user-mode-linux nfs-kernel-server quota kmod \
		iproute2 e2fsprogs xfsprogs python3
	+@$(SUBMAKE) -s $(BUILD)/wide_registers.so
