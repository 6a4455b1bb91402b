"""A hung mount fails a test, and does not hang the suite."""

import os
import signal
from pathlib import Path

import pytest
from cluster.watchdog import ended_if_hung
from support import need_root, need_tool, run, start, wait_for
from support.mounts import mount_points


def test_a_wait_for_a_mount_that_does_not_answer_ends_as_a_failure():
    need_root()
    point = Path("mount").absolute()
    os.mkdir("disk"), point.mkdir()
    with start(need_tool("bindfs"), "-f", "disk", point) as daemon:
        wait_for(lambda: point in mount_points(), "the mount")
        daemon.send_signal(signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        with pytest.raises(AssertionError, match="hung"), ended_if_hung([daemon], patience=0.2):
            listing = run("ls", point / "folder", status=None)
    assert listing.returncode != 0 and daemon.returncode == -signal.SIGKILL
