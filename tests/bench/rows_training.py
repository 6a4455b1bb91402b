"""What training steps pay while the keeper packs."""

import contextlib
import functools
import os
import signal
import time
from pathlib import Path

from rig import interleave, worker
from support import ckptsafe, run, strays, wait_for

TURNS = 12
ROUNDS_A_PAIR = 3
SPIN_SECONDS = 0.02  # the last turn's OpenMP threads spin for a while before they sleep
# Otherwise each step gives its memory back, and the page faults vary by more than is measured.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": 32 << 20, "MALLOC_TRIM_THRESHOLD_": 1 << 30}


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def packers():
    return [child for keeper in strays() for child in children(keeper)]


def is_running(pid):
    """A stopped keeper cannot collect a child that has ended."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"


def signal_family(keepers, number):
    for keeper in keepers:
        os.kill(keeper, number)
        for child in children(keeper):
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, number)


@contextlib.contextmanager
def without_rests():
    """A keeper that cannot see the load never rests. The mount namespace is the benchmark's own."""
    run("mount", "--bind", "/dev/null", "/proc/stat")
    try:
        yield
    finally:
        run("umount", "--lazy", "/proc/stat")


def one_round(directory, save, protected, bare):
    """The sides take many short turns, as the machine's speed drifts by more than they differ."""

    def turn(steps, beside):
        time.sleep(SPIN_SECONDS)
        signal_family(beside, signal.SIGCONT)
        seconds = steps()
        signal_family(beside, signal.SIGSTOP)
        return seconds

    save()
    wait_for(packers, "the keeper to pack")
    keepers = strays()
    sides = {
        "ours": functools.partial(turn, protected, keepers),
        "theirs": functools.partial(turn, bare, []),
    }
    signal_family(keepers, signal.SIGSTOP)
    # Only turns throughout which the keeper was packing count. Each call gives both orders.
    times = {side: [] for side in sides}
    for _ in range(TURNS // 2):
        both_orders = interleave(2, sides, warm_up=0)
        if not any(map(is_running, packers())):
            break
        for side, seconds in both_orders.items():
            times[side] += seconds
    signal_family(keepers, signal.SIGCONT)
    ckptsafe("-C", directory, "commit", status=None)
    ckptsafe("-C", directory, "pack")
    ckptsafe("-C", directory, "prune", "--keep", 2)
    wait_for(lambda: not packers(), "the keeper to rest")
    return times


def one_pair(folder, save, task, pace):
    """Each pair is new, as two processes of one program differ for as long as they live."""
    out = folder / "out"
    with (
        worker(task, out, True, KEEP_MEMORY) as protected,
        worker(task, folder / "bare", False, KEEP_MEMORY) as bare,
    ):
        protected(), bare()
        with pace():
            return [one_round(out, save, protected, bare) for _ in range(ROUNDS_A_PAIR)]


def processor_seconds(pid):
    """Its own, without its children's."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def judging(table, folder, rounds):
    """The keeper judges without rests, so a training that is busy on every processor may lose all
    the time that this takes. Its child begins to pack once that is done."""
    saves, keepers = [], []
    with worker("ballast", folder / "judged", True) as save:
        for _ in range(1 + rounds // 3):
            before = {pid: processor_seconds(pid) for pid in strays()}
            saves.append(save())
            wait_for(packers, "the keeper to have judged")
            keepers.append(sum(processor_seconds(pid) - before.get(pid, 0) for pid in strays()))
            ckptsafe("-C", folder / "judged", "pack")
            wait_for(lambda: not packers(), "the keeper to rest")
    table.cost("processor time to judge 256 MiB", keepers[1:], "the time of its save", saves[1:])


def training(table, folder, rounds):
    judging(table, folder, rounds)
    for task, when, pace, target in (
        ("steps-all-cores", "all cores while the keeper packs", contextlib.nullcontext, 1.03),
        ("steps-one-core", "one core while the keeper packs", contextlib.nullcontext, 1.03),
        ("steps-all-cores", "all cores while it packs without rests", without_rests, None),
    ):
        with worker("ballast", folder / "out", True) as save:
            pairs = range(max(1, rounds // (2 if target else 4)))
            times = [each for _ in pairs for each in one_pair(folder, save, task, pace)]
        ours, theirs = ([turn for each in times for turn in each[side]] for side in times[0])
        assert ours, "the keeper was always done before the steps were"
        work = f"10 training steps on {when}"
        table.paired_cost(work, ours, "no shim and no keeper", theirs, target)
