"""A protected move or copy treats history as a plain one does, and invents none."""

import os
import shutil
from pathlib import Path

import pytest
from support import ckptsafe, log, messages, protected, python, run, snapshot
from support.big_saves import epochs, train
from support.saves import epoch_in, program

LAYOUTS = {
    "files": "for epoch in 1, 2, 3: save(f'runs/out/model-{epoch % 2}.pt', epoch)",
    "step folders": "for epoch in 1, 2, 3: save(f'runs/out/checkpoint-{epoch}/model.pt', epoch)",
}
MOVERS = {
    "mv": ["mv"],
    "shutil.move": python("import shutil, sys; shutil.move(*sys.argv[1:])"),
}


def ours(folder):
    return sorted(path.name for path in Path(folder).rglob(".ckptsafe*"))


@pytest.mark.parametrize("moved", ["runs/out", "runs"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("mover", MOVERS.values(), ids=MOVERS)
def test_a_move_to_another_disk_takes_the_history_along(filesystem, mover, layout, moved):
    disk = filesystem()
    protected(*program(layout))  # its keeper may still be at work
    live = snapshot("runs/out")
    assert messages(protected(*mover, moved, disk / "new")) == []
    there = disk / "new" / os.path.relpath("runs/out", moved)
    assert snapshot(there) == live and epochs(there) == [3, 2, 1]
    assert not os.path.exists(moved) and not list(Path().glob("**/.ckptsafe-removed"))
    ckptsafe("-C", there, "verify")


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    "command, copy",
    [
        ("cp -r runs/out copy", "copy"),
        ("cp -a runs copy", "copy/out"),
        ("mkdir copy && cp -r runs/out/. copy", "copy"),
        ("cp -r runs/out 7", "7"),
    ],
)
def test_a_copy_has_the_original_s_history(layout, command, copy):
    protected(*program(layout))
    protected("sh", "-c", command)
    assert [v["files"] for v in log(copy)] == [v["files"] for v in log("runs/out")]
    assert ours(".") == [".ckptsafe"] * 2
    ckptsafe("-C", copy, "verify")


@pytest.mark.parametrize("command", ["cp -r plain copy", "mkdir copy && tar c plain | tar xC copy"])
def test_a_folder_without_history_gets_none_by_being_copied(command):
    run(*program("save('plain/model.pt', 1); save('plain/checkpoint-1/model.pt', 1)"))
    protected("sh", "-c", command)
    assert ours(".") == []


def test_a_copy_into_a_directory_with_a_history_is_a_save_there():
    train("for epoch in 1, 2: save('a/model.pt', epoch)")
    train("for epoch in 5, 6, 7: save('b/model.pt', epoch)")
    assert "keeps its own history" in protected("cp", "-r", "a/.", "b").stderr
    assert epochs("b") == [2, 7, 6, 5]


def test_a_program_that_goes_on_after_a_move_or_a_failed_one_is_protected(filesystem):
    disk = filesystem()
    code = f"""
        save("out/model.pt", 1)
        try: os.rename("out", "{disk}/out")
        except OSError: save("out/model.pt", 2)
        shutil.move("out", "{disk}/out")
        save("{disk}/out/model.pt", 3)
        half_save("{disk}/out/model.pt", 4).close()
    """
    protected(*program(code))
    assert epoch_in(disk / "out/model.pt") == 3 and epochs(disk / "out") == [3, 2, 1]


UPLOAD = """
from huggingface_hub import HfApi
from huggingface_hub.utils import DEFAULT_IGNORE_PATTERNS
for operation in HfApi()._prepare_upload_folder_additions("out", "", ignore_patterns={}):
    print(operation.path_in_repo)
"""


def test_uploads_and_archives_leave_the_history_out_as_the_manual_says(three_epochs):
    offline = {"HF_HUB_OFFLINE": "1"}
    plain = python(UPLOAD.format("DEFAULT_IGNORE_PATTERNS"))
    assert ".ckptsafe/format" in run(*plain, env=offline).stdout
    assert protected(*plain, env=offline).stdout == "model.pt\n"
    assert run(*python(UPLOAD.format(["*.ckptsafe*"])), env=offline).stdout == "model.pt\n"
    for tar in (
        protected("tar", "cvf", "a.tar", "out"),
        run("tar", "--exclude=.ckptsafe*", "-cvf", "a.tar", "out"),
    ):
        assert tar.stdout.split() == ["out/", "out/model.pt"]
    run("git", "init", "-q")
    run("git", "add", "out")
    assert run("git", "ls-files").stdout == "out/model.pt\n"
    run("rsync", "-a", "--filter=:- .gitignore", "out/", "synced")
    assert os.listdir("synced/.ckptsafe") == []
    shutil.rmtree(".git")
