"""Small real checkpoints that need no framework: pickles that hold their epoch."""

import pickle
import sys
import textwrap
from pathlib import Path

PRELUDE = """
import os, pickle, shutil, signal, subprocess, sys

def state(epoch):
    return pickle.dumps({"epoch": epoch, "weights": bytes([epoch]) * 20_000})

def save(path, epoch):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(state(epoch))

def load(path):
    with open(path, "rb") as file:
        return pickle.load(file)["epoch"]

def half_save(path, epoch):
    file = open(path, "wb", buffering=0)
    file.write(state(epoch)[:10_000])
    return file

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def pause():
    print("paused", flush=True)
    sys.stdin.readline()
"""


def program(code, *args, interpreter=sys.executable):
    """The argv of a snippet that may call what PRELUDE defines."""
    return [interpreter, "-S", "-c", PRELUDE + textwrap.dedent(code), *args]


def epoch_in(path):
    return pickle.loads(Path(path).read_bytes())["epoch"]


def wait_until_paused(process):
    assert process.stdout.readline() == "paused\n", process.stderr.read()


# For `program`: files of no format that ckptsafe knows, and the pause between two checkpoints.
OPAQUE = """
import random, time

def opaque(epoch, size=40_000):
    return bytes([1, epoch, 0, 0]) + random.Random(epoch).randbytes(size)

def put(path, data, dies=False):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb", buffering=0) as file:
        file.write(data[: len(data) // 2])
        if dies:
            die()
        file.write(data[len(data) // 2 :])

def safetensors(epoch):
    head = b'{"__metadata__":{"epoch":"%d"},' % epoch
    head += b'"weight":{"dtype":"U8","shape":[2000],"data_offsets":[0,2000]}}'
    return len(head).to_bytes(8, "little") + head + bytes([epoch]) * 2000

def train():
    time.sleep(0.05)
"""


def with_opaque(code, *args):
    """As `program`, for a snippet that may also call what OPAQUE defines."""
    return program(OPAQUE + textwrap.dedent(code), *args)
