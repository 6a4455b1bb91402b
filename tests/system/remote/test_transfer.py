"""Push and pull together."""

import os
from pathlib import Path

from support import ckptsafe, log, snapshot
from support.remotes import RCLONE, holds, save


def test_a_run_moves_to_an_empty_machine_and_goes_on_there(remote):
    save(1, 2)
    ckptsafe("-C", "out", "tag", "first", "v1")
    assert remote.moved("push", "out") > 0
    assert remote.moved("push", "out") == 0
    save(3)
    assert remote.moved("push", "out") == 1

    new = remote.resumed()
    assert holds(new, 3)
    for ours, theirs in zip(log("out"), log(new)[-3:], strict=True):
        assert all(ours[key] == theirs[key] for key in ("version", "time", "tags", "files"))
    save(4, folder=new)
    assert remote.moved("push", new) == 1
    assert remote.moved("pull", "out") == 1
    assert holds("out", 3)
    ckptsafe("-C", "out", "rollback", "latest")
    assert holds("out", 4)


def test_diverged_histories_are_refused_both_ways(folder):
    save(1)
    folder("push", "out")
    other = folder.resumed()
    save(2, folder=other)
    folder("push", other)
    save(3)
    ckptsafe("-C", "out", "pack")
    before = snapshot(folder.root), log("out")
    for verb in "push", "pull":
        said = folder(verb, "out", status=1).stderr
        assert "diverged" in said and "hint: " in said
    assert (snapshot(folder.root), log("out")) == before


def test_a_private_history_stays_private(folder):
    save(1)
    ckptsafe("-C", "out", "pack")
    for pack in Path("out/.ckptsafe/packs").iterdir():
        pack.chmod(0o600)
    folder("push", "out")
    folder("pull", "new")
    copies = [*folder.root.glob("*/*"), *Path("new").glob(".ckptsafe/packs/*")]
    assert {path.stat().st_mode & 0o777 for path in copies} == {0o600}


def test_bad_remotes_and_a_missing_rclone_are_named(folder):
    save(1)
    assert "no intact history" in folder("pull", "new", status=1).stderr
    assert not os.path.exists("new")
    save(2, folder="other")
    said = ckptsafe("-C", "out", "push", "other/.ckptsafe", env=RCLONE, status=1).stderr
    assert "is a store" in said
    assert "not installed" in folder("push", "out", env={"PATH": "/nonexistent"}, status=1).stderr
    said = ckptsafe("-C", "out", "push", "unknown:run", env=RCLONE, status=1).stderr
    assert "unknown" in said and "hint: " in said
