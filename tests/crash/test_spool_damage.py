"""A spool, or its directory, that is damaged, full or taken away while entries wait."""

import os
import shutil
import signal

import pytest
from crash.rig.faults import SAVER, Fault
from crash.rig.layouts import content, number_of
from crash.rig.spooled import SpooledLife, SpooledStage
from support import end_strays, protected, run, wait_for
from support.big_saves import fill_up


def waiting(folder, spool, layout="step-folder"):
    """Saves 1 and 2 are real. Saves 3 and 4 wait, and would rotate those away."""
    life = SpooledLife(folder / "out", spool / "spool", layout)
    life.save(2)
    return life


def spooled_file(life, name, number):
    files = life.spool.own.glob(f"files/*{name}*")
    return next(path for path in files if path.read_bytes() == content(name, number))


def check_only_three_lands(life):
    said = life.command("drain", fault=Fault()).stderr
    assert "damaged" in said and life.check_order() == 3
    assert (life.folder / "checkpoint-2/optimizer.pt").exists()
    life.kept, life.resumable = {1, 2, 3}, {3}
    life.check(stale=True)


def change_a_byte(path):
    with path.open("r+b") as file:
        file.seek(1000)
        file.write(b"?")


def cut_short(path):
    os.truncate(path, 9)


@pytest.mark.parametrize(
    ("layout", "harm"),
    [("step-folder", change_a_byte), ("step-folder", os.unlink), ("temp-folder", cut_short)],
)
def test_a_damaged_file_never_lands_and_nor_does_the_rotation_behind_it(memory, layout, harm):
    life = waiting(memory, memory, layout)
    harm(spooled_file(life, "optimizer.pt", 4))
    check_only_three_lands(life)


def test_a_damaged_temp_file_is_not_renamed_over_a_good_one(memory):
    life = waiting(memory, memory, "own-temp")
    change_a_byte(spooled_file(life, "model.pt", 4))
    assert "damaged" in life.command("drain", fault=Fault()).stderr
    assert number_of(life.folder / "model.pt") == 3


def test_nothing_lands_behind_a_record_that_is_missing_from_the_queue(memory):
    life = waiting(memory, memory)
    lines = (life.spool.own / "queue").read_bytes().splitlines(keepends=True)
    lines = [bytes(len(line)) + b"\n" if b"4/optimizer.pt" in line else line for line in lines]
    (life.spool.own / "queue").write_bytes(b"".join(lines))
    check_only_three_lands(life)


def test_entries_whose_owner_has_no_file_are_set_aside_and_hold_nothing_up(memory):
    life = waiting(memory, memory)
    shutil.rmtree(life.spool.own / "owners")
    assert "damaged" in life.command("drain", fault=Fault()).stderr
    life.kept, life.resumable = {1, 2}, {2}
    life.check(stale=True)


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_a_spool_without_a_free_block_still_drains(memory, filesystem, kind):
    disk = filesystem(kind, 16, "full")
    life = waiting(memory, disk)
    fill_up(disk)
    life.drain()
    assert life.check_order() == 4
    life.check()


@pytest.mark.parametrize("how", [shutil.rmtree, lambda path: path.rename(path.with_name("moved"))])
def test_a_directory_that_has_gone_is_not_made_again_and_its_saves_are_kept(memory, how):
    life = waiting(memory, memory, "three-files")
    how(life.folder)
    life.drain()
    assert not life.folder.exists() and life.spool.waiting() == []
    kept = {path.read_bytes() for path in life.spool.own.glob("stale/*")}
    assert kept == {content(name, number) for name in life.layout.names for number in (3, 4)}


def test_saves_wait_for_a_filesystem_that_is_not_mounted(memory):
    """The bare mount point is on a filesystem of the same kind."""
    point, away = memory / "point", memory / "away"
    for folder in point, away:
        folder.mkdir()
    run("mount", "-t", "tmpfs", "test", point)
    life = waiting(point, memory, "own-temp")
    run("mount", "--move", point, away)
    life.drain()
    assert list(point.iterdir()) == [] and life.spool.names_in("stale") == []
    run("mount", "--move", away, point)
    life.check()


def test_a_directory_that_keeps_failing_holds_up_no_other_and_loses_nothing(memory, filesystem):
    disk = filesystem("tmpfs", 16, "failing")
    life = waiting(disk, memory, "one-file")
    run("mount", "-o", "remount,ro", disk)
    other = memory / "other/model.pt"
    steps = life.layout.steps(other.parent, 7)
    protected(SAVER, "mkdir", other.parent, *steps, env=life.env)
    done = life.command("drain", fault=Fault())
    assert done.returncode == 1 and "Read-only" in done.stderr
    wait_for(other.exists, "the other directory's save")
    assert number_of(other) == 7
    end_strays()
    run("mount", "-o", "remount,rw", disk)
    life.check()


@pytest.mark.parametrize("with_spool", [True, False])
def test_a_reader_that_comes_just_after_a_kill_never_gets_the_placeholder(memory, with_spool):
    stage = SpooledStage(memory, "unseen-rename", "job")
    rename = next(call for call in stage.calls() if call.name == "rename")
    life, done = stage.play(Fault("kill", rename.count + 1))
    path = life.folder / "model.safetensors"
    assert done.returncode == 128 + signal.SIGKILL and life.placeholders() == [path]
    env = life.env if with_spool else {"CKPTSAFE_KEEPER": "off"}
    assert protected("cat", path, env=env, text=False).stdout == content(path.name, 2)
    life.check()
