"""Each operation that changes a store, with a directory that gives it work to do.

A scene prepares a Life and returns the operation, which takes a fault.
"""

import random
import shutil
import signal

from support import protected

from . import SEED, THOROUGH
from .faults import SAVER, Fault
from .layouts import LAYOUTS, content
from .life import Life

# Each scene by name, with the layouts that give it different work.
SCENES = [
    ("first_save", "one-file"),
    ("adoption", "three-files"),
    *(("save", layout) for layout in LAYOUTS),
    ("keeper", "one-file"),
    ("pack", "three-files"),
    ("prune", "one-file"),
    ("rollback", "three-files"),
    ("rollback", "step-folder"),
    ("recovery", "three-files"),
    ("recovery", "step-folder"),
]


def first_save(life):
    return lambda fault: life.save(1, fault)


def adoption(life):
    """The files are from before the first protected run."""
    for path in life.layout.paths(1):
        (life.folder / path).write_bytes(content(path, 1))
    life.begun, life.resumable = 1, {1}

    def operation(fault):
        done = life.save(1, fault)
        life.kept |= {1} if life.kept else set()
        return done

    return operation


def save(life):
    life.save(3)
    life.recover()
    return lambda fault: life.save(1, fault)


def keeper(life):
    life.save(3)
    return lambda fault: life.command("keeper", fault=fault)


def pack(life):
    life.save(3)
    life.pack()
    life.save(1)
    return life.pack


def prune(life):
    life.save(4)
    life.pack()
    life.save(1)
    return life.prune


def rollback(life):
    life.save(3)
    life.pack()
    life.save(1)
    return lambda fault: life.rollback(1, fault)


def recovery(life):
    """The writer dies halfway through the last file of a set."""
    life.save(3)
    steps = life.save_steps(1)
    last = max(at for at, step in enumerate(steps) if step in ("write", "update"))
    steps[last:last] = ["die", "-"]
    protected(SAVER, *steps, env=life.env, status=-signal.SIGKILL)
    return life.recover


def choose(cases, limit, *seed):
    cases = list(cases)
    return cases if len(cases) <= limit else random.Random(f"{SEED} {seed}").sample(cases, limit)


def sample(cases, limit, *seed):
    """All cases in a soak; else a seeded choice."""
    return list(cases) if THOROUGH else choose(cases, limit, *seed)


class Stage:
    """Plays one scene again and again, each time in a new directory."""

    def __init__(self, root, scene, layout):
        self.folder, self.scene, self.layout = root / "out", scene, layout

    def play(self, fault):
        shutil.rmtree(self.folder, ignore_errors=True)
        life = Life(self.folder, self.layout, saves=0)
        done = self.scene(life)(fault)
        print(fault, getattr(done, "hit", ""), done.returncode, done.stderr)
        return life, done

    def calls(self, among):
        """What the operation does when nothing goes wrong."""
        _, done = self.play(Fault(among=among))
        assert done.returncode == 0, done.stderr
        calls = sorted((call for call in done.calls if call.count), key=lambda call: call.count)
        assert calls
        return calls
