"""The table that `ckptsafe log` prints."""

import errno
import os
import pty
import re

from support import CKPTSAFE, ckptsafe, run
from support.array_saves import train


def on_a_terminal(*args, env=None):
    ours, theirs = pty.openpty()
    run(CKPTSAFE, *args, stdout=theirs, env={"TERM": "xterm", "NO_COLOR": ""} | (env or {}))
    os.close(theirs)
    # The kernel passes the lines on in its own time. EIO says that the last has been read.
    shown = bytearray()
    with open(ours, "rb", buffering=0) as screen:
        try:
            while piece := screen.read(4096):
                shown += piece
        except OSError as error:
            if error.errno != errno.EIO:
                raise
    return shown.decode()


def test_log_reads_at_a_glance_and_is_coloured_only_on_a_terminal():
    train("save(1, 1); save(2, 2); save(4, math.nan)")
    ckptsafe("-C", "out", "tag", "good", "v2")
    ckptsafe("-C", "out", "pack")
    table = ckptsafe("-C", "out", "log").stdout
    heading, third, second, _, _, sparkline = table.splitlines()
    assert heading.split() == "VERSION AGE EPOCH STEP LOSS SIZE HEALTH WHAT".split()
    assert re.fullmatch(r"v3 +\d+s +4 +- +0.25 +\d+ B +NaN/Inf +model.pt \(live\)", third)
    assert re.fullmatch(r"v2 +\d+s +2 +- +0.5 +\d+ B +finite +model.pt \[good\]", second)
    assert sparkline == "loss  1 █▃▁ 0.25"
    assert "\x1b[31mNaN" in on_a_terminal("-C", "out", "log")
    assert "\x1b" not in table + on_a_terminal("-C", "out", "log", env={"NO_COLOR": "1"})
