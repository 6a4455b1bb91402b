"""A deletion that is killed, or loses power, takes nothing but what it would have taken."""

import contextlib
import os
import random

import pytest
from crash.rig import SEED, TALLY, deletions
from crash.rig.deletions import SCENES, Deletion
from crash.rig.durability import broken_rules, existing_paths
from crash.rig.faults import SAVER, Fault
from crash.rig.layouts import source
from crash.rig.scenes import sample
from support import protected, run


def rehearse(deletion):
    """Returns the calls that change something, what there was, and what must stay."""
    deletion.prepare()
    before, extras = deletion.what_is_left(), deletion.runs.extras()
    deletion.prepare()
    done = deletion.play(Fault())
    assert done.returncode == 0, done.stderr
    after = deletion.what_is_left()
    assert after <= before and (after < before or extras) and not deletion.runs.extras()
    return [call for call in done.calls if call.count], before, after


def check(deletion, before, after):
    assert after <= deletion.what_is_left() <= before
    runs = deletion.runs
    if deletion.scene is not deletions.room:  # which is asked again only while room is short
        runs.command(*deletion.args, fault=Fault())
        assert runs.contents() == after and not runs.extras()
    for folder in runs.root.glob("[!.]*"):
        protected(SAVER, "write", source("model.pt", 99), folder / "model.pt", env=runs.env)
        assert runs.report(folder, "log")[0]["step"] == 99
    runs.contents()


@pytest.mark.parametrize("scene", SCENES)
def test_a_kill_at_any_call_of_a_deletion_loses_nothing_else(filesystem, scene):
    deletion = Deletion(filesystem("tmpfs", 32), scene)
    calls, before, after = rehearse(deletion)
    for call in sample(calls, 25, scene.__name__):
        deletion.prepare()
        deletion.play(Fault("kill", call.count))
        check(deletion, before, after)


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_neither_does_a_power_cut(disk, kind, scene):
    disk, chance = disk(kind), random.Random(f"{SEED} {kind} {scene.__name__}")
    disk.commit_journal()  # while there is room for its file
    deletion = Deletion(disk.point, scene)
    calls, before, after = rehearse(deletion)
    for at in sample(range(1, len(calls) + 2), 4, kind, scene.__name__):
        deletion.prepare()
        deletion.play(Fault("kill", at))
        with contextlib.suppress(OSError):
            if chance.random() < 0.5:
                disk.commit_journal()
        disk.cut()
        disk.reboot()
        check(deletion, before, after)
        TALLY[f"power cuts on {kind}"] += 1


@pytest.mark.parametrize("scene", [deletions.optimizer_tensors, deletions.optimizer_files])
def test_the_weights_and_their_record_are_durable_before_the_original_goes(memory, scene):
    deletion = Deletion(memory, scene)
    deletion.prepare()
    folder = deletion.args[1]
    existing = existing_paths(folder)
    calls = deletion.play(Fault(among="fsync,fdatasync")).calls
    assert broken_rules(folder, existing, calls) == []
    synced = [call.path for call in calls if call.count]
    assert any("/ledger/" in path for path in synced[synced.index(f"{folder}/.ckptsafe/format") :])


def test_bundling_the_ledger_for_want_of_inodes_loses_nothing(memory):
    """Under a kill at every call, and by the order of its fsyncs under any power cut."""

    def short_of_inodes(runs):
        run("mount", "-o", "remount,nr_inodes=9999", memory)
        life = runs.life("tagged", "one-file")
        life.pack()
        for number in range(9):
            life.command("tag", f"tag-{number}", "v1")
        inodes = os.statvfs(memory)
        run("mount", "-o", f"remount,nr_inodes={inodes.f_files - inodes.f_ffree + 6}", memory)
        return "-C", life.folder, "room", "--expected", "1"

    deletion = Deletion(memory, short_of_inodes)
    deletion.prepare()
    folder, before = deletion.args[1], deletion.what_is_left()
    existing = existing_paths(folder)
    calls = deletion.play(Fault()).calls
    assert len(os.listdir(folder / ".ckptsafe/ledger")) == 1
    assert broken_rules(folder, existing, calls) == []
    for call in sample([call for call in calls if call.count], 25, "inodes"):
        deletion.prepare()
        deletion.play(Fault("kill", call.count))
        assert deletion.what_is_left() == before
        assert len(deletion.runs.report(folder, "log")[-1]["tags"]) == 9
