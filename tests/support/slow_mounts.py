"""A bindfs mount that stands for shared storage, and counts the bytes that cross it."""

import contextlib
import os
import re
from pathlib import Path

from . import need_root, need_tool, start, wait_for


class SlowMount:
    def __init__(self, process):
        self.process = process

    def traffic(self):
        """The bytes that have been read and written through it, and a little for each reply."""
        counts = Path(f"/proc/{self.process.pid}/io").read_text()
        return int(re.search(r"wchar: (\d+)", counts)[1])


@contextlib.contextmanager
def slow_mount(point="out", *options):
    """What is written to `point` lies in the folder `server`."""
    need_root()
    for folder in "server", point:
        os.mkdir(folder)
    with start(need_tool("bindfs"), "-f", *options, "server", point) as process:
        wait_for(lambda: os.path.ismount(point), "bindfs")
        yield SlowMount(process)


def wait_until_a_drain_begins():
    def has_bytes():
        with contextlib.suppress(FileNotFoundError):
            return any(path.stat().st_size > 4096 for path in Path("server").glob(".ckptsafe-*"))

    wait_for(has_bytes, "the drain to begin")
