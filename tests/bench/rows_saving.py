"""What a protected program pays for its saves."""

import contextlib
import os
import statistics

from rig import MIB, interleave, wake_memory, worker, write_directly
from support import ckptsafe

BACKGROUND = {"CKPTSAFE_SYNC": "background"}


def race(folder, rounds, variants, **functions):
    """Runs {name: worker's arguments}. Each run starts with a quiet disk and an idle keeper."""

    def settled(once, directory):
        def measure():
            wake_memory()
            seconds = once()
            if (directory / ".ckptsafe").exists():
                ckptsafe("-C", directory, "commit", status=None)
                ckptsafe("-C", directory, "pack")
                ckptsafe("-C", directory, "prune", "--keep", 2)
            os.sync()
            return seconds

        return measure

    with contextlib.ExitStack() as stack:
        runs = {name: settled(once, folder) for name, once in functions.items()}
        for name, (task, *options) in variants.items():
            once = stack.enter_context(worker(task, folder / name, *options))
            runs[name] = settled(once, folder / name)
        return interleave(rounds, runs)


def save(table, folder, rounds):
    times = race(
        folder,
        rounds,
        {
            "ours": ("torch-plain", True),
            "background": ("torch-plain", True, BACKGROUND),
            "by-hand": ("torch-by-hand",),
            "plain": ("torch-plain",),
        },
        direct=lambda: write_directly(folder / "blocks", 512 * MIB),
    )
    work, ours = "`torch.save` of 512 MiB", times["ours"]
    table.cost(work, ours, "temp, fsync, rename, folder fsync", times["by-hand"], 0.9)
    slower = max("plain", "direct", key=lambda name: statistics.median(times[name]))
    for name, against in ("plain", "plain, unsafe"), ("direct", "the disk's O_DIRECT time"):
        table.cost(work, ours, against, times[name], 1.1 if name == slower else None)
    work += ", `CKPTSAFE_SYNC=background`"
    table.cost(work, times["background"], "plain, unsafe", times["plain"], 1.05)


def frameworks(table, folder, rounds):
    works = {"trainer": "Trainer checkpoint of 200 MiB", "safetensors": "safetensors, 256 MiB"}
    variants = {task: (task, True) for task in works}
    variants |= {f"{task}-synced": (f"{task}-synced",) for task in works}
    times = race(folder, 3 * rounds, variants)  # the sides lie close
    for task, work in works.items():
        table.paired_cost(
            work, times[task], "then fsync of each file", times[f"{task}-synced"], 1.0
        )
