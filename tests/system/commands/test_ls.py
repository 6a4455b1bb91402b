"""`ckptsafe ls`."""

import fcntl
import json
import os
import shutil
from pathlib import Path

from support import CKPTSAFE, SHIM, ckptsafe, protected, report, run, start, wait_for
from support.big_saves import MIB, train
from support.large_models import NO_KEEPER
from support.saves import program, wait_until_paused


def rows(*args):
    return {os.path.relpath(row["path"]): row for row in report(".", "ls", *args)}


def test_it_lists_finished_running_and_removed_histories():
    train("for epoch in 1, 2, 3: big('runs/done/model.pt', epoch, step=100 * epoch)")
    train("big('runs/sweep/gone/model.pt', 1); shutil.rmtree('runs/sweep')")
    train("for epoch in 1, 2: big('other\\x1b[31m/model.pt', epoch)", env=NO_KEEPER)
    code = "save('runs/busy/model.pt', 1); save('runs/busy/model.pt', 2); pause()"
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as job:
        wait_until_paused(job)
        found, text = rows(), ckptsafe("ls").stdout
    assert {path: (row["removed"], row["running"]) for path, row in found.items()} == {
        "other\x1b[31m": (False, False),
        "runs/busy": (False, True),
        "runs/done": (False, False),
        "runs/sweep/gone": (True, False),
    }
    done = found["runs/done"]
    assert (done["versions"], done["epoch"], done["step"], done["health"]) == (3, 3, 300, "finite")
    assert done["stored"] == report("runs/done", "status")["stored_bytes"] > 3 * MIB
    assert done["live"] == os.path.getsize("runs/done/model.pt")
    assert found["other\x1b[31m"]["versions"] == 2
    assert "\x1b" not in text and "running" in text and "removed" in text
    assert list(rows("runs/done")) == ["runs/done"]


def test_it_follows_every_change(three_epochs):
    for command in ["tag", "a"], ["prune", "--keep", "2"], ["rollback", "v2"], ["pack"]:
        rows()
        ckptsafe("-C", "out", *command)
        row, status = rows()["out"], report("out", "status")
        assert (row["versions"], row["stored"]) == (status["versions"], status["stored_bytes"])
    protected(*program("save('out/model.pt', 9)"), env=NO_KEEPER)
    assert rows()["out"]["epoch"] == 9


def test_it_waits_for_a_keeper_that_is_recording_a_finished_job(three_epochs):
    protected(*program("save('out/model.pt', 4)"), env=NO_KEEPER)
    wanted = Path("out/.ckptsafe/leases/wanted-ledger")
    wanted.unlink(missing_ok=True)
    with open("out/.ckptsafe/leases/ledger", "a") as lease:
        fcntl.flock(lease, fcntl.LOCK_EX)
        with start(CKPTSAFE, "ls", "--json") as listing:
            wait_for(wanted.exists, "ls to ask for the lease")
            fcntl.flock(lease, fcntl.LOCK_UN)
            assert json.loads(listing.communicate()[0])[0]["epoch"] == 4


def test_a_lease_that_is_never_let_go_does_not_hold_it_up_for_ever(three_epochs):
    protected(*program("save('out/model.pt', 4)"), env=NO_KEEPER)
    with open("out/.ckptsafe/leases/ledger", "a") as lease:
        fcntl.flock(lease, fcntl.LOCK_EX)
        assert rows()["out"]["epoch"] == 3


def test_a_history_that_cannot_be_read_does_not_hide_the_others(three_epochs):
    shutil.copytree("out", "newer")
    Path("newer/.ckptsafe/format").write_text("ckptsafe store format 99\n")
    Path("out/.ckptsafe/summary").write_text("nonsense")
    assert "newer format" in rows()["newer"]["error"] and rows()["out"]["versions"] == 3
    ckptsafe("ls", "nowhere", status=1)


def calls_of(*argv):
    trace = run("strace", "-fyo", "/dev/stderr", *argv).stderr
    return trace.splitlines()


def test_it_opens_no_pack_and_makes_fewer_calls_than_find(three_epochs):
    for index in range(100):
        shutil.copytree("out", f"runs/{index}/out")
    listing = calls_of(CKPTSAFE, "ls", "runs")
    assert len(listing) < len(calls_of("find", "runs", "-name", ".ckptsafe"))
    for summary in Path("runs").rglob("summary"):
        summary.unlink()
    listing += calls_of(CKPTSAFE, "ls", "runs")
    assert not [call for call in listing if "/packs/" in call]
