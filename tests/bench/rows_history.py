"""Packing, and reading what is packed, beside restic and borg."""

import functools
import mmap
import os
import shutil
import statistics

from archives import ARCHIVES, Ckptsafe
from rig import MIB, chill, files_below, interleave, timed, wake_memory, worker, write_directly
from support import run


def read_all(folder):
    """Into whole pages: some processors copy ten times as slowly to just past a page's start."""
    block, total = mmap.mmap(-1, MIB, flags=mmap.MAP_PRIVATE), 0
    for path in files_below(folder):
        with path.open("rb", buffering=0) as file:
            while length := file.readinto(block):
                total += length
    return total


def measure(kind, folder, series):
    archive = kind(folder / "archive", series)
    chill(folder)
    times = {"take_in_cold": timed(archive.take_in)}

    # The input is in the page cache, as a new save is. A reflink of it, as on XFS, is not.
    size = read_all(series)
    archive = kind(folder / "archive", series)
    read_all(archive.folder)
    os.sync()
    wake_memory()
    times["take_in"] = timed(archive.take_in)

    if kind is Ckptsafe:  # what the disk alone takes
        times["write_raw"] = write_directly(folder / "blocks", size)
        times["write"] = write_directly(folder / "blocks", archive.bytes_on_disk())
        chill(archive.stored)
        times["read"] = timed(read_all, archive.stored)

    chill(archive.stored)
    (point := folder / "point").mkdir(exist_ok=True)
    with archive.mounted(point) as top:
        totals = []
        times["mount"] = timed(lambda: totals.append(read_all(top)))
        assert totals == [size]

    chill(archive.stored)
    (target := folder / "restored").mkdir()
    times["restore"] = timed(archive.restore, target)
    assert sum(path.stat().st_size for path in files_below(target)) == size
    shutil.rmtree(target)

    if kind is Ckptsafe:
        chill(archive.stored)
        times["rollback"] = timed(archive.roll_back)
    return times


def pass_through(folder, series):
    """What FUSE alone costs: bindfs hands on the raw files, from the page cache."""
    (point := folder / "point").mkdir(exist_ok=True)
    read_all(series)
    run("bindfs", series, point)
    try:
        wake_memory()
        return timed(read_all, point)
    finally:
        run("umount", point)


def history(table, folder, rounds):
    series = folder / "series"
    with worker("adam-series", series) as write:
        write()
    runs = {
        name: functools.partial(measure, kind, folder, series) for name, kind in ARCHIVES.items()
    }
    runs["bindfs"] = functools.partial(pass_through, folder, series)
    results = interleave(max(1, rounds // 3), runs, warm_up=0)

    def own(step):
        return [times[step] for times in results["ckptsafe"]]

    def compare(work, step, their_step, their_commands, target):
        peers = {
            name: [times[their_step] for times in results[name]] for name in ("restic", "borg")
        }
        faster = min(peers, key=lambda name: statistics.median(peers[name]))
        for (name, theirs), command in zip(peers.items(), their_commands, strict=True):
            table.gain(
                work, own(step), f"`{name} {command}`", theirs, target if name == faster else None
            )

    work = "packing 5 versions of 96 MiB"
    compare(work, "take_in", "take_in", ("backup", "create"), 4)
    table.cost(work, own("take_in"), "the disk's O_DIRECT time for the packs", own("write"))
    compare("the same from the disk", "take_in_cold", "take_in_cold", ("backup", "create"), None)
    work = "cold read of them through the mount"
    compare(work, "mount", "mount", ("mount", "mount"), 4)
    table.cost(work, own("mount"), "a cold read of the packs", own("read"))
    table.cost(work, own("mount"), "bindfs, raw and warm", results["bindfs"])
    for work, step in (
        ("cold `restore` of each", "restore"),
        ("cold `rollback` to each", "rollback"),
    ):
        compare(work, step, "restore", ("restore", "extract"), 2)
        table.cost(work, own(step), "the disk's O_DIRECT time for the files", own("write_raw"))
