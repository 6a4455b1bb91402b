"""A mount's file `report.html`."""

import contextlib
import errno
import fcntl
import os
import shutil
import stat
from pathlib import Path

from support import CKPTSAFE, MOUNT, run, start, wait_for
from support.browser import chromium
from support.history_mount import HISTORY, error_of, mount
from support.long_runs import diverge, train

PAGE = HISTORY / "report.html"


def test_a_browser_opens_it_and_each_open_shows_the_run_as_it_is():
    diverge()
    mount()
    with chromium() as browser, PAGE.open("rb") as earlier:
        assert os.fstat(earlier.fileno()).st_size == len(earlier.read())
        assert browser.open(PAGE).text("#headline") == "The run diverged at step 1,100"
        (HISTORY / "rollback").write_text("last-good")
        assert "healthy again" in browser.open(PAGE).text("#headline")
    run("cp", PAGE, "copy.html")
    assert Path("copy.html").read_text().endswith("</html>\n")
    assert stat.S_IMODE(PAGE.stat().st_mode) == 0o400
    assert error_of(PAGE.write_text, "") == errno.EROFS


def test_it_is_read_while_another_process_holds_the_lease():
    train("epochs(1, [None])")
    mount()
    with Path("out/.ckptsafe/leases/ledger").open() as lease:
        fcntl.flock(lease, fcntl.LOCK_EX)
        train("epochs(2, [None])")
        assert '"live":1,' in run("cat", PAGE, timeout=60).stdout


def is_waiting(process):
    return Path(f"/proc/{process.pid}/stat").read_text().split()[2] in "SD"


def test_a_listing_does_not_make_it_and_nobody_else_waits_while_it_is_made():
    train("epochs(1, [None])")
    shutil.copy(MOUNT, ".")
    slow = Path("ckptsafe")  # which the mount finds beside itself
    here = Path.cwd()
    slow.write_text(
        f'#!/bin/sh\necho >>"{here}/made"\nflock "{here}/gate" true\nexec "{CKPTSAFE}" "$@"\n'
    )
    slow.chmod(0o755)
    HISTORY.mkdir()
    run("./ckptsafe-mount", "out", HISTORY)
    assert "report.html" in run("ls", "-l", HISTORY).stdout
    assert not Path("made").exists()

    with contextlib.ExitStack() as stack, Path("gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        readers = [stack.enter_context(start("cat", PAGE)) for _ in range(12)]  # libfuse has 10
        wait_for(lambda: Path("made").exists() and all(map(is_waiting, readers)), "the opens")
        assert "latest" in run("ls", "-l", HISTORY, timeout=60).stdout
        run("cmp", HISTORY / "epochs/1/model.safetensors", "out/model.safetensors", timeout=60)
        fcntl.flock(gate, fcntl.LOCK_UN)
        assert all(reader.communicate()[0].endswith("</html>\n") for reader in readers)
