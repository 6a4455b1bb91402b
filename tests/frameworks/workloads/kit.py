"""What the workloads share.

usage: python WORKLOAD.py LAST-STEP [VARIANT]

A workload resumes from out/ in its framework's usual way, trains up to LAST-STEP, and saves a
checkpoint after every step. It prints "resumed" or "trained" with the step and a digest of its
weights and optimizer state. With TRIP_POINT=N it is killed at the Nth point (see ../tripwire.c) of
the last step's checkpoint.
"""

import ctypes
import glob
import hashlib
import os
import struct
import sys

LAST = int(sys.argv[1])
VARIANT = sys.argv[2] if sys.argv[2:] else ""
TRIP_POINT = int(os.environ.get("TRIP_POINT", 0))

if TRIP_POINT:
    wire = ctypes.CDLL(None).memfd_create(b"tripwire", 0)
    os.write(wire, struct.pack("i4096s", 0, os.getcwdb()))
    os.environ["TRIPWIRE"] = f"/proc/{os.getpid()}/fd/{wire}"
    ctypes.CDLL(None).tripwire_attach()


def _say(verb, step, arrays):
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
    print(verb, step, digest, flush=True)


def resumed(step, arrays):
    _say("resumed", step, arrays)


def _arm():
    os.pwrite(wire, struct.pack("i", TRIP_POINT), 0)


def trained(step, arrays):
    _say("trained", step, arrays)
    if TRIP_POINT and step == LAST:
        _arm()


def steps_after(done):
    return range(done + 1, LAST + 1)


def stops():
    """For a program that saves unobserved: the steps to run it up to, one launch each."""
    if TRIP_POINT:
        yield LAST - 1
        _arm()
    yield LAST


def highest(pattern):
    """The highest number that stands for the * in the name of a file, or 0."""
    before, after = pattern.split("*")
    numbers = (path.removeprefix(before).removesuffix(after) for path in glob.glob(pattern))
    return max((int(number) for number in numbers if number.isdigit()), default=0)
