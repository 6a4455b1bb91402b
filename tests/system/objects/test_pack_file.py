"""What the kernel is asked to read ahead in a pack."""

import os
import re
from pathlib import Path

from support import CKPTSAFE, need_root, run
from support.large_models import MIB, save_models


def fetched_ahead(read_ahead_kb):
    """The (offset, length) that `restore` asks the kernel for, on a disk with that setting."""
    device = os.stat("out").st_dev
    setting = Path(f"bdi/{os.major(device)}:{os.minor(device)}/read_ahead_kb")
    setting.parent.mkdir(parents=True, exist_ok=True)
    setting.write_text(f"{read_ahead_kb}\n")
    disk = "unshare", "--mount", "sh", "-c", 'mount --bind bdi /sys/class/bdi && "$@"', "sh"
    restore = CKPTSAFE, "-C", "out", "restore", "v1", "--to", f"copy{read_ahead_kb}"
    two_threads = "taskset", "-c", min(os.sched_getaffinity(0))
    run(*two_threads, *disk, "strace", "-f", "-o", "trace", "-e", "trace=/fadvise", *restore)
    found = re.findall(r"(\d+), (\d+), POSIX_FADV_WILLNEED", Path("trace").read_text())
    return [(int(offset), int(length)) for offset, length in found]


def test_a_pack_is_read_ahead_in_small_pieces_unless_the_kernel_reads_enough():
    need_root()
    save_models("out", 24, 1)
    pieces = fetched_ahead(128)
    assert max(length for _, length in pieces) <= MIB
    assert all(
        any(start <= at < start + length for start, length in pieces)
        for at in range(4 * MIB, 24 * MIB, 4096)
    )
    assert fetched_ahead(4096) == []
