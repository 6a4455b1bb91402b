"""What a protected program pays when it saves nothing."""

import functools
import sys

from rig import interleave, timed
from support import BUILD, SHIM, run

PROBE = BUILD / "bench" / "probe"
EMPTY = BUILD / "bench" / "empty.so"


def probe(folder, *args, preload="", env=None):
    done = run(PROBE, *args, cwd=folder, env={"LD_PRELOAD": preload} | (env or {}))
    return float(done.stdout)


def with_and_without(rounds, measure, other=""):
    preloads = {"ours": SHIM, "theirs": other}
    runs = {name: functools.partial(measure, preload=path) for name, path in preloads.items()}
    return interleave(rounds, runs).values()


def syscalls_per_turn(folder, preload):
    def count(turns):
        argv = "strace", "-E", f"LD_PRELOAD={preload}", PROBE, "calls", turns, "data.txt"
        return run(*argv, cwd=folder).stderr.count("\n")

    return (count(200) - count(100)) / 100


def overhead(table, folder, rounds):
    # Its extension rules out the one, but the other might belong to a checkpoint.
    for name in "data.csv", "data.txt":
        argv, env = (PROBE, "pairs", 100, name), {"LD_PRELOAD": SHIM}
        output = "".join(run(*argv, cwd=folder, env=env).stdout for _ in range(2 * rounds))
        times = [float(word) for word in output.split()]
        work = f"open, stat, read, write, close of `{name}`"
        table.cost(work, times[::2], "no shim", times[1::2], 1.03)
    added = syscalls_per_turn(folder, SHIM) - syscalls_per_turn(folder, "")
    table.note("syscalls added to those five", f"{added:g}", "none", added == 0)

    # The shim looks up the name of a file that is stdout, as that may be a checkpoint.
    for work, stdout in (
        ("process start", "/dev/null"),
        ("process start, `> train.log`", "train.log"),
    ):
        starts = functools.partial(probe, folder, "start", 10, stdout)
        ours, theirs = with_and_without(20 * rounds, starts, EMPTY)
        table.extra(work, ours, "an empty preload", theirs, 0.2)


def imports(table, folder, rounds):
    def once(preload):
        code = "import os, torch; os._exit(0)"
        return timed(run, sys.executable, "-c", code, cwd=folder, env={"LD_PRELOAD": preload})

    ours, theirs = with_and_without(2 * rounds, once)
    table.paired_cost("`import torch`", ours, "no shim", theirs, 1.03)
