"""Trainings whose saves are big enough to measure, and cannot be compressed."""

from . import log, protected, strays, wait_for
from .saves import program

MIB = 1 << 20
BIG = """
def big(path, epoch, size=1 << 20):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        pickle.dump({"epoch": epoch, "weights": os.urandom(size)}, file)
"""


def train(code, **options):
    done = protected(*program(BIG + code), **options)
    wait_for(lambda: not strays(), "the keeper to end")
    return done


def epochs(directory="out"):
    return [version["epoch"] for version in log(directory)]
