"""`ckptsafe unmount`."""

import signal

from support import CKPTSAFE, ckptsafe, start, wait_for
from support.history_mount import HISTORY, mount, save
from support.mounts import mount_points


def test_a_mount_whose_program_was_killed_is_named_and_can_be_cleared():
    save("model.pt", b"weights")
    HISTORY.mkdir()
    with start(CKPTSAFE, "mount", "-f", "out", HISTORY) as server:
        wait_for((HISTORY / "log").exists, "the mount")
        server.send_signal(signal.SIGKILL)
        server.wait()
    assert "unmount" in ckptsafe("mount", "out", HISTORY, status=1).stderr
    ckptsafe("unmount", f"{HISTORY}/")
    mount()


def test_unmount_leaves_other_filesystems_alone(filesystem):
    other = filesystem("tmpfs")
    assert "no history is mounted" in ckptsafe("unmount", other, status=1).stderr
    assert other in mount_points()
