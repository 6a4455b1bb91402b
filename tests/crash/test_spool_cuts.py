"""Real power cuts of the spool's disk, of the directory's, and of both, at seeded points."""

import contextlib
import os
import random
import select
import signal
import time

import pytest
from crash.rig import SEED, TALLY, THOROUGH
from crash.rig.faults import SAVER, Fault
from crash.rig.spooled import SpooledLife, try_all
from support import SHIM, end_strays, run, start

LAYOUTS = ("one-file", "three-files", "step-folder", "own-temp", "unseen-rename", "temp-folder")
PAIRS = [("ext4", "xfs"), ("xfs", "ext4"), *([("ext4", "ext4"), ("xfs", "xfs")] * THOROUGH)]
CUTS_EACH = int(os.environ.get("CRASH_SPOOL_CUTS", 2000 if THOROUGH else 10)) // len(PAIRS)


class Cut:
    """A job saves twice, and the spool drains. The power goes somewhere in that."""

    lengths = {}  # in calls, as far as known, of each layout's job and drainer

    def __init__(self, disks, seed):
        self.disks, self.random = disks, random.Random(seed)
        choice = self.random.choice
        self.layout, self.during = choice(LAYOUTS), choice(("job", "drainer", "drainer", "both"))
        self.cut = choice(((0, 1), (0, 1), (0,), (1,)))
        self.sync, self.lost = (
            choice(("close", "close", None, None, "background")),
            self.random.random() < 0.2,
        )
        self.trusted = self.sync == "close" or 0 not in self.cut  # a save that returns is kept

    def __str__(self):
        return str(
            {key: value for key, value in vars(self).items() if key not in ("random", "disks")}
        )

    def stop(self, operation):
        key = self.layout, self.during
        length = self.lengths.get(key, 100)
        done = operation(Fault("kill", self.random.randint(1, length * 6 // 5)))
        reached, self.hit = max(call.count for call in done.calls), done.hit
        self.lengths[key] = max(length, reached * 3 // 2) if done.hit else reached

    def write_some_back(self):
        """The kernel may have written any of the spool's files."""
        for path in sorted(self.disks[0].point.glob("spool/*/**/*")):
            if path.is_file() and self.random.random() < 0.8:
                with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                    os.fsync(file.fileno())

    def cut_power(self):
        if self.random.random() < 0.5:
            self.write_some_back()
        for at in self.cut:
            if self.random.random() < 0.5:
                self.disks[at].commit_journal()
        for at in self.cut:
            self.disks[at].cut()

    def work_untraced(self, life):
        """The cut falls inside calls, while the drainer and the keeper work as well."""
        env = life.env | {"LD_PRELOAD": SHIM, "CKPTSAFE_KEEPER": "on"}
        with start(SAVER, *life.save_steps(4), "wait", "-", env=env, text=False) as saver:
            time.sleep(self.random.random() ** 2 * 0.3)
            ready = select.select([saver.stdout], [], [], 0)[0]
            said = os.read(saver.stdout.fileno(), 99) if ready else b""
            saver.send_signal(signal.SIGSTOP)  # or it would outlive a disk, and go direct
            self.cut_power()
        end_strays()
        life.acknowledge(said if self.trusted else b"")

    def play(self):
        spool, folder = (disk.point for disk in self.disks)
        settings = {"sync": self.sync} if self.sync else {}
        life = SpooledLife(folder / "out", spool / "spool", self.layout, **settings)
        run("sync", "--file-system", folder, spool)
        if self.during == "both":
            self.work_untraced(life)
        elif self.during == "job":
            self.stop(lambda fault: life.save(2, fault, trusted=self.trusted))
        else:
            life.save(2, trusted=self.trusted)
            self.stop(life.drain)
        if self.during != "both":
            self.cut_power()
        for at in self.cut:
            self.disks[at].reboot()
        TALLY["power cuts with a spool"] += 1
        if self.lost:
            life.lose_spool()
        drained = life.check_order()
        life.kept |= set(range(1, drained + 1))
        life.resumable -= set(range(drained))
        life.check(by_resuming=self.random.random() < 0.5, stale=not self.trusted)


@pytest.mark.parametrize(("spool", "directory"), PAIRS)
def test_no_power_cut_loses_a_save_that_was_synced_or_had_drained(disks, spool, directory):
    pair = disks(spool, directory)
    try_all([Cut(pair, f"{SEED} {spool} {directory} {n}") for n in range(CUTS_EACH)], Cut.play)


@pytest.mark.parametrize(("settings", "resumed"), [({}, 2), ({"sync": "close"}, 4)])
def test_only_a_spool_that_is_synced_keeps_what_had_not_drained(disk, settings, resumed):
    disk = disk("xfs")
    life = SpooledLife(disk.point / "out", disk.point / "spool", "three-files", **settings)
    life.save(2, trusted=False)
    disk.cut()
    disk.reboot()
    assert ("lost" in life.recover().stderr) == (resumed == 2)
    life.resumable = {resumed}
    life.check(stale=not settings)
