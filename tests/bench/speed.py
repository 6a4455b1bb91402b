"""Measures ckptsafe beside the alternatives, on filesystems of its own. Needs root."""

import argparse
import contextlib
import ctypes
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from conftest import PR_SET_CHILD_SUBREAPER
from rig import Table
from rows_history import history
from rows_overhead import imports, overhead
from rows_page import page
from rows_saving import frameworks, save
from rows_scale import scale
from rows_spool import spool, spool_drain, spool_large, spool_trainer
from rows_training import training
from support import end_strays, mounts, run

SPOOL = spool, spool_large, spool_trainer, spool_drain
ROWS = {
    row.__name__: row
    for row in (save, frameworks, overhead, imports, training, history, scale, page, *SPOOL)
}
# These touch no disk, or none that differs, so they run on the first filesystem only.
ONCE = imports, training, page, *SPOOL[1:]
IMAGE_GIB = 8


@contextlib.contextmanager
def filesystem(scratch, kind):
    """Direct I/O, so that no second page cache lies between the filesystem and the disk."""
    image, point = scratch / f"{kind}.img", scratch / kind
    point.mkdir()
    # Written through once, as a virtual disk is slower the first time that a block is written.
    run("dd", "if=/dev/zero", f"of={image}", "bs=16M", f"count={IMAGE_GIB * 64}", "oflag=direct")
    options = (
        ("-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=0") if kind == "ext4" else ("-K",)
    )
    run(f"mkfs.{kind}", "-q", *options, image)
    device = run("losetup", "--find", "--show", "--direct-io=on", image).stdout.strip()
    try:
        run("mount", device, point)
    finally:
        run("losetup", "--detach", device)  # takes effect when the mount ends
    try:
        yield point
    finally:
        end_strays()
        mounts.unmount_below(point)
        image.unlink()


@contextlib.contextmanager
def read_ahead(point, kib):
    """Of the loop device under `point`, which would keep the setting for its next user."""
    device = point.stat().st_dev
    setting = Path(f"/sys/class/bdi/{os.major(device)}:{os.minor(device)}/read_ahead_kb")
    before = setting.read_text()
    setting.write_text(kib or before)
    print(f"({point.name} reads {setting.read_text().strip()} KiB ahead)", file=sys.stderr)
    try:
        yield
    finally:
        setting.write_text(before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=" ".join(ROWS))
    parser.add_argument("--on", default="ext4,xfs", help="filesystems (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=21, help="the longest rows run a third")
    parser.add_argument("--read-ahead", metavar="KIB", help="the loop devices' read_ahead_kb")
    parser.add_argument("--scratch", default="/var/tmp", help=f"has {IMAGE_GIB} GiB of room")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}; there are {', '.join(ROWS)}")
    if os.geteuid() != 0:
        parser.error("the loop mounts need root")
    mounts.enter_private_namespace()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    table, kinds = Table(), options.on.split(",")
    with tempfile.TemporaryDirectory(prefix="ckptsafe-bench-", dir=options.scratch) as scratch:
        for table.filesystem in kinds:
            with (
                filesystem(Path(scratch), table.filesystem) as point,
                read_ahead(point, options.read_ahead),
            ):
                for name in options.rows or ROWS:
                    if ROWS[name] in ONCE and table.filesystem != kinds[0]:
                        continue
                    began = time.monotonic()
                    (point / name).mkdir()
                    ROWS[name](table, point / name, options.rounds)
                    end_strays()
                    shutil.rmtree(point / name)
                    print(f"({name}: {time.monotonic() - began:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
