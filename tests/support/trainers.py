"""Small trainers that pause and die as real ones do, and the resume that comes after them."""

import signal
import textwrap

from support import messages, protected
from support.saves import program

KILLED = -signal.SIGKILL

# Pauses are evidence, so these programs spend time between their checkpoints as a trainer does.
TRAINER = """
import json, time

def work(seconds=0.05):
    time.sleep(seconds)

def write(path, text):
    with open(path, "w") as file:
        file.write(text)
"""

KILLED_BEFORE_THE_OPTIMIZER = """
    for epoch in range(1, 5):
        work()
        save({model!r}, epoch)
        if epoch == 4:
            die()
        save({optimizer!r}, epoch)
"""


def train(code, status=0):
    return protected(*program(TRAINER + textwrap.dedent(code)), status=status)


def resume(*paths):
    """The epochs that a protected program finds in these files, and what ckptsafe told it."""
    done = protected(*program("print(*map(load, sys.argv[1:]))", *paths))
    return [int(epoch) for epoch in done.stdout.split()], messages(done)


def listing(folder):
    """The names that a protected program finds when it looks for a checkpoint."""
    names = protected(*program("print(*os.listdir(sys.argv[1]))", folder)).stdout.split()
    return sorted(name for name in names if not name.startswith(".ckptsafe"))
