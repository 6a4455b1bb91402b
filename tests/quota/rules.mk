# Real user, group and project quotas on ext4, XFS and NFS.
.PHONY: test-quota
test-quota: guest
	@$(PYTEST) -n $(JOBS) tests/quota
