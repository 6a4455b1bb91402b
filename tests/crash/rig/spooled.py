"""A checkpoint directory whose saves go through a spool, and what must hold beyond a Life's."""

import os
import re
import shutil
from pathlib import Path

from support import CKPTSAFE, end_strays, strays, wait_for
from support.spools import Spool

from .faults import NO_FAULT, Fault
from .layouts import SPOOLED_LAYOUTS, source
from .life import Life
from .xxh import xxh64

PLACEHOLDER = b"ckptsafe: this file is in a spool"
DIRECT_SAVES = 2


def is_passing(path):
    """Whether it is ours, or a name that the program means to change."""
    return any(re.match(r"\.|tmp-|.*\.tmp$", name) for name in path.parts)


def states_of(folder, steps):
    """Each state of the files that an unprotected run goes through, with the saves done by then."""
    files, steps = {}, iter(steps)
    states = [({}, 0)]
    for step in steps:
        first = next(steps)
        if step == "say":
            states[-1] = (states[-1][0], first)
            continue
        if step == "rename":
            first, to = Path(first), Path(next(steps))
            files = {
                to / path.relative_to(first) if path.is_relative_to(first) else path: data
                for path, data in sorted(files.items(), key=lambda item: item[0] == first)
            }
        elif step == "remove":
            files.pop(first, None)
        elif step != "mkdir":
            files[Path(next(steps))] = first if step == "symlink" else first.read_bytes()
        shown = {path.relative_to(folder): data for path, data in files.items()}
        states.append(({p: data for p, data in shown.items() if not is_passing(p)}, states[-1][1]))
    return states


class SpooledLife(Life):
    """It begins with saves that went direct. Nothing drains until something waits for it."""

    def __init__(self, folder, spool, layout, **settings):
        for path in folder, spool:
            shutil.rmtree(path, ignore_errors=True)
        self.steps = []
        super().__init__(folder, SPOOLED_LAYOUTS[layout], DIRECT_SAVES)
        self.spool = Spool(spool, **settings)
        self.recover()
        self.env |= self.spool.env

    def save_steps(self, count):
        steps = super().save_steps(count)
        self.steps += steps
        return steps

    def drain(self, fault=NO_FAULT):
        return fault.run([CKPTSAFE, "keeper", "--spool", self.spool.dir], "", self.env)

    def all_files(self):
        found = (path for path in self.folder.rglob("*") if path.is_symlink() or path.is_file())
        paths = (path.relative_to(self.folder) for path in found)
        return [path for path in paths if path.parts[0] != ".ckptsafe"]

    def placeholders(self):
        paths = (self.folder / path for path in self.all_files())
        return [p for p in paths if not p.is_symlink() and p.read_bytes().startswith(PLACEHOLDER)]

    def live_files(self):
        found = super().live_files()
        return [path for path in found if not is_passing(path.relative_to(self.folder))]

    def check_order(self):
        """S2: the real files are as the program had them at some moment. Returns the last save
        that was whole by then. A placeholder must have its name's old file beside it, if any."""
        real = {}
        for path in (path for path in self.all_files() if not is_passing(path)):
            file = self.folder / path
            if file in self.placeholders():
                tag = file.read_text().split()[-1]
                second = f".ckptsafe-staged-{tag}.{xxh64(file.name.encode()):016x}"
                file = next(file.parent.glob(second), None)
            if file:
                real[path] = os.readlink(file) if file.is_symlink() else file.read_bytes()
        saves = [done for state, done in states_of(self.folder, self.steps) if state == real]
        assert saves, f"no run goes through these files: {sorted(map(str, real))}"
        return max(saves)

    def lose_spool(self):
        """A resume must then find the last save that had drained whole."""
        drained = self.check_order()
        shutil.rmtree(self.spool.dir, ignore_errors=True)
        self.kept, self.resumable = set(range(1, drained + 1)), {drained}

    def check_files(self, *, by_resuming):
        """All that does not need the spool."""
        super().check(whole=False, by_resuming=by_resuming)

    def check_after_loss(self, done, by_resuming):
        """The job has outlived its spool. Each save that it began after that must be kept."""
        later = done.calls[done.calls.index(done.hit) :] if done.hit else []
        first = {source(self.layout.names[0], number).name: number for number in self.resumable}
        begun = {first.get(Path(call.path).name) for call in later if call.name == "openat"}
        self.acknowledge(" ".join(n for n in done.stdout.split() if int(n) in begun))
        self.check_files(by_resuming=by_resuming)
        assert self.placeholders() == []
        assert list(self.folder.glob(".ckptsafe/logs/*.spooled.*")) == []

    def check_nothing_is_left(self):
        wait_for(lambda: not strays(), "the drainer's end")
        end_strays()
        if self.spool.own.exists():
            self.drain()
        assert self.spool.waiting() == []
        assert [path for path in self.all_files() if ".ckptsafe" in str(path)] == []
        assert list(self.folder.glob(".ckptsafe/logs/*.spooled.*")) == []

    def check_no_twins(self):
        saves = [version for version in self.log() if version["kind"] == "save"]
        trees = [str(version["files"]) for version in saves if version["state"] == "complete"]
        assert len(set(trees)) == len(trees), f"a version is there twice: {saves}"

    def check(self, *, by_resuming=False, stale=False):
        """With `stale`, saves may have been set aside."""
        self.check_files(by_resuming=by_resuming)
        self.check_nothing_is_left()
        self.check_no_twins()
        assert stale or self.spool.names_in("stale") == []


class SpooledStage:
    """Plays two saves and their drain again and again, with a fault in one of them."""

    def __init__(self, disk, layout, victim):
        self.disk, self.layout, self.victim = disk, layout, victim

    def play(self, fault):
        life = SpooledLife(self.disk / "out", self.disk / "spool", self.layout)
        done = life.save(2, fault if self.victim == "job" else NO_FAULT)
        done = done if self.victim == "job" else life.drain(fault)
        print(fault, getattr(done, "hit", ""), done.returncode, done.stderr)
        return life, done

    def calls(self, among="changes"):
        _, done = self.play(Fault(among=among))
        assert (done.returncode, done.stderr) == (0, "")
        return sorted((call for call in done.calls if call.count), key=lambda call: call.count)


def try_all(cases, check):
    """Goes on after a failure, so that one soak shows them all."""
    failures = []
    for case in cases:
        try:
            check(case)
        except AssertionError as error:
            failures.append(f"{case}: {str(error)[:400]!r}")
            end_strays()
    assert cases
    assert not failures, "\n".join(failures)
