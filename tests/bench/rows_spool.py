"""What a spool spares a program that saves to a slow mount. `folder` is the spool's disk."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from rig import MIB, interleave, timed, wake_memory, worker
from support import CKPTSAFE, ckptsafe, end_strays, mounts, protected, python, run


@contextlib.contextmanager
def slow_mount(folder, megabytes_a_second):
    """Its files lie on another filesystem than the spool, as a server's would."""
    point = folder / "slow"
    point.mkdir()
    rate = megabytes_a_second * 10**6
    with tempfile.TemporaryDirectory(dir=folder.parent.parent) as server:
        # In writes of 4 KiB, it cannot be fast at any limit.
        options = ("-o", "big_writes") if megabytes_a_second > 50 else ()
        run("bindfs", *options, f"--write-rate={rate}", f"--read-rate={rate}", server, point)
        try:
            yield point
        finally:
            end_strays()
            mounts.unmount_below(point)


@contextlib.contextmanager
def memory_disk(folder):
    point = mounts.make_filesystem(folder / "tmpfs", "tmpfs", 6000)
    try:
        yield point
    finally:
        mounts.unmount_below(point)


def spool_in(folder):
    return {"CKPTSAFE_SPOOL": folder / "spool"}


def race(rounds, variants):
    """Runs {name: worker's arguments}. Each run starts with nothing to drain, pack or write."""

    def settled(once, directory, settings):
        def measure():
            wake_memory()
            seconds = once()
            if settings:
                ckptsafe("drain", env=settings)
                end_strays()
            for old in directory.glob("model-*.pt"):
                old.unlink()
            os.sync()
            return seconds

        return measure

    with contextlib.ExitStack() as stack:
        runs = {}
        for name, (task, place, *settings) in variants.items():
            once = stack.enter_context(worker(task, place / name, bool(settings), *settings))
            runs[name] = settled(once, place / name, settings and settings[0])
        return interleave(rounds, runs)


def stalls(table, folder, rounds, megabytes, rate):
    save, work = f"torch-sized {megabytes}", f"`torch.save` of {megabytes} MiB"
    with slow_mount(folder, rate) as slow, memory_disk(folder) as memory:
        times = race(
            rounds,
            {
                "ours": (save, slow, spool_in(folder)),
                "synced": (save, slow, spool_in(folder) | {"CKPTSAFE_SYNC": "close"}),
                "in-memory": (save, slow, spool_in(memory)),
                "local": (save, folder),
                "local-fresh": (f"{save} fresh", folder),
                "memory": (save, memory),
                "plain": (save, slow),
                "async": (f"async-save {megabytes}", slow),
            },
        )
    work, ours = f"{work} to {rate} MB/s, spooled", times["ours"]
    table.cost(work, ours, "plain, to the spool's disk", times["local"], 1.3)
    table.cost(work, ours, "the same under a new name", times["local-fresh"], 1.3)
    table.gain(work, ours, "plain, to the mount", times["plain"])
    table.cost(work, ours, "DCP's `async_save`", times["async"])
    synced = f"{work}, `CKPTSAFE_SYNC=close`", times["synced"]
    table.cost(*synced, "plain, to the spool's disk", times["local"])
    in_memory = f"{work} in a tmpfs", times["in-memory"]
    table.cost(*in_memory, "plain, to that tmpfs", times["memory"], 1.3)
    table.cost(*in_memory, "DCP's `async_save`", times["async"])


def spool(table, folder, rounds):
    stalls(table, folder, max(3, rounds // 3), 128, 50)


def spool_large(table, folder, rounds):
    stalls(table, folder, max(3, rounds // 7), 1024, 400)


def spool_trainer(table, folder, rounds):
    task = "trainer-run 40 5"
    with slow_mount(folder, 50) as slow:
        variants = {"ours": (task, slow, spool_in(folder)), "local": (task, folder)}
        times = race(max(3, rounds // 4), variants | {"plain": (task, slow)})
    work = "Trainer, 8 checkpoints of 60 MiB to 50 MB/s, spooled"
    table.paired_cost(work, times["ours"], "plain, to the spool's disk", times["local"], 1.1)
    table.gain(work, times["ours"], "plain, to the mount", times["plain"])


FILL = """
import os, sys
with open(sys.argv[1], "wb") as file:
    for _ in range(int(sys.argv[2])):
        file.write(os.urandom(1 << 20))
"""


def peak_memory(target, megabytes, settings):
    """Of the saving program and of the drainer, in MiB."""
    save = protected("time", "-f", "%M", *python(FILL, target, megabytes), env=settings)
    drain = run("time", "-f", "%M", CKPTSAFE, "keeper", "--spool", settings["CKPTSAFE_SPOOL"])
    return [int(done.stderr.split()[-1]) * 1024 // MIB for done in (save, drain)]


def settle(target):
    """Removes the last round's folder, so that both sides write into memory just as fresh."""
    for old in set(target.parent.iterdir()) - {target}:
        shutil.rmtree(old)
    os.sync()
    wake_memory()


def spool_drain(table, folder, rounds):
    held = spool_in(folder) | {"CKPTSAFE_KEEPER": "off"}
    run(*python(FILL, folder / "source", 256))
    for rate in 50, 400:
        with slow_mount(folder, rate) as slow:

            def drain(slow=slow):
                target = Path(tempfile.mkdtemp(prefix="run", dir=slow))
                protected(*python(FILL, target / "model.pt", 256), env=held)
                settle(target)
                return timed(ckptsafe, "drain", env=held)

            def copy(slow=slow):
                target = Path(tempfile.mkdtemp(prefix="run", dir=slow))
                settle(target)
                return timed(run, "cp", folder / "source", target / "copy")

            turns = max(3, rounds // 7) * (3 if rate > 50 else 1)
            times = interleave(turns, {"drain": drain, "cp": copy}, warm_up=0)
            work = f"the drain of 256 MiB to {rate} MB/s"
            table.gain(work, times["drain"], "`cp`, which syncs nothing", times["cp"], 0.9)
            if rate == 400:
                small, large = (peak_memory(slow / "big.pt", size, held) for size in (128, 2048))
                value = "{} and {} MiB; {} and {} MiB".format(*small, *large)
                flat = all(more <= less + 2 for less, more in zip(small, large, strict=True))
                work = "peak memory of a saver and the drainer: 128 MiB; 2 GiB"
                table.note(work, value, "no growth", flat)
        (folder / "slow").rmdir()
