"""Each kind of deletion, in a tree of runs that gives it work to do.

A scene prepares a Runs and returns the command's arguments. What the command may take is found
by playing it once without a fault; whatever stops it may take that much, and nothing else.
"""

import functools
import io
import json
import os
import random
import shutil
import signal
import tempfile
import time
from pathlib import Path

import torch
from support import CKPTSAFE, SHIM, protected, run, snapshot
from support.big_saves import fill_up

from .faults import NO_FAULT, SAVER
from .layouts import LAYOUTS, source
from .life import NO_KEEPER, Life

_INPUTS = tempfile.TemporaryDirectory(prefix="ckptsafe-inputs-")


@functools.cache
def with_adam(epoch):
    """A torch file of which two thirds are optimizer state."""
    weights, *slots = torch.randn(3, 30000, generator=torch.Generator().manual_seed(epoch))
    state = {0: {"exp_avg": slots[0].clone(), "exp_avg_sq": slots[1].clone()}}
    optimizer = {"state": state, "param_groups": [{"lr": 1}]}
    saved = io.BytesIO()
    torch.save({"epoch": epoch, "model": {"w": weights.clone()}, "optimizer": optimizer}, saved)
    path = Path(_INPUTS.name, f"adam-{epoch}.input")
    path.write_bytes(saved.getvalue())
    return path


class Runs:
    def __init__(self, disk):
        self.disk, self.root = disk, disk / "runs"
        self.env = NO_KEEPER | {"XDG_STATE_HOME": disk / "state"}
        (disk / "filler").unlink(missing_ok=True)
        for folder in self.root, disk / "state":
            shutil.rmtree(folder, ignore_errors=True)
        self.root.mkdir()

    def command(self, *args, fault=NO_FAULT):
        return fault.run([CKPTSAFE, *args], "", self.env)

    def report(self, folder, *args):
        return json.loads(self.command("-C", folder, *args, "--json").stdout)

    def life(self, name, layout, saves=3):
        return Life(self.root / name, LAYOUTS[layout], saves, self.env)

    def with_optimizer_inside(self, name):
        folder = self.root / name
        folder.mkdir()
        for epoch in 1, 2, 3, 4:
            NO_FAULT.run([SAVER, "write", with_adam(epoch), folder / "last.pt"], SHIM, self.env)
            self.command("-C", folder, "pack" if epoch == 1 else "recover")
        return folder

    def removed(self, name):
        self.life(name, "one-file", 2).recover()
        protected("rm", "-r", self.root / name, env=self.env)

    def with_extras(self, name):
        """A failed save, and the leftovers of a rollback."""
        life = self.life(name, "step-folder", 2)
        (life.folder / "checkpoint-2/train.log").write_text("only here")
        life.rollback(1)
        steps = "die", "-", "write", source("model.pt", 9), life.folder / "model.pt"
        protected(SAVER, *steps, env=self.env, status=-signal.SIGKILL)
        life.recover()
        return life.folder

    def contents(self):
        """Every file that a version can still give, and the weights of those that it cannot."""
        found = set()
        for store in sorted(self.root.glob("[!.]*/.ckptsafe")):
            self.command("-C", store.parent, "verify")
            for version in self.report(store.parent, "log"):
                ref = store.parent.name, f"v{version['version']}"
                assert not version["optimizer_dropped"] or "2" in (store / "format").read_text()
                whole = [file for file in version["files"] if not file["optimizer_dropped"]]
                found |= {(*ref, file["path"], file["xxh128"]) for file in whole}
                if version["files"] and version["files"][0]["path"] == "last.pt":
                    found.add((*ref, "weights", self.weights(store.parent, ref[1])))
        return found

    def weights(self, folder, ref):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
            self.command("-C", folder, "export", ref, "-o", f"{scratch}/w.safetensors")
            return snapshot(scratch)["w.safetensors"]

    def extras(self):
        patterns = "*/.ckptsafe/aside/*", "*/.ckptsafe/leftovers/*", "**/.ckptsafe-discarded*"
        patterns += (".ckptsafe-removed/*",)
        return [path for pattern in patterns for path in self.root.glob(pattern)]


def forget(runs):
    runs.life("stays", "one-file").recover()
    life = runs.life("goes", "three-files")
    life.pack()
    life.save()
    return "-C", life.folder, "forget", "--force"


def removed_runs(runs):
    runs.life("stays", "one-file").recover()
    runs.removed("gone")
    return "-C", runs.root, "prune", "--removed"


def expiry(runs):
    folder = runs.with_extras("old")
    runs.command("-C", folder, "pack")
    for path in runs.extras():
        os.utime(path, (time.time() - 8 * 86400,) * 2)
    return "-C", folder, "pack"


def optimizer_tensors(runs):
    return "-C", runs.with_optimizer_inside("adam"), "prune", "--keep-optimizer", "2"


def optimizer_files(runs):
    life = runs.life("files", "three-files")
    life.pack()
    life.save()
    return "-C", life.folder, "prune", "--keep-optimizer", "2"


def room(runs):
    """A job needs so much that every step of the order has to give."""
    runs.removed("gone")
    runs.with_extras("extras")
    runs.command("-C", runs.with_optimizer_inside("adam"), "pack")
    life = runs.life("long", "one-file", 7)
    life.command("tag", "good", "v2")
    life.pack()
    fill_up(runs.disk, leaving=1 << 20)
    return "-C", life.folder, "room", "--needed", "3400000"


def not_a_block(runs):
    """The pruning is noted in a block that the store has, and a shared pack gets holes."""
    life = runs.life("full", "one-file", 0)
    for number in range(6):
        noise = Path(_INPUTS.name, "noise.input")
        noise.write_bytes(random.Random(number).randbytes(300_000))
        NO_FAULT.run([SAVER, "write", noise, life.folder / "model.bin"], SHIM, runs.env)
    life.pack()
    (life.folder / ".ckptsafe/reserve").unlink()
    fill_up(runs.disk)
    return "-C", life.folder, "prune", "--keep", "4"


SCENES = forget, removed_runs, expiry, optimizer_tensors, optimizer_files, room, not_a_block


class Deletion:
    """Plays one scene again and again."""

    def __init__(self, disk, scene):
        self.disk, self.scene = disk, scene

    def prepare(self):
        self.runs = Runs(self.disk)
        self.args = self.scene(self.runs)
        self.live = snapshot(self.runs.root)
        run("sync", "--file-system", self.disk)

    def play(self, fault):
        done = self.runs.command(*self.args, fault=fault)
        print(fault, done.hit, done.returncode, done.stderr)
        return done

    def what_is_left(self):
        (self.disk / "filler").unlink(missing_ok=True)
        assert snapshot(self.runs.root) == self.live
        return self.runs.contents()
