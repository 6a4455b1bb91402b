"""A filesystem on a loop image of the test's own, whose power can be cut."""

import contextlib
import fcntl
import os
import struct
import uuid
from pathlib import Path

from support import end_strays, run, wait_for
from support.mounts import make_filesystem

FS_IOC_SHUTDOWN = 0x8004587D
NOLOGFLUSH = 2
MEGABYTES = 320
BOOT_ID = "/proc/sys/kernel/random/boot_id"


class Disk:
    def __init__(self, point, kind, new_boot):
        self.point = make_filesystem(point, kind, MEGABYTES)
        self.kind = kind
        self.image = self.point.with_suffix(".img")
        self.new_boot = new_boot

    def _prove_own(self, fd):
        # btrfs has a device number of its own, so the mount table names the loop device.
        mount = Path(f"/proc/self/fdinfo/{fd}").read_text().partition("mnt_id:")[2].split()[0]
        lines = Path("/proc/self/mountinfo").read_text().splitlines()
        fields = next(line.split() for line in lines if line.startswith(f"{mount} "))
        device = Path(fields[fields.index("-") + 2]).name
        assert device.startswith("loop"), f"{self.point} is no loop mount"
        backing = Path(f"/sys/block/{device}/loop/backing_file").read_text().strip()
        assert os.path.samefile(backing, self.image), f"{self.point} is not of {self.image}"
        return device

    def commit_journal(self):
        """What any other program's fsync does: names become durable ahead of their data."""
        with open(self.point / "other", "ab", buffering=0) as file:
            file.write(b".")
            os.fsync(file.fileno())

    def cut(self):
        """Nothing more reaches the image."""
        fd = os.open(self.point, os.O_RDONLY)
        try:
            self._prove_own(fd)
            fcntl.ioctl(fd, FS_IOC_SHUTDOWN, struct.pack("I", NOLOGFLUSH))
        finally:
            os.close(fd)

    def turn_read_only(self):
        """What an ext4 does when it meets an error, as most systems mount it."""
        run("mount", "-o", "remount,errors=remount-ro", self.point)
        fd = os.open(self.point, os.O_RDONLY)
        try:
            Path("/sys/fs/ext4", self._prove_own(fd), "trigger_fs_error").write_text("a test")
        finally:
            os.close(fd)

    def _unmount(self):
        def is_off():
            end_strays()  # a keeper may just be starting
            return run("umount", self.point, status=None).returncode == 0

        wait_for(is_off, "the unmount")

    def renew(self):
        self._unmount()
        self.point.rmdir()
        make_filesystem(self.point, self.kind, MEGABYTES)

    def remount(self):
        self._unmount()
        run("mount", "-o", "loop", self.image, self.point)

    def reboot(self):
        self.remount()
        self.new_boot()


@contextlib.contextmanager
def own_boot_id(file):
    """Gives a function, after which programs in this mount namespace see a new boot."""
    assert os.readlink("/proc/self/ns/mnt") != os.readlink(f"/proc/{os.getppid()}/ns/mnt")

    def new_boot():
        file.write_text(f"{uuid.uuid4()}\n")

    new_boot()
    run("mount", "--bind", file, BOOT_ID)
    try:
        yield new_boot
    finally:
        run("umount", BOOT_ID)


@contextlib.contextmanager
def disks(scratch, *kinds):
    """One host's. The images are in memory."""
    images = make_filesystem(scratch / "images", "tmpfs", 400 * len(kinds))
    with own_boot_id(images / "boot_id") as new_boot:
        yield [Disk(images / f"{kind}-{at}", kind, new_boot) for at, kind in enumerate(kinds)]
