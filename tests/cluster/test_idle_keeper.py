"""What the folding host does between checkpoints."""

import contextlib
import os
import re

import pytest
from support import CKPTSAFE, SHIM, need_root, need_tool, run, start, wait_for
from support.saves import program

# The first ranks are the folding host's. Each further eight are a host, with its own pid namespace.
WRITERS = """
ranks, at_home = map(int, sys.argv[1:])
def start_ranks(first, end):
    for rank in range(first, end):
        if os.fork() == 0:
            os.environ["RANK"] = str(rank)
            os.makedirs("out", exist_ok=True)
            os.write(1, b".")
            os.read(0, 1)
            save(f"out/model_rank{rank}.pt", 1)
            os.write(1, b".")
            signal.pause()
start_ranks(0, at_home)
import ctypes
for first in range(at_home, ranks, 8):
    if os.fork() == 0:
        assert ctypes.CDLL(None).unshare(0x20000000 | 0x20000) == 0
        if os.fork() == 0:
            assert ctypes.CDLL(None).mount(b"proc", b"/proc", b"proc", 0, None) == 0
            start_ranks(first, first + 8)
        signal.pause()
signal.pause()
"""
RANKS, ROUNDS = 256, 12


def last_rounds(trace):
    """A round ends with the keeper's sleep. Each gives its calls on logs and on processes."""
    rounds = trace.read_text().split("clock_nanosleep")[1:-1] if trace.exists() else []
    return [re.findall(r".*(?:/logs|/proc/\d).*", each) for each in rounds[-ROUNDS:]]


@pytest.mark.parametrize("at_home, most", [(8, 50), (RANKS, 100)], ids=["32 hosts", "one host"])
def test_between_checkpoints_the_keeper_opens_no_log_and_looks_at_few(tmp_path, at_home, most):
    need_root()
    for folder in "disk", "view":
        os.mkdir(folder)
    run(need_tool("bindfs"), "disk", "view")
    home, trace = tmp_path / ("disk" if at_home == RANKS else "view"), tmp_path / "trace"
    env = {"LD_PRELOAD": SHIM, "CKPTSAFE_RUN": "job", "CKPTSAFE_KEEPER": "off"}
    env["WORLD_SIZE"] = RANKS

    def is_quiet():
        rounds = last_rounds(trace)
        return len(rounds) == ROUNDS and max(map(len, rounds)) <= most and rounds

    with contextlib.ExitStack() as stack:
        job = stack.enter_context(
            start("timeout", 200, *program(WRITERS, RANKS, at_home), env=env, cwd=home)
        )
        assert job.stdout.read(RANKS) == "." * RANKS
        print("." * RANKS, file=job.stdin, flush=True)
        assert job.stdout.read(RANKS) == "." * RANKS
        assert not list(home.glob("out/.ckptsafe/leases")), "a rank has run a recovery"
        keeper = stack.enter_context(start(CKPTSAFE, "-C", home / "out", "keeper"))
        wait_for(lambda: list(home.glob("out/.ckptsafe/packs/[0-9]*")), "a version")
        stack.enter_context(start(need_tool("strace"), "-y", "-o", trace, "-p", keeper.pid))
        rounds = wait_for(is_quiet, "quiet rounds")
        assert len(os.listdir(home / "out/.ckptsafe/logs")) == RANKS
    print(list(map(len, rounds)))
    assert all(rounds)
    assert not [
        call for each in rounds for call in each if re.match(r"openat.*= \d+<.*/logs/", call)
    ]
