"""A history in out/, and its FUSE mount."""

import random
from pathlib import Path

import pytest

from . import ckptsafe, protected

HISTORY = Path("history")
NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}


def weights(seed, size=5_000_000):
    return b"weights" + random.Random(seed).randbytes(size)


def save(name, data, env=NO_KEEPER, folder="out"):
    """One protected run, and so one version."""
    Path("source").write_bytes(data)
    (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
    protected("cp", "source", Path(folder) / name, env=env)


def mount(*options, point=HISTORY):
    point.mkdir(exist_ok=True)
    ckptsafe("mount", *options, "out", point)


def error_of(function, *args):
    with pytest.raises(OSError) as caught:
        function(*args)
    return caught.value.errno


TRAIN = """
    import sys, torch
    for epoch, line in enumerate(sys.stdin, 1):
        state = {"epoch": epoch, "step": 50 * epoch, "w": torch.full((300_000,), float(line))}
        torch.save(state, "out/model.pt")
        print(flush=True)
"""
