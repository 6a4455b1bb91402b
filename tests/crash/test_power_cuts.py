"""Real power cuts, at seeded points of every operation. CRASH_CUTS says how many in all."""

import collections
import os
import random
import select
import shutil
import signal
import time

import pytest
from crash.rig import SEED, TALLY
from crash.rig.faults import SAVER, Fault
from crash.rig.layouts import LAYOUTS, OneFile, OwnTemp
from crash.rig.life import Life
from support import SHIM, protected, run, start

FILESYSTEMS = ("ext4", "xfs", "btrfs")
CUT_LAYOUTS = ("one-file", "big-file", "three-files", "step-folder", "own-temp", "in-place")
CUTS_EACH = -(-int(os.environ.get("CRASH_CUTS", 330)) // (len(FILESYSTEMS) * len(CUT_LAYOUTS)))
CUTS_A_DIRECTORY, CUTS_A_DIRECTORY_IF_BIG = 7, 3
OPERATIONS = ("save", "save", "keeper", "background", "pack", "prune", "rollback", "recover")


class Cutter:
    """Each operation is stopped somewhere, or just after its end; then the power goes."""

    def __init__(self, disk, layout, seed):
        self.disk, self.layout, self.random = disk, layout, random.Random(seed)
        self.lengths = collections.defaultdict(lambda: 30)
        self.life = None

    def stop(self, name, operation):
        at = self.random.randint(1, self.lengths[name] * 6 // 5 + 1)
        done = operation(Fault("kill", at))
        reached = max((call.count for call in done.calls), default=0)
        if done.hit:
            self.lengths[name] = max(self.lengths[name], reached + 5)
        else:
            assert done.returncode == 0, done.stderr
            self.lengths[name] = reached
        print(name, at, done.hit)
        if self.random.random() < 0.5:
            self.disk.commit_journal()
        self.disk.cut()
        self.disk.reboot()

    def save(self):
        self.stop("save", lambda fault: self.life.save(2, fault))

    def background(self):
        setting, count = {"CKPTSAFE_SYNC": "background"}, self.random.choice((2, 4))
        self.stop(
            f"background {count}",
            lambda fault: self.life.save(count, fault, setting, trusted=False),
        )

    def keeper(self):
        """With nothing traced: the cut falls inside calls, while the keeper works as well."""
        steps = self.life.save_steps(4)
        with start(SAVER, *steps, "wait", "-", env={"LD_PRELOAD": SHIM}, text=False) as saver:
            time.sleep(self.random.random() ** 2 * 0.15)
            said = select.select([saver.stdout], [], [], 0)[0] and os.read(
                saver.stdout.fileno(), 99
            )
            self.disk.cut()
        print("keeper", said)
        self.life.acknowledge(said or b"")
        self.disk.reboot()

    def pack(self):
        self.life.save()
        self.stop("pack", self.life.pack)

    def prune(self):
        self.life.save(2)
        if self.random.random() < 0.7:
            self.life.pack()
        self.stop("prune", self.life.prune)

    def rollback(self):
        self.life.save()
        if self.random.random() < 0.5:
            self.life.pack()
        target = self.random.choice(sorted(self.life.kept))
        self.stop("rollback", lambda fault: self.life.rollback(target, fault))

    def recover(self):
        self.random.choice((self.save, self.rollback))()
        self.life.check_whole()
        self.stop("recover", self.life.recover)

    def begin_anew(self):
        """A lone file is also cut during its very first save."""
        shutil.rmtree(self.disk.point / "runs", ignore_errors=True)
        run("sync", "--file-system", self.disk.point)
        first = type(self.layout) in (OneFile, OwnTemp) and self.random.random() < 0.5
        self.life = Life(self.disk.point / "runs" / "out", self.layout, saves=0 if first else 3)
        if first:
            self.save()
            self.life.folder.mkdir(parents=True, exist_ok=True)  # it was never synced
            self.life.check()
            self.life.save()


@pytest.mark.parametrize("layout", CUT_LAYOUTS)
@pytest.mark.parametrize("kind", FILESYSTEMS)
def test_no_power_cut_loses_an_acknowledged_save(disk, kind, layout):
    cutter = Cutter(disk(kind), LAYOUTS[layout], f"{SEED} {kind} {layout}")
    for number in range(CUTS_EACH):
        if number % (CUTS_A_DIRECTORY_IF_BIG if layout == "big-file" else CUTS_A_DIRECTORY) == 0:
            cutter.begin_anew()
        operation = cutter.random.choice(OPERATIONS)
        getattr(cutter, operation)()
        cutter.life.check(whole=operation != "background", by_resuming=number % 2)
        TALLY[f"power cuts on {kind}"] += 1


def test_bytes_written_in_place_are_undone_though_their_mtime_was_lost(memory):
    """A cut leaves this only if write-back has just run, which the cuts above rarely meet."""
    life = Life(memory / "out", LAYOUTS["in-place"])
    life.recover()
    before = (life.folder / "model.pt").stat()
    protected(SAVER, "die", "-", *life.save_steps(1), env=life.env, status=-signal.SIGKILL)
    os.utime(life.folder / "model.pt", ns=(before.st_atime_ns, before.st_mtime_ns))
    life.resumable = {3}
    life.check()


def test_a_format_file_that_a_cut_left_as_zeros_is_no_damage(memory):
    life = Life(memory / "out", OneFile(), saves=0)
    (life.folder / ".ckptsafe").mkdir()
    (life.folder / ".ckptsafe/format").write_bytes(bytes(24))
    life.check()
    life.save()
    life.check()
    assert (life.folder / ".ckptsafe/format").read_text() == "ckptsafe store format 1\n"


@pytest.mark.parametrize("written", [0, 100])
def test_a_mirror_that_a_cut_left_with_zeros_is_written_again(memory, written):
    life = Life(memory / "out", OneFile())
    life.check()
    mirror = max((life.folder / ".ckptsafe/mirror").iterdir())
    whole = mirror.read_bytes()
    mirror.write_bytes(whole[:written].ljust(len(whole), b"\0"))
    life.check()
    assert mirror.read_bytes() == whole


class SyncedTemp(OwnTemp):
    def put(self, origin, target):
        temp = f"{target}.tmp"
        return ["write", origin, temp, "sync", temp, "rename", temp, target]


class SyncedSet(SyncedTemp):
    """The careful recipe, for three files."""

    names = LAYOUTS["three-files"].names

    def put(self, origin, target):
        return [*super().put(origin, target), "sync", target.parent]


@pytest.mark.parametrize("recipe", [OneFile, OwnTemp, SyncedTemp, SyncedSet])
@pytest.mark.parametrize("kind", FILESYSTEMS)
def test_the_same_cuts_make_an_unprotected_program_lose_data(disk, kind, recipe):
    disk = disk(kind)
    with pytest.raises(AssertionError, match="is torn|resumes from|mixed set"):
        for at in (99, 12, 5):
            life = Life(disk.point / f"out{at}", recipe(), saves=0)
            life.acknowledge(run(SAVER, *life.save_steps(1)).stdout)
            run("sync", "--file-system", disk.point)
            life.acknowledge(Fault("kill", at).run([SAVER, *life.save_steps(1)], "", {}).stdout)
            disk.cut()
            disk.reboot()
            life.check_whole()
            life.check_resume()


@pytest.mark.parametrize("kind", FILESYSTEMS)
def test_the_same_cuts_lose_a_protected_save_whose_fsyncs_are_taken_out(disk, kind):
    disk = disk(kind)
    life = Life(disk.point / "out", OneFile())
    life.save(1, Fault("skip", "1+", "fsync,fdatasync"))
    disk.cut()
    disk.reboot()
    with pytest.raises(AssertionError, match="is torn|resumes from"):
        life.check()
