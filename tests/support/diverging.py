"""Trainings that go bad, and need no framework: their checkpoints are real safetensors files."""

import json
import math
import struct
import textwrap
from pathlib import Path

from .saves import program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}

PRELUDE = """
import struct, time
NAN = float("nan")
ATTEMPT = int(os.environ.get("CKPTSAFE_ATTEMPT", 0))
MODEL = "out/model.safetensors"

def save(epoch, weight=1.0, loss=None, path=MODEL, count=64):
    head = b'{"__metadata__":{"epoch":"%d","loss":"%r"},' % (epoch, loss or 1 + 1 / epoch)
    head += b'"w":{"dtype":"F32","shape":[%d],"data_offsets":[0,%d]}}' % (count, 4 * count)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(head)) + head + struct.pack("<f", weight) * count)

def resume(path=MODEL):
    if not os.path.exists(path):
        return 0
    with open(path, "rb") as file:
        return int(file.read(99).split(b'"')[5])

def train(last, bad_from=None, path=MODEL):
    '''Resumes, says from where, and saves up to epoch `last`.'''
    done = resume(path)
    print(f"attempt {ATTEMPT} from {done}", flush=True)
    for epoch in range(done + 1, last + 1):
        save(epoch, NAN if bad_from and epoch >= bad_from else 1.0, path=path)

def undisturbed():
    '''However soon it is stopped, it gets as far as its end or hang().'''
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

def hang():
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    while True:
        time.sleep(0.01)
"""


def training(code, *args):
    """As saves.program(), for a snippet that may call what PRELUDE defines."""
    return program(PRELUDE + textwrap.dedent(code), *args)


def live(path="out/model.safetensors"):
    """The epoch of a checkpoint, and whether its weights are finite."""
    data = Path(path).read_bytes()
    head = json.loads(data[8 : 8 + struct.unpack_from("<Q", data)[0]])
    return int(head["__metadata__"]["epoch"]), math.isfinite(struct.unpack("<f", data[-4:])[0])
