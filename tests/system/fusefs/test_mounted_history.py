"""A real FUSE mount stays current, and shows each user only what they may read."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest
from support import (
    CKPTSAFE,
    MOUNT,
    SHIM,
    ckptsafe,
    log,
    need_root,
    protected,
    python,
    run,
    start,
    wait_for,
)
from support.history_mount import HISTORY, NO_KEEPER, TRAIN, mount, save, weights


@pytest.mark.parametrize("keeper", ["on", "off"])
def test_it_is_current_while_training_runs(keeper):
    import torch

    os.mkdir("out")
    with start(*python(TRAIN), env={"LD_PRELOAD": SHIM, "CKPTSAFE_KEEPER": keeper}) as training:
        for epoch in 1, 2, 3:
            print(epoch, file=training.stdin, flush=True)
            training.stdout.readline()
            if epoch == 1:
                mount()
            else:
                path = HISTORY / f"epochs/{epoch - 1}/model.pt"
                wait_for(path.exists, "the version before")
                assert torch.load(path)["w"][0] == epoch - 1
        training.communicate()
    wait_for(lambda: os.readlink(HISTORY / "latest") == "versions/v3", "the last version")


def test_a_new_mount_shows_the_last_save_though_another_process_holds_the_lease():
    save("model.pt", b"first")
    log("out")
    save("model.pt", b"second")
    HISTORY.mkdir()
    leases = Path("out/.ckptsafe/leases")
    with (leases / "ledger").open() as lease:
        fcntl.flock(lease, fcntl.LOCK_EX)
        with start(CKPTSAFE, "mount", "out", HISTORY) as mounting:
            waits = (leases / "wanted-ledger").exists
            wait_for(lambda: waits() or mounting.poll() is not None, "the mount's first step")
            fcntl.flock(lease, fcntl.LOCK_UN)
            assert mounting.wait() == 0
        fcntl.flock(lease, fcntl.LOCK_EX)
        assert (HISTORY / "latest/model.pt").read_bytes() == b"second"


def test_a_ledger_that_has_long_been_at_rest_shows_a_commands_change_at_once(mounted):
    ckptsafe("-C", "out", "pack")
    for name in "ledger", "mirror", "format":
        os.utime(f"out/.ckptsafe/{name}", (0, 1_000_000_000))
    assert os.listdir(HISTORY / "tags") == os.listdir(HISTORY / "tags") == []
    ckptsafe("-C", "out", "tag", "first", "v1")
    assert os.readlink(HISTORY / "tags/first") == "../versions/v1"


def test_a_directory_that_was_wiped_and_begun_anew_shows_its_new_bytes(mounted):
    assert (HISTORY / "versions/v1/model.pt").read_bytes() == weights(1)
    shutil.rmtree("out")
    save("model.pt", weights(9))
    wait_for((HISTORY / "versions/v1").exists, "the new version")
    assert (HISTORY / "versions/v1/model.pt").read_bytes() == weights(9)


def test_it_can_lie_inside_the_directory_that_it_shows():
    save("model.pt", weights(1))
    inside = Path("out/history")
    mount(point=inside)
    save("model.pt", weights(2))
    wait_for((inside / "versions/v2").exists, "the second version")
    (inside / "rollback").write_text("v1\n")
    assert Path("out/model.pt").read_bytes() == weights(1)
    assert {file["path"] for version in log("out") for file in version["files"]} == {"model.pt"}


def test_a_mount_for_all_users_shows_each_only_what_they_could_read(user):
    need_root()
    os.chdir(user.home)
    save("open.pt", b"open")
    protected("sh", "-c", "umask 077 && cp source out/secret.pt", env=NO_KEEPER)
    HISTORY.mkdir()
    run(MOUNT, "out", HISTORY, "-o", "rw,dev,suid,nofail,allow_other")  # as mount(8) calls it
    assert user.run("cat", "history/latest/open.pt").stdout == "open"
    for denied in (
        "cat history/latest/secret.pt",
        "cat history/files/secret.pt/*",
        ">history/rollback",
    ):
        assert "denied" in user.run("sh", "-c", denied, status=None).stderr
