"""Bad input gets one message, a hint and the right exit status, and changes nothing."""

import json
import os
import re
from pathlib import Path

import pytest
from support import (
    CKPTSAFE,
    SHIM,
    ckptsafe,
    log,
    messages,
    need_root,
    protected,
    run,
    snapshot,
    start,
)
from support.saves import epoch_in, program, wait_until_paused

FAILED, WRONG_CALL = 1, 2


def refused(*args, status=FAILED, prefix=()):
    """Runs a command that must be refused, and returns what it said."""
    before = snapshot(".")
    done = run(*prefix, CKPTSAFE, *args, status=status)
    assert done.stdout == ""
    assert len([line for line in messages(done) if "hint: " not in line]) == 1, done.stderr
    assert "hint: " in done.stderr
    assert snapshot(".") == before
    return done.stderr


@pytest.mark.parametrize(
    "command", [["show"], ["rollback"], ["tag", "good"], ["restore", "--to", "copy"]]
)
@pytest.mark.parametrize("ref, nearest", [("epoch=9", r"epoch.3"), ("v40", "v3")])
def test_an_unknown_ref_lists_the_nearest(three_epochs, command, ref, nearest):
    before = log("out")
    said = refused("-C", "out", *command, ref)
    assert ref in said and re.search(nearest, said)
    assert log("out") == before


@pytest.mark.parametrize(
    "ref", ["epoch=", "epoch=x", "latest~9", "no-such-tag", "", "v" + "9" * 30]
)
def test_a_ref_that_means_nothing_is_refused(three_epochs, ref):
    assert ref in refused("-C", "out", "rollback", ref)


def test_a_bare_number_that_is_both_a_version_and_another_s_epoch_names_both():
    protected(*program("for epoch in 2, 3, 4: save('out/model.pt', epoch)"))
    said = refused("-C", "out", "rollback", "2")
    assert "v2" in said and "epoch=2" in said


@pytest.mark.parametrize("command", ["log", "status", "verify", "pack", "rollback v1", "show v1"])
def test_a_directory_without_a_store_is_named_and_gets_none(command):
    os.mkdir("empty")
    assert "empty" in refused("-C", "empty", *command.split())
    assert os.listdir("empty") == []


def test_a_missing_directory_is_named():
    assert "nowhere" in refused("-C", "nowhere", "log")


def test_one_store_below_is_meant_and_several_are_listed():
    protected(*program("save('runs/first/model.pt', 1)"))
    assert log("runs")[0]["epoch"] == 1
    protected(*program("save('runs/second/model.pt', 1)"))
    said = refused("-C", "runs", "log")
    assert "first" in said and "second" in said


@pytest.fixture
def newer_store():
    protected(*program("save('out/model.pt', 1)"), env={"CKPTSAFE_KEEPER": "off"})
    marker = Path("out/.ckptsafe/format")
    marker.chmod(0o644)
    marker.write_text(marker.read_text().replace("1", "99"))
    return marker.parent


@pytest.mark.parametrize("command", ["log", "rollback v1", "pack", "recover"])
def test_a_store_of_a_newer_format_is_refused_untouched(newer_store, command):
    before = snapshot(newer_store)
    assert "format" in refused("-C", "out", *command.split())
    assert snapshot(newer_store) == before


def test_training_goes_on_beside_a_store_of_a_newer_format(newer_store):
    before = snapshot(newer_store)
    done = protected(*program("for epoch in 2, 3: save('out/model.pt', epoch)"))
    assert epoch_in("out/model.pt") == 3
    assert len(messages(done)) == 1 and "format" in done.stderr
    assert snapshot(newer_store) == before


def test_a_missing_mountpoint_is_named(three_epochs):
    assert "nowhere" in refused("mount", "out", "nowhere")


def test_a_busy_mountpoint_is_named(three_epochs):
    os.mkdir("history")
    ckptsafe("mount", "out", "history")
    done = ckptsafe("mount", "out", "history", status=FAILED)
    assert "history" in done.stderr and "hint: " in done.stderr
    assert epoch_in("history/latest/model.pt") == 3
    ckptsafe("unmount", "history")
    assert os.listdir("history") == []


def test_without_dev_fuse_only_the_mount_is_refused(three_epochs):
    need_root()
    os.mkdir("history")
    hide = "mount -t tmpfs none /dev && mknod -m 666 /dev/null c 1 3"
    no_fuse = ["unshare", "--mount", "sh", "-c", f'{hide} && exec "$@"', "sh"]
    assert "/dev/fuse" in refused("mount", "out", "history", prefix=no_fuse)
    run(*no_fuse, CKPTSAFE, "-C", "out", "rollback", "epoch=1")
    assert epoch_in("out/model.pt") == 1


BAD_SETTINGS = [("SYNC", "sometimes"), ("LOG", "loud"), ("KEEP", "-3"), ("MAX_SIZE", "a lot")]


@pytest.mark.parametrize("name, value", BAD_SETTINGS)
def test_a_bad_setting_is_reported_once_and_training_goes_on(name, value):
    code = "for epoch in 1, 2: save('out/model.pt', epoch)"
    done = protected(*program(code), env={f"CKPTSAFE_{name}": value})
    said = [line for line in messages(done) if f"CKPTSAFE_{name}" in line]
    assert len(said) == 1 and value in said[0], done.stderr
    assert [version["epoch"] for version in log("out")] == [2, 1]


@pytest.mark.parametrize("name, value", BAD_SETTINGS)
def test_a_bad_setting_does_not_stop_run_either(name, value):
    code = "save('out/model.pt', 1)"
    done = ckptsafe("run", "--", *program(code), env={f"CKPTSAFE_{name}": value})
    assert done.stderr.count(f"CKPTSAFE_{name}='{value}'") == 1, done.stderr
    assert log("out")[0]["epoch"] == 1


def test_a_store_folder_that_cannot_be_made_does_not_stop_the_training():
    Path("file").touch()
    settings = {"CKPTSAFE_STORE": Path("file/stores").absolute()}
    done = protected(*program("for epoch in 1, 2: save('out/model.pt', epoch)"), env=settings)
    assert epoch_in("out/model.pt") == 2
    assert len(messages(done)) == 1


@pytest.mark.parametrize(
    "call", ["frobnicate", "log --frobnicate", "rollback", "restore v1", "run", "mount out", "tag"]
)
def test_a_wrong_call_exits_with_2(three_epochs, call):
    refused("-C", "out", *call.split(), status=WRONG_CALL)


def test_rollback_is_refused_while_a_writer_lives():
    code = "save('out/model.pt', 1); save('out/model.pt', 2); pause()"
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        said = refused("-C", "out", "rollback", "epoch=1")
        assert str(writer.pid) in said and "--force" in said
        ckptsafe("-C", "out", "rollback", "epoch=1", "--force")
    assert epoch_in("out/model.pt") == 1


ODD_NAMES = {
    "spaces": b" my model .pt",
    "newline": b"two\nlines.pt",
    "not UTF-8": b"mod\xe8le\xff.pt",
    "255 bytes": b"m" * 252 + b".pt",
    "escape sequence": b'\x1b[31m"red"\\%s%n.pt',
    "option": b"--force.pt",
}


@pytest.mark.parametrize("name", ODD_NAMES.values(), ids=ODD_NAMES)
def test_odd_names_work_and_stay_plain_text(name):
    folder = os.fsdecode(name[:-3] + b"d")
    path = Path(".", folder, os.fsdecode(name)).absolute()
    code = "save(sys.argv[1], 1); save(sys.argv[1], 2); half_save(sys.argv[1], 3).close()"
    done = protected(*program(code, path))
    assert done.stderr.splitlines() == messages(done) != []
    assert epoch_in(path) == 2

    for command in (["log"], ["show", "epoch=2"], ["status"], ["rollback", "epoch=1", "--dry-run"]):
        table = ckptsafe("-C", path.parent, *command, text=False).stdout.decode()
        assert not re.search(r"[\x00-\x08\x0b-\x1f]|^lines", table, re.MULTILINE)
        json.loads(ckptsafe("-C", path.parent, *command, "--json", text=False).stdout.decode())
    (listed,) = log(path.parent)[-1]["files"]
    assert listed["path"] == path.name or b"\xff" in name

    ckptsafe("-C", path.parent, "restore", "epoch=2", "--to", "copy")
    ckptsafe("-C", path.parent, "rollback", "epoch=1")
    assert (epoch_in(path), epoch_in(Path("copy", path.name))) == (1, 2)
