"""Runs a program under tests/crash/fault.c or starve.c."""

import dataclasses
import errno
import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from typing import NamedTuple

from support import BUILD, run, start

from . import TALLY

SAVER = BUILD / "crash" / "saver"
HANG = 120  # seconds
ERRORS = (errno.EIO, errno.ENOSPC, errno.EDQUOT, errno.ESTALE, errno.EINTR)


class Call(NamedTuple):
    name: str
    count: int
    hit: bool
    result: int
    flags: int
    path: str
    other: str


@functools.lru_cache(4096)
def masked(text):
    """Without its numbers and hashes."""
    return re.sub(r"(?<![a-z])[0-9a-f][-.0-9a-f]{8,}\w*|\d+", "#", text)


def parse_call(line):
    name, count, hit, result, flags, *paths = line.rstrip("\n").split("\t")
    return Call(name, int(count), bool(hit), int(result), int(flags), *paths)


@dataclasses.dataclass(frozen=True)
class Fault:
    action: str | int = "none"
    at: int | str = 0
    among: str = "changes"

    def launch(self, *argv, env):
        return run(*argv, env=env, status=None, timeout=HANG)

    def run(self, argv, preload, env):
        """The finished process, with its `calls`."""
        with tempfile.NamedTemporaryFile("r") as log:
            plan = (log.name, preload, self.action, self.at, self.among)
            done = self.launch(BUILD / "crash" / "fault", *plan, *argv, env=env)
            done.calls = [parse_call(line) for line in log]
        done.hit = next((call for call in done.calls if call.hit), None)
        TALLY["kills" if self.action == "kill" else "failing calls"] += bool(done.hit)
        assert "fault: crashed" not in done.stderr, f"{self} {done.hit}\n{done.stderr}"
        return done


@dataclasses.dataclass(frozen=True)
class Meanwhile(Fault):
    """`event` happens just before the call, and the program goes on."""

    action: str = "stop"
    event: Callable = dataclasses.field(default=None, repr=False)

    def launch(self, *argv, env):
        with start(*argv, env=env) as process:
            change = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            self.event()
            if change.si_code == os.CLD_STOPPED:
                process.send_signal(signal.SIGCONT)
            output = process.communicate(timeout=HANG)
        return subprocess.CompletedProcess(argv, process.returncode, *output)


def faults_for(call):
    if call.name in ("read", "pread64", "write", "pwrite64", "copy_file_range"):
        yield from (Fault("short", at, "all") for at in (call.count, f"{call.count}+"))
    for error in ERRORS:
        yield Fault(error, call.count, "all")
        if error != errno.EINTR:  # which asks for another try, so for good it would be a hang
            yield Fault(error, f"{call.count}+", "all")


@dataclasses.dataclass(frozen=True)
class Starve:
    at: int
    for_good: bool = False

    def run(self, argv, preload, env):
        env = env | {"STARVE_AT": self.at} | ({"STARVE_ON": 1} if self.for_good else {})
        env["LD_PRELOAD"] = f"{preload} {BUILD}/crash/starve.so"
        done = run(*argv, env=env, status=None, timeout=HANG)
        TALLY["failing allocations"] += bool(self.at)
        assert done.returncode >= 0, f"{self} crashed it\n{done.stderr}"
        return done


class NoFault:
    def run(self, argv, preload, env):
        return run(*argv, env=env | {"LD_PRELOAD": preload}, timeout=HANG)


NO_FAULT = NoFault()


class AsUser:
    """No fault, but an ordinary user (support.user.User), who gets copies of the programs."""

    def __init__(self, user, *prefix):
        self.user, self.prefix = user, prefix
        if not user.bin.exists():
            user.copy_programs()
            shutil.copy(SAVER, user.bin)

    def run(self, argv, preload, env):
        shim = {"LD_PRELOAD": self.user.bin / preload.name if preload else ""}
        program = self.user.bin / argv[0].name
        # A prefix changes to some other user by itself, so it starts as root.
        launch = functools.partial(run, cwd=self.user.home) if self.prefix else self.user.run
        return launch(*self.prefix, program, *argv[1:], env=env | shim, status=None)
