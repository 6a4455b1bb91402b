"""Ranks that do as they are told, with the variables that a launcher would give them."""

import contextlib

from . import SHIM, log, start
from .saves import program, wait_until_paused

OBEY = """
    for line in sys.stdin:
        exec(line)
        print("paused", flush=True)
"""


class Rank:
    def __init__(self, process):
        self.process = process

    def do(self, code):
        print(code, file=self.process.stdin, flush=True)
        wait_until_paused(self.process)

    def save(self, path, epoch):
        self.do(f"save({path!r}, {epoch})")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def leave(self):
        """Returns what it said on stderr."""
        _, said = self.process.communicate()
        assert self.process.returncode == 0, said
        return said


class Ranks(contextlib.ExitStack):
    def start(self, env, prefix=(), protect=True):
        env = ({"LD_PRELOAD": SHIM} if protect else {}) | env
        rank = Rank(self.enter_context(start(*prefix, *program(OBEY), env=env)))
        rank.do("pass")
        return rank


def torchrun(rank, master="node0", restarts=0, launch="a", ranks=2):
    """What torchrun gives the only rank on a node, with its ids left at their defaults."""
    return {
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_RESTART_COUNT": restarts,
        "TORCHELASTIC_ERROR_FILE": f"/tmp/none_{launch}{rank}/attempt_{restarts}/0/error.json",
        "MASTER_ADDR": master,
        "MASTER_PORT": 29500,
        "RANK": rank,
        "GROUP_RANK": rank,
        "WORLD_SIZE": ranks,
        "LOCAL_WORLD_SIZE": 1,
    }


def saves(folder="out"):
    """Oldest first, each version's kind or `incomplete`, and the files that it changed."""
    listed, before = [], {}
    for version in reversed(log(folder)):
        now = {file["path"]: file["xxh128"] for file in version["files"]}
        changed = sorted(path for path in now if now[path] != before.get(path))
        listed.append(
            (version["kind"] if version["state"] == "complete" else "incomplete", changed)
        )
        before = now
    return listed
