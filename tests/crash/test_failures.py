"""System calls and allocations that fail, once or from then on."""

import errno
import os
import re
import shutil

import pytest
from crash.rig import THOROUGH, scenes
from crash.rig.faults import ERRORS, SAVER, Fault, Starve, faults_for, masked
from crash.rig.layouts import LAYOUTS, number_of, source
from crash.rig.life import Life
from crash.rig.scenes import Stage, sample
from support import messages, protected

SHARES = 6 if THOROUGH else 1  # into which a scene's calls are split, to spread the work
SCENES = [
    ("first_save", "one-file"),
    ("adoption", "one-file"),
    ("save", "big-file"),
    ("save", "three-files"),
    ("save", "step-folder"),
    ("save", "own-temp"),
    ("save", "stdio"),
    ("save", "in-place"),
    ("keeper", "one-file"),
    ("pack", "one-file"),
    ("prune", "one-file"),
    ("rollback", "three-files"),
    ("recovery", "three-files"),
]


def check_after(life, done):
    """Every promise holds, or a line on stderr has said which does not."""
    assert done.returncode in (0, 1), done.stderr
    assert done.returncode == 0 or done.stderr
    if re.search("history (misses|may lack|has no copy)", done.stderr):
        life.check_whole()
        life.command("recover", fault=Fault())
        life.check_whole()
        assert life.live_files() or not life.kept
        return
    if re.search("the save of .* failed", done.stderr) and life.begun in life.kept:
        life.kept.remove(life.begun)  # the program took no notice
        life.resumable.add(life.begun - 1)
    if "history was thinned" in done.stderr:  # to make room for a write that found none
        life.kept &= {life.begun - 1, life.begun}
    life.check()


def course_of(fault, done):
    """All that the operation did and said, but for the name of the error."""
    said = done.stderr.replace(os.strerror(fault.action), "")
    calls = [(call.name, masked(call.path), call.hit or call.result < 0) for call in done.calls]
    return fault.at, done.returncode, done.stdout, masked(said), tuple(calls)


def play_all(stage, faults):
    """Goes on after a failure, so that one soak shows them all."""
    failures, courses = [], set()
    for fault in faults:
        life, done = stage.play(fault)
        if getattr(fault, "action", None) in ERRORS:  # most errors lead the very same way
            if (course := course_of(fault, done)) in courses:
                continue
            courses.add(course)
        try:
            check_after(life, done)
        except AssertionError as error:
            failures.append(f"{fault} {getattr(done, 'hit', '')} {done.stderr}: {str(error)[:300]}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize(("scene", "layout"), SCENES)
def test_no_failing_call_costs_a_good_checkpoint(memory, scene, layout, share):
    stage = Stage(memory, getattr(scenes, scene), LAYOUTS[layout])
    faults = [fault for call in stage.calls("all")[share::SHARES] for fault in faults_for(call)]
    play_all(stage, sample(faults, 40, scene, layout))


@pytest.mark.parametrize(("scene", "layout"), SCENES)
def test_no_failing_allocation_costs_a_good_checkpoint(memory, scene, layout):
    stage = Stage(memory, getattr(scenes, scene), LAYOUTS[layout])
    count = int(re.findall(r"allocations: (\d+)", stage.play(Starve(0))[1].stderr)[-1])
    faults = [Starve(at + 1, for_good) for at in range(count) for for_good in (False, True)]
    play_all(stage, sample(faults, 20, scene, layout))


@pytest.mark.parametrize(("scene", "layout"), SCENES)
def test_a_failed_fsync_is_reported_and_never_retried(memory, scene, layout):
    stage = Stage(memory, getattr(scenes, scene), LAYOUTS[layout])
    for call in sample(stage.calls("fsync,fdatasync"), 12, scene, layout):
        life, done = stage.play(Fault(errno.EIO, call.count, "fsync,fdatasync"))
        at = done.calls.index(done.hit)
        later = [c for c in done.calls[at + 1 :] if c.path == done.hit.path]
        writes_and_syncs = [c.name for c in later if "write" in c.name or c.count]
        assert os.path.isdir(done.hit.path) or "sync" not in "".join(writes_and_syncs[:1])
        # The keeper has no stderr, and the ledger's second copy is made again by the next command.
        is_for_mirror = any("/mirror" in c.path for c in done.calls[at - 12 : at + 1])
        assert done.stderr or scene == "keeper" or is_for_mirror
        check_after(life, done)


def test_a_log_with_a_stale_handle_is_not_taken_for_gone(memory):
    stage = Stage(memory, scenes.recovery, LAYOUTS["three-files"])
    calls = [call for call in stage.calls("openat") if re.search(r"/logs/\w", call.path)]
    for call in calls:
        life, done = stage.play(Fault(errno.ESTALE, call.count, "openat"))
        assert done.returncode == 0, done.stderr
        life.check_resume()
        life.check()
    assert calls


@pytest.mark.parametrize("among", ["openat", "newfstatat"])
def test_a_keeper_that_cannot_reach_a_dead_writers_log_still_ends(memory, among):
    stage = Stage(memory, scenes.keeper, LAYOUTS["one-file"])
    calls = [call for call in stage.calls(among) if "/.ckptsafe/logs" in call.path][:6]
    play_all(stage, [Fault(errno.ESTALE, f"{call.count}+", among) for call in calls])
    assert calls


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EDQUOT])
@pytest.mark.parametrize("layout", ["one-file", "big-file", "own-temp"])
def test_one_want_of_room_at_write_fsync_or_close_costs_nothing(memory, layout, error):
    """The disk has room, so nothing is pruned, and the program never hears of it."""
    among = "write,pwrite64,fsync,fdatasync,close"
    stage = Stage(memory, scenes.save, LAYOUTS[layout])
    calls = [call for call in stage.calls(among) if re.search(r"-staged-|\.tmp$", call.path)]
    assert {"close", "fsync"} <= {call.name.replace("data", "") for call in calls}
    for call in calls:
        life, done = stage.play(Fault(error, call.count, among))
        assert (done.returncode, done.stderr) == (0, "") and life.kept == {1, 2, 3, 4}
        life.check()


def test_an_error_that_the_program_swallows_reaches_stderr(memory):
    stage = Stage(memory, scenes.save, LAYOUTS["stdio"])
    writes = [call for call in stage.calls("write") if "/.ckptsafe/" not in call.path]
    for call in writes:
        life, done = stage.play(Fault(errno.EIO, call.count, "write"))
        assert done.returncode == 0 and "model.pt" in messages(done)[0]
        assert number_of(life.folder / "model.pt") == 3
    assert writes


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
@pytest.mark.parametrize("way", ["write", "stream"])
def test_a_full_disk_gets_back_the_room_that_the_failed_save_took(filesystem, kind, way):
    disk = filesystem(kind, 8)
    life = Life(disk / "out", LAYOUTS["one-file"], saves=1)
    with open(disk / "filler", "wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - 200_000)
    free = shutil.disk_usage(disk).free
    steps = (way, source("model.pt", 2), life.folder / "model.pt")
    assert messages(protected(SAVER, *steps, env=life.env, status=None))
    assert shutil.disk_usage(disk).free >= free - 16384  # less a log
    life.check()
