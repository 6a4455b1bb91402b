"""A process that waits for a FUSE daemon's answer cannot be killed, so whoever waits for that
process hangs too. Only the daemon's end frees both."""

import contextlib
import threading

from support.processes import PATIENCE


@contextlib.contextmanager
def ended_if_hung(daemons, patience=PATIENCE):
    """Kills the daemons, and fails, if the `with` is not over in time."""
    hung = threading.Event()

    def end_daemons():
        hung.set()
        for daemon in daemons:
            daemon.kill()

    timer = threading.Timer(patience, end_daemons)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        assert not hung.is_set(), f"the mounts were ended, since the test hung for {patience} s"
