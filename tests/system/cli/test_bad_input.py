"""Bad settings, a store of a newer format and odd names, for the commands and the training."""

import json
import os
import re
from pathlib import Path

import pytest
from support import ckptsafe, log, messages, protected, snapshot
from support.refusals import refused
from support.saves import epoch_in, program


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
