"""Hosts that share the test's folder. Each has a name, process ids and a spool of its own."""

import contextlib
import fcntl
import os
import signal
import uuid
from pathlib import Path

from .needs import need_root, need_tool
from .processes import run, start, wait_for
from .product import CKPTSAFE, SHIM
from .saves import program, wait_until_paused
from .shard_ranks import OBEY, Rank
from .spools import Spool

# A host that is silent for this long is dead. Tests in which none dies give it for ever.
BRIEF = {"CKPTSAFE_TIMEOUT": 1}
PATIENT = {"CKPTSAFE_TIMEOUT": 600}


def drainer_until(spool, action, count, call="unlinkat"):
    """The argv of a drainer that gets a signal at a call: by default, after `count` entries."""
    paths = ("-P", Path("out/.ckptsafe").absolute()) if call == "unlinkat" else ()
    inject = f"inject={call}:signal={action}:when={count}"
    tracer = need_tool("strace"), "-o", spool.dir.with_suffix(".trace"), "-e", f"trace={call}"
    return *tracer, *paths, "-e", inject, CKPTSAFE, "keeper", "--spool", spool.dir


def drain_some(spool, count, call="unlinkat"):
    """Returns whether the drainer was killed before it had finished."""
    argv = drainer_until(spool, "KILL", count, call)
    return not count or run(*argv, env=spool.env, status=None).returncode != 0


def markers():
    """The entries that are announced in the store."""
    return list(Path("out/.ckptsafe/logs").glob("*.spooled.*"))


class Talker(Rank):
    def ask(self, expression):
        print(f"print(repr({expression}))", file=self.process.stdin, flush=True)

    def answer(self):
        line = self.process.stdout.readline()
        wait_until_paused(self.process)
        return line.strip()

    def value(self, expression):
        self.ask(expression)
        return self.answer()


class Host:
    def __init__(self, stack, name, spool, rebooted):
        need_root()
        self.stack, self.spool = stack, spool
        self.env = spool.env if spool else {"CKPTSAFE_KEEPER": "off"}
        boot = Path(f"{name}.boot")
        boot.write_text(f"{uuid.uuid4()}\n")
        steps = f"hostname {name}; echo up; sleep infinity & wait"
        if rebooted:
            steps = f"mount --bind {boot} /proc/sys/kernel/random/boot_id; {steps}"
        apart = "unshare --uts --pid --fork --mount-proc --kill-child".split()
        self.init = stack.enter_context(start(*apart, "sh", "-ec", steps))
        assert self.init.stdout.readline() == "up\n"
        own = f"/proc/{self.init.pid}/ns"
        # While it is open, no later namespace gets its number.
        self.space = os.fstat(stack.enter_context(open(f"{own}/pid_for_children")).fileno()).st_ino
        self.enter = "nsenter", f"--pid={own}/pid_for_children", f"--uts={own}/uts"
        self.enter += f"--mount={own}/mnt", f"--wd={os.getcwd()}"
        stack.callback(self.crash)

    def start(self, *argv, env=None):
        return self.stack.enter_context(start(*self.enter, *argv, env=self.env | (env or {})))

    def run(self, code, env=None):
        argv = *self.enter, "env", f"LD_PRELOAD={SHIM}", *program(code)
        return run(*argv, env=self.env | (env or {}))

    def rank(self, env=None):
        rank = Talker(self.start("env", f"LD_PRELOAD={SHIM}", *program(OBEY), env=env))
        rank.do("pass")
        return rank

    def command(self, *args, env=None, **options):
        return run(*self.enter, CKPTSAFE, "-C", "out", *args, env=self.env | (env or {}), **options)

    def drain(self):
        """A held spool's drainer has ended afterwards, so that it takes no later save."""
        done = self.command("drain")
        if self.env["CKPTSAFE_KEEPER"] == "off":
            wait_for(lambda: not self.processes("--spool"), "the drainer to end")
        return done

    def processes(self, *words):
        """The ids of those whose command lines have all the words."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.stat(process / "ns/pid").st_ino != self.space:
                    continue
                line = (process / "cmdline").read_text()
                if line and set(words) <= set(line.split("\0")):
                    found.append(int(process.name))
        return found

    def signal(self, number, *words):
        for process in self.processes(*words):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, number)

    def stop_drainer(self):
        """At a moment when it does not have the spool locked."""
        (drainer,) = wait_for(lambda: self.processes("keeper", "--spool"), "a drainer")
        lock = os.open(self.spool.own, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.kill(drainer, signal.SIGSTOP)
        wait_for(lambda: ") T " in Path(f"/proc/{drainer}/stat").read_text(), "it to stop")
        os.close(lock)

    def crash(self):
        self.signal(signal.SIGKILL)
        wait_for(lambda: not self.processes(), "the host's processes to end")


class Hosts(contextlib.ExitStack):
    def boot(self, name, spool=None, rebooted=False, **settings):
        """By default it gets a new spool, which is held. With `spool=False` it has none."""
        spool = Spool(f"{name}-spool", **settings) if spool is None else spool
        return Host(self, name, spool, rebooted)
