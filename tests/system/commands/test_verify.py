"""`ckptsafe verify`."""

import os
import re
import shlex
import shutil
from pathlib import Path

from support import ckptsafe, log, report, strays, wait_for
from support.saves import epoch_in


def test_a_copied_directory_keeps_its_history_and_gains_no_version(three_epochs):
    wait_for(lambda: not strays(), "the keeper to end")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    ckptsafe("-C", "copy", "verify")
    assert log("copy") == log("out")


def flip_a_bit(path):
    before = os.stat(path)
    with open(path, "r+b") as file:
        byte = os.pread(file.fileno(), 1, 9000)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1]), 9000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_flipped_bit_in_a_live_file_is_found_and_the_hint_mends_it(three_epochs):
    live = Path("out/model.pt")
    good, versions = live.read_bytes(), log("out")
    flip_a_bit(live)
    damaged = live.read_bytes()
    done = ckptsafe("-C", "out", "verify", status=1)
    assert "model.pt" in done.stdout and live.read_bytes() == damaged
    ckptsafe(*shlex.split(re.search("`ckptsafe (.*)`", done.stderr)[1]))
    assert live.read_bytes() == good and log("out") == versions
    assert [path.read_bytes() for path in Path("out/.ckptsafe/aside").iterdir()] == [damaged]
    ckptsafe("-C", "out", "verify")


def test_a_live_file_that_was_cut_unprotected_is_reported_and_not_repaired_unasked(three_epochs):
    os.truncate("out/model.pt", 5000)
    found = report("out", "verify", "--repair", status=1)["live_files"]
    assert found == [{"path": "model.pt", "fault": "torn", "version": 3}]
    assert os.path.getsize("out/model.pt") == 5000
    ckptsafe("-C", "out", "rollback", "v3")
    assert epoch_in("out/model.pt") == 3 and report("out", "verify")["ok"]
