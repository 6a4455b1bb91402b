"""Trainings whose saves are big enough to measure, and cannot be compressed."""

import contextlib
import os
from pathlib import Path

from . import ckptsafe, log, protected, strays, wait_for
from .saves import program

MIB = 1 << 20
BIG = """
def big(path, epoch, size=1 << 20, **more):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        pickle.dump({"epoch": epoch, "weights": os.urandom(size), **more}, file)
"""


def train(code, **options):
    done = protected(*program(BIG + code), **options)
    wait_for(lambda: not strays(), "the keeper to end")
    return done


def epochs(directory="out"):
    return [version["epoch"] for version in log(directory)]


def pack_and_keep_loose_copies(directory):
    """As a packing leaves it that is stopped just after its pack is durable."""
    loose = Path(directory, ".ckptsafe/loose")
    copies = {path: path.read_bytes() for path in loose.iterdir()}
    ckptsafe("-C", directory, "pack")
    for path, content in copies.items():
        path.write_bytes(content)


def fill_up(disk, leaving=0):
    """Takes all free blocks but `leaving` bytes' worth, in the file `filler`."""
    with open(f"{disk}/filler", "ab", buffering=0) as filler:
        for size in 16 * MIB, MIB, 4096, 1024:
            with contextlib.suppress(OSError):
                while True:
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, size)
        filler.truncate(os.fstat(filler.fileno()).st_size - int(leaving))
