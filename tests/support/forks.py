"""Histories to fork, and what a fork must be."""

from . import ckptsafe, log, protected
from .large_models import NO_KEEPER
from .saves import program

# Each save is of new noise, with a part that stays, so that packs share chunks.
NOISY = """
import random, time

def noisy(path, epoch, size=600_000):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    noise = random.Random(0).randbytes(size) + random.Random(epoch).randbytes(size)
    with open(path, "wb") as file:
        pickle.dump({"weights": noise, "epoch": epoch, "loss": 1 / epoch}, file)
"""


def train(code, *args, env=None, **options):
    return protected(*program(NOISY + code, *args), env=NO_KEEPER | (env or {}), **options)


def five_epochs(out="out", env=None):
    """The first three are packed. The last is live, and history's copy may be a link to it."""
    train("for epoch in 1, 2, 3: noisy(sys.argv[1], epoch)", f"{out}/model.pt", env=env)
    ckptsafe("-C", out, "pack", env=env)
    train("for epoch in 4, 5: noisy(sys.argv[1], epoch)", f"{out}/model.pt", env=env)
    ckptsafe("-C", out, "log", env=env)


def fork(ref, to="branch", *flags, out="out", **options):
    return ckptsafe("-C", out, "fork", ref, to, *flags, **options)


def epochs(directory):
    """Of a history that is whole, the oldest first."""
    ckptsafe("-C", directory, "verify")
    return [version["epoch"] for version in reversed(log(directory))]
