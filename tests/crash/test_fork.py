"""Whatever stops a fork leaves no directory or a whole one, and the original as it was."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from crash.rig import TALLY
from crash.rig.durability import Model, existing_paths
from crash.rig.faults import NO_FAULT, Fault, Starve
from crash.rig.layouts import LAYOUTS, number_of
from crash.rig.life import Life
from crash.rig.scenes import sample
from support import CKPTSAFE, run, snapshot


class Forking:
    """The fork needs a loose copy, and packs that hold more than it needs."""

    def __init__(self, disk, stores_elsewhere=False):
        self.root, self.to = disk / "runs", disk / "runs/branch"
        self.env = {"CKPTSAFE_STORE": self.root / "stores"} if stores_elsewhere else {}
        self.life = Life(self.root / "out", LAYOUTS["step-folder"], 3, self.env)
        self.life.pack()
        self.life.save(2)
        self.life.command("prune", "--keep-every", "2")
        self.life.command("config", "keep", "9")
        (self.life.folder / "args.yaml").write_text("rate: 1")
        self.ref = self.life.version_of(4, self.life.log())
        self.original = snapshot(self.root, stores=True)
        self.calls = [call for call in self.play(Fault()).calls if call.count]
        self.whole, self.modes = self.contents(), snapshot(self.to, modes=True)
        assert number_of(self.to / "checkpoint-4/model.safetensors") == 4
        self.remove()
        run("sync", "--file-system", disk)

    def play(self, fault):
        done = self.life.command("fork", self.ref, self.to, fault=fault)
        print(fault, getattr(done, "hit", ""), done.returncode, done.stderr)
        return done

    def in_fork(self, *args):
        return NO_FAULT.run([CKPTSAFE, "-C", self.to, *args], "", self.life.env).stdout

    def contents(self):
        self.in_fork("verify")
        reports = [json.loads(self.in_fork(command, "--json")) for command in ("log", "config")]
        return snapshot(self.to), reports

    def remove(self):
        for folder in self.to, *self.root.glob("stores/branch-*"):
            shutil.rmtree(folder)

    def check(self, modes=True):
        """Where there is no fork, the same command makes one, and removes what was left."""
        if not self.to.exists():
            self.play(NO_FAULT)
        assert self.contents() == self.whole
        assert not modes or snapshot(self.to, modes=True) == self.modes
        self.remove()
        assert snapshot(self.root, stores=True) == self.original

    def points(self, count, last, *seed):
        """The last calls, which give the names, and some of the rest."""
        return [*sample(self.calls[:-last], count, *seed), *self.calls[-last:]]


@pytest.mark.parametrize("stores_elsewhere", [False, True])
def test_a_kill_at_any_call(memory, stores_elsewhere):
    forking = Forking(memory, stores_elsewhere)
    for call in forking.points(4, 8):
        forking.play(Fault("kill", call.count))
        forking.check()


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EIO], ids=errno.errorcode.get)
def test_a_failing_call_is_reported_unless_the_fork_is_whole(memory, error):
    forking = Forking(memory)
    for call in forking.points(4, 3, error):
        done = forking.play(Fault(error, call.count))
        assert forking.to.exists() if done.returncode == 0 else os.strerror(error) in done.stderr
        assert not list(forking.root.glob(".ckptsafe-staged*"))
        forking.check(modes=call.name != "fchmod")  # some filesystems have none


def test_a_failing_allocation(memory):
    forking = Forking(memory)
    for at in sample(range(1, 1500), 6):
        assert forking.play(Starve(at)).returncode or forking.to.exists()
        forking.check()


@pytest.mark.parametrize("kind", ["ext4", "xfs", "btrfs"])
def test_a_power_cut(disk, kind):
    disk = disk(kind)
    forking = Forking(disk.point)
    last = forking.calls[-1].count
    (rename,) = (call.count for call in forking.calls if call.other == str(forking.to))
    for at in *sample(range(1, last), 1, kind), rename + 1, last + 99:
        done = forking.play(Fault("kill", at))
        if done.hit:
            disk.commit_journal()
        disk.cut()
        disk.reboot()
        assert done.hit or forking.to.exists()
        forking.check()
        run("sync", "--file-system", disk.point)
        TALLY[f"power cuts on {kind}"] += 1


def test_by_posix_alone_all_is_durable_before_it_has_its_name(memory):
    forking = Forking(memory)
    model = Model(forking.root, existing_paths(forking.root))
    calls = forking.play(Fault()).calls
    (rename,) = (call for call in calls if call.other == str(forking.to))
    for call in calls[: calls.index(rename)]:
        model.apply(call)
    hidden = model.find((Path(rename.path).name,))

    def assert_durable(node, path):
        assert not node.dirty and not node.unsynced, path
        return 1 + sum(assert_durable(each, path / name) for name, each in node.names.items())

    assert assert_durable(hidden, Path()) == 1 + len(existing_paths(forking.to))
    after = calls[calls.index(rename) :]
    assert ("fsync", str(forking.root)) in [(call.name, call.path) for call in after]
