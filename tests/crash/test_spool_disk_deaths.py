"""A spool whose disk fails, or which is deleted, under a job that goes on."""

import contextlib
import functools
import os
import random
import re
import shutil
import sys

import pytest
from crash.rig import SEED, THOROUGH
from crash.rig.faults import SAVER, Fault, Meanwhile
from crash.rig.layouts import number_of, source
from crash.rig.scenes import choose
from crash.rig.spooled import SpooledLife, try_all
from support import CKPTSAFE, OFFLINE, ROOT, SHIM, ckptsafe, log, start

LAYOUTS = ("three-files", "step-folder", "own-temp", "unseen-rename", "temp-folder", "stdio")
DEATHS = {"xfs cut": "xfs", "ext4 cut": "ext4", "read-only": "ext4", "deleted": "ext4"}
EACH = int(os.environ.get("CRASH_SPOOL_DEATHS", 100 if THOROUGH else 1))
LOSES_ITS_BYTES = r"saver: (write|unseen) .*: (Input/output error|Read-only file system)"
LOSES_ITS_NAME = r"saver: (unseen .*|rename .*/(model.pt|latest)): No such file"


class Death:
    def __init__(self, disk, folder, how):
        self.disk, self.folder, self.how = disk(DEATHS[how]), folder / "out", how
        self.spool = self.disk.point / "spool"

    def life(self, layout):
        return SpooledLife(self.folder, self.spool, layout, sync="close")

    def strike(self):
        if self.how == "deleted":
            shutil.rmtree(self.spool, ignore_errors=True)
        elif self.how == "read-only":
            self.disk.turn_read_only()
        else:
            self.disk.cut()

    @contextlib.contextmanager
    def between(self, life, before, after, *prefix):
        """A job that it strikes between two lists of steps, and that then waits again."""
        steps = *before, "say", "now", "wait", "-", *after, "say", "now", "wait", "-"
        env = life.env | ({} if prefix else {"LD_PRELOAD": SHIM})
        with start(*prefix, SAVER, *steps, env=env) as job:
            assert "now\n" in job.stdout
            self.strike()
            print(file=job.stdin, flush=True)
            assert "now\n" in job.stdout, job.stderr.read()
            yield job


@pytest.fixture
def death(disk, memory):
    return functools.partial(Death, disk, memory)


def check_death(death, case):
    layout, call = case
    ending = random.Random(f"{SEED} {layout} {call.count}").choice(("stays", "returns", "is new"))
    try:
        life = death.life(layout)
        done = life.save(
            3, Meanwhile(at=call.count, among="all", event=death.strike), trusted=False
        )
        print(layout, call, ending, done.returncode, done.stdout, done.stderr)
        if done.returncode:
            assert re.search(f"{LOSES_ITS_BYTES}|{LOSES_ITS_NAME}", done.stderr), done.stderr
            assert re.search("spool in .* has (failed|been deleted)", done.stderr), done.stderr
        if ending != "stays":
            death.disk.remount()
        if ending == "is new" and death.how != "deleted":
            shutil.rmtree(death.spool, ignore_errors=True)
        life.check_after_loss(done, by_resuming=call.count % 2)
    finally:
        death.disk.renew()


@pytest.mark.parametrize("how", DEATHS)
def test_at_any_call_only_a_save_whose_bytes_die_with_the_spool_fails(death, how):
    death, cases = death(how), []
    for layout in LAYOUTS:
        calls = [
            call for call in death.life(layout).save(3, Fault(among="all")).calls if call.count
        ]
        cases += [(layout, call) for call in choose(calls, EACH, how, layout)]
    try_all(cases, functools.partial(check_death, death))


@pytest.mark.parametrize("how", DEATHS)
def test_history_goes_on_while_the_job_does_and_the_loss_is_told(death, how):
    death = death(how)
    life = death.life("three-files")
    with death.between(life, life.save_steps(1), life.save_steps(3)) as job:
        if how == "deleted":
            life.drain()
        told = life.command("log").stderr + life.command("status").stdout
        assert life.version_of(5, life.log()) and not life.version_of(3, life.log())
        assert "3 saves (" in told and "are lost" in told
        assert ("saves go direct" in job.communicate("\n")[1]) == (how != "deleted")
    life.acknowledge("4 5 6")
    death.disk.reboot()
    life.check(stale=how != "deleted")


@pytest.mark.parametrize("how", DEATHS)
def test_a_lost_removal_is_made_again_only_where_it_is_in_the_way(death, how):
    death = death(how)
    life = death.life("temp-folder")
    first, second, latest = (
        life.folder / name for name in ("checkpoint-1", "checkpoint-2", "latest")
    )
    before = ["write", source("optimizer.pt", 9), life.folder / "other.pt"]
    for path in *first.iterdir(), *second.iterdir(), second, latest:
        before += ["remove", path]
    after = "mkdir", life.folder, "remove", first, "symlink", "other.pt", latest
    with death.between(life, before, after):
        assert not first.exists() and os.readlink(latest) == "other.pt"
        assert [number_of(path) for path in second.iterdir()] == [2, 2]


def test_a_rotation_that_goes_direct_behind_a_lost_save_is_undone(death):
    death = death("xfs cut")
    life = death.life("step-folder")
    steps = life.save_steps(1)
    rotation = [step for path in life.layout.paths(2) for step in ("remove", life.folder / path)]
    rotation += ["remove", life.folder / "checkpoint-2"]
    with death.between(life, steps[: steps.index("say")], rotation) as job:
        assert not (life.folder / "checkpoint-2").exists()
        job.kill()
    life.resumable = {2}
    life.check_files(by_resuming=True)


def test_a_temp_folder_whose_files_are_lost_is_renamed_but_never_resumed_from(death):
    death = death("xfs cut")
    life = death.life("temp-folder")
    steps = life.save_steps(1)
    at = steps.index("rename")
    with death.between(life, steps[:at], steps[at:]) as job:
        job.communicate("\n")
    life.resumable = {2}
    life.check_files(by_resuming=True)
    assert os.readlink(life.folder / "latest") == "checkpoint-2"


@pytest.mark.parametrize("how", ["xfs cut", "ext4 cut", "read-only"])
def test_a_resume_beside_a_failed_spool_gets_the_last_set_that_had_drained_whole(death, how):
    death = death(how)
    life = death.life("three-files")
    life.save(1, trusted=False)
    life.drain(Fault("kill", 2, "rename,renameat,renameat2"))
    assert [number_of(life.folder / name) for name in life.layout.names] == [3, 2, 2]
    death.strike()
    assert "spool" in life.command("status", fault=Fault()).stdout
    life.resumable = {2}
    life.check_files(by_resuming=True)


@pytest.mark.parametrize("how", DEATHS)
@pytest.mark.parametrize(("later_saves", "status"), [(0, 1), (1, 0)])
def test_run_fails_only_if_the_last_save_is_lost(death, how, later_saves, status):
    death = death(how)
    life = death.life("three-files")
    steps = life.save_steps(1), life.save_steps(later_saves)
    with death.between(life, *steps, CKPTSAFE, "run", "--") as job:
        said = job.communicate("\n")[1]
    assert job.returncode == status and ("cannot drain" in said) == bool(status), said
    life.resumable = {4 if later_saves else 2}
    life.check_files(by_resuming=True)


WRITE_IN_HALVES = """
data = open(sys.argv[1], "rb").read()
with open(sys.argv[2], "wb", buffering=0) as file:
    file.write(data[:9000])
    if sys.argv[3] == "out of order":
        os.pwrite(file.fileno(), data[:8], 0)
    if sys.argv[3] == "synced":
        file.write(data[9000:])
    print(flush=True)
    input()
    os.fsync(file.fileno()) if sys.argv[3] == "synced" else file.write(data[9000:])
"""


@pytest.mark.parametrize(("way", "number"), [("in order", 3), ("synced", 3), ("out of order", 2)])
def test_a_save_moves_off_a_read_only_disk_only_if_its_hash_proves_it_sound(death, way, number):
    death = death("read-only")
    life = death.life("one-file")
    path = life.folder / "model.pt"
    with life.spool.start(WRITE_IN_HALVES, source(path.name, 3), path, way) as job:
        assert job.stdout.readline() == "\n"
        death.strike()
        said = job.communicate("\n")[1]
    assert number_of(path) == number and bool(job.returncode) == (number == 2), said


TRAINER_WAITS_AT_4 = """
import kit, runpy
trained = kit.trained
kit.trained = lambda step, arrays: trained(step, arrays) or (step == 4 and input())
runpy.run_module("with_trainer")
"""


@pytest.mark.slow
@pytest.mark.parametrize("how", DEATHS)
def test_a_real_trainer_goes_on_saving_and_rotating(death, how):
    death = death(how)
    env = {"LD_PRELOAD": SHIM, "CKPTSAFE_SPOOL": death.spool, "CKPTSAFE_KEEPER": "off"}
    env |= {"PYTHONPATH": ROOT / "tests/frameworks/workloads", "HF_HUB_OFFLINE": 1}
    argv = *OFFLINE, sys.executable, "-c", TRAINER_WAITS_AT_4, 6
    with start(*argv, env=env, cwd=death.folder.parent) as job:
        assert any(line.startswith("trained 4") for line in job.stdout)
        death.strike()
        said = job.communicate("\n")[1]
    assert job.returncode == 0, said
    ckptsafe("-C", death.folder, "recover")
    assert [version["step"] for version in log(death.folder)][:3] == [6, 5, 4]
    assert sorted(path.name for path in death.folder.glob("c*")) == ["checkpoint-5", "checkpoint-6"]
