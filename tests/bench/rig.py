"""Interleaved measurement, and the table that it makes."""

import contextlib
import mmap
import os
import statistics
import sys
import time
from pathlib import Path

from support import SHIM, start

HERE = Path(__file__).parent
MIB = 1 << 20


def wake_memory():
    """Touches more free memory than a run needs, and frees it again.

    A virtual machine's host may have taken free pages back. Their first use then costs several
    times what a save does, and falls on whichever side happens to get them.
    """
    with mmap.mmap(-1, 960 * MIB, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)


def timed(function, *args, **options):
    began = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - began


def interleave(rounds, variants, warm_up=1):
    """Calls each variant once a round, in rotating order. Returns what they returned, by name."""
    results = {name: [] for name in variants}
    names = list(variants)
    for round_ in range(warm_up + rounds):
        shift = round_ % len(names)
        for name in names[shift:] + names[:shift]:
            value = variants[name]()
            if round_ >= warm_up:
                results[name].append(value)
    return results


def files_below(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def chill(folder):
    """Takes the files below `folder` out of the page cache."""
    os.sync()
    for path in files_below(folder):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    wake_memory()


def write_directly(path, size):
    """The disk's own time for a new file of that size, with its fsync."""
    Path(path).unlink(missing_ok=True)
    block = mmap.mmap(-1, 16 * MIB)
    block.write(os.urandom(len(block)))
    began = time.perf_counter()
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DIRECT, 0o644)
    for _ in range(size // len(block)):
        os.write(fd, block)
    os.fsync(fd)
    os.close(fd)
    return time.perf_counter() - began


@contextlib.contextmanager
def worker(task, folder, protect=False, settings=None):
    """Starts a task of tasks.py. Yields a function that has it run once, and gives its seconds."""
    folder.mkdir(exist_ok=True)
    env = {"HF_HUB_OFFLINE": 1} | ({"LD_PRELOAD": SHIM} if protect else {}) | (settings or {})
    argv = sys.executable, HERE / "tasks.py", *task.split()
    with start(*argv, cwd=folder, env=env, stderr=None) as process:

        def once():
            process.stdin.write("\n")
            process.stdin.flush()
            return float(process.stdout.readline())

        yield once


def spread(seconds):
    """The median, with the lowest and the highest, in a fitting unit."""
    median = statistics.median(seconds)
    unit, scale = next(u for u in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if median * u[1] >= 1)
    low, middle, high = (value * scale for value in (min(seconds), median, max(seconds)))
    digits = 2 if middle < 10 else 1 if middle < 100 else 0
    return f"{middle:.{digits}f} {unit} ({low:.{digits}f}–{high:.{digits}f})"


class Table:
    """Prints each row as soon as it is measured, as Markdown."""

    def __init__(self):
        self.filesystem = None
        print("| Work | On | ckptsafe | Against | That | Result | Target |")
        print("|---" * 7 + "|")

    def _print(self, work, ours, against, theirs, result, target, met):
        verdict = "" if not target else f"{target}: {'met' if met else '**missed**'}"
        cells = work, self.filesystem, spread(ours), against, spread(theirs), result, verdict
        print("| " + " | ".join(cells) + " |", flush=True)

    def cost(self, work, ours, against, theirs, at_most=None):
        ratio = statistics.median(ours) / statistics.median(theirs)
        target = at_most and f"≤ {at_most}×"
        self._print(work, ours, against, theirs, f"{ratio:.2f}×", target, ratio <= (at_most or 0))

    def paired_cost(self, work, ours, against, theirs, at_most=None):
        """For differences far below the drift: the median ratio of neighbouring turns, and the
        range in which it lies with 95% confidence, by the binomial's normal approximation."""
        ratios = sorted(our / their for our, their in zip(ours, theirs, strict=True))
        ratio = statistics.median(ratios)
        outside = max(0, int(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5) - 1)
        result = f"{ratio:.3f}× ({ratios[outside]:.3f}–{ratios[-1 - outside]:.3f})"
        target = at_most and f"≤ {at_most}×"
        self._print(work, ours, against, theirs, result, target, ratio <= (at_most or 0))

    def gain(self, work, ours, against, theirs, at_least=None):
        ratio = statistics.median(theirs) / statistics.median(ours)
        target = at_least and f"≥ {at_least}×"
        met = ratio >= (at_least or 0)
        self._print(
            work, ours, against, theirs, f"{ratio:.{1 if ratio >= 2 else 2}f}× as fast", target, met
        )

    def extra(self, work, ours, against, theirs, at_most_ms=None):
        more = (statistics.median(ours) - statistics.median(theirs)) * 1e3
        target = at_most_ms and f"≤ {at_most_ms} ms"
        self._print(
            work, ours, against, theirs, f"{more:+.2f} ms", target, more <= (at_most_ms or 0)
        )

    def note(self, work, value, target, met):
        verdict = f"{target}: {'met' if met else '**missed**'}"
        print(f"| {work} | {self.filesystem} | {value} | | | | {verdict} |", flush=True)
