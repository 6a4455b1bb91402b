"""A host is lost with its spool, at each point of the drain, and the job resumes elsewhere."""

import fcntl
import itertools
import os
import shutil
from pathlib import Path

import pytest
from support import CKPTSAFE, ckptsafe, log, messages, protected, run, wait_for
from support.saves import epoch_in, program, wait_until_paused
from support.shard_ranks import saves
from support.spool_hosts import drain_some, markers
from support.spools import Spool, tree

SET = """
def save_set(folder, epoch):
    for name in "model.pt", "optimizer.pt":
        save(f"{folder}/{name}", epoch)
def steps():
    return sorted(name for name in os.listdir("out") if name.startswith("checkpoint-"))
def rotate(keep):
    for name in steps()[: len(steps()) - keep]:
        shutil.rmtree("out/" + name)
"""
NEWEST = "'out/' + steps()[-1]"
# Each has what the job does at the end of an epoch, and the folder that it resumes from.
LAYOUTS = {
    "fixed names": ("save_set('out', epoch)", "'out'"),
    "rotation": ("save_set(f'out/checkpoint-{epoch}', epoch); rotate(1)", NEWEST),
    "deletion first": (
        "os.makedirs('out', exist_ok=True); rotate(0); save_set(f'out/checkpoint-{epoch}', epoch)",
        NEWEST,
    ),
    "renamed files": (
        "[(save(f'out/{name}.tmp', epoch), os.rename(f'out/{name}.tmp', f'out/{name}'))"
        " for name in ('model.pt', 'optimizer.pt')]",
        "'out'",
    ),
    "renamed folders": (
        "save_set(f'out/tmp-checkpoint-{epoch}', epoch);"
        "os.rename(f'out/tmp-checkpoint-{epoch}', f'out/checkpoint-{epoch}'); rotate(1)",
        NEWEST,
    ),
    "pointer": (
        "save_set(f'out/checkpoint-{epoch}', epoch);"
        "print(f'checkpoint-{epoch}', end='', file=open('out/latest', 'w')); rotate(1)",
        "'out/' + open('out/latest').read()",
    ),
    "symlink": (
        "save_set(f'out/checkpoint-{epoch}', epoch);"
        "os.path.islink('out/last') and os.unlink('out/last');"
        "os.symlink(f'checkpoint-{epoch}', 'out/last'); rotate(1)",
        f"'out/last' if os.path.islink('out/last') else {NEWEST}",
    ),
}


def train(spool, layout, epochs, ending="die()"):
    """Two epochs drain as they come, and the rest wait."""
    code = f"""
for epoch in {list(epochs)}:
    {LAYOUTS[layout][0]}
    if epoch == 2:
        subprocess.run([{str(CKPTSAFE)!r}, "keeper", "--spool", {str(spool.dir)!r}], check=True)
{ending}"""
    spool.run(SET + code, status=None)


def resume(layout, spool=None):
    code = f"folder = {LAYOUTS[layout][1]}\n"
    code += "print(load(folder + '/model.pt'), load(folder + '/optimizer.pt'))"
    env = spool.env if spool else {"CKPTSAFE_KEEPER": "off"}
    return protected(*program(SET + code), env=env)


def losses(done):
    return [line for line in messages(done) if "had not drained" in line]


def lose_at_each_point(layout, ending, call):
    resumed = []
    for count in itertools.count():
        os.mkdir(f"cut-{count}")
        os.chdir(f"cut-{count}")
        spool = Spool()
        train(spool, layout, range(1, 5), ending)
        was_cut, waiting = drain_some(spool, count, call), len(markers())
        spool.lose()
        done = resume(layout, (None, spool, Spool("other"))[count % 3])
        model, optimizer = map(int, done.stdout.split())
        assert model == optimizer, (count, done.stderr)
        # The last entry may have landed, with only its marker left.
        assert len(losses(done)) in ([1] if waiting > 1 else [0, waiting]), (count, done.stderr)
        assert not markers() and not list(Path("out").rglob("*staged*"))
        assert not Path(f"out/checkpoint-{model + 1}").exists() or layout in ("pointer", "symlink")
        assert Path("out/checkpoint-4/optimizer.pt").exists() or "checkpoint-4" not in tree()
        resumed.append(model)
        os.chdir("..")
        if not was_cut:
            break
    assert resumed == sorted(resumed) and set(resumed) == {2, 3, 4}, resumed


def test_a_resume_gets_the_last_whole_set_that_had_drained():
    lose_at_each_point("rotation", "die()", "unlinkat")


@pytest.mark.slow
@pytest.mark.parametrize("call", ["unlinkat", "fsync"])
@pytest.mark.parametrize("ending", ["die()", "pass"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_does_so_in_each_layout_and_in_the_middle_of_an_entry(layout, ending, call):
    lose_at_each_point(layout, ending, call)


def test_the_resume_is_told_in_one_line_what_was_lost():
    spool = Spool()
    train(spool, "fixed names", range(1, 4), "pass")
    spool.lose()
    done = resume("fixed names")
    assert done.stdout == "2 2\n"
    assert messages(done) == [
        f"ckptsafe: '{os.path.abspath('out')}': 2 saves (39.1 KiB) had not drained from the spool "
        f"of host '{os.uname().nodename}', and are lost: 'model.pt', 'optimizer.pt'"
    ]
    assert resume("fixed names").stderr == ""
    assert [version["epoch"] for version in log("out") if version["state"] == "complete"] == [2, 1]


def test_it_is_told_though_another_process_has_done_the_recovery():
    spool = Spool()
    train(spool, "rotation", range(1, 6))
    spool.lose()
    listing = protected("ls", "out", env={"CKPTSAFE_KEEPER": "off"})
    assert (listing.stdout, len(losses(listing))) == ("checkpoint-2\n", 1)
    assert [len(losses(resume("rotation"))) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("layout", ["fixed names", "rotation"])
@pytest.mark.parametrize("drained", [0, 1])
def test_a_job_whose_first_checkpoint_is_lost_starts_afresh(layout, drained):
    spool = Spool()
    train(spool, layout, [1])
    drain_some(spool, drained)
    spool.lose()
    done = protected(*program("print(os.listdir('out'))"))
    assert (done.stdout, len(losses(done))) == ("[]\n", 1), done.stderr


def test_commands_that_only_look_give_no_spool_up():
    spool = Spool()
    train(spool, "rotation", range(1, 4))
    spool.lose()
    for command in "log", "status", "verify", "commit":
        assert not losses(ckptsafe("-C", "out", command, status=None))
    spool.come_back()
    done = resume("rotation", spool)
    assert (done.stdout, done.stderr) == ("3 3\n", "")
    found = [(each["epoch"], each["state"]) for each in log("out") if each["kind"] == "save"]
    assert found == [(epoch, "complete") for epoch in (3, 2, 1)]


def test_a_rollback_gives_it_up_and_says_so():
    spool = Spool()
    train(spool, "fixed names", range(1, 4))
    spool.lose()
    assert len(losses(ckptsafe("-C", "out", "rollback", "v1"))) == 1
    spool.come_back()
    spool.drain(status=None)
    assert (epoch_in("out/model.pt"), epoch_in("out/optimizer.pt")) == (1, 1)


def stale(done):
    return [line for line in messages(done) if "the stale spool is not drained" in line]


@pytest.mark.parametrize("ending", ["die()", "pass"])
@pytest.mark.parametrize("layout", ["fixed names", "rotation"])
def test_nothing_of_a_host_that_returns_after_a_resume_lands(layout, ending):
    spool = Spool()
    train(spool, layout, range(1, 5), ending)
    spool.lose()
    assert resume(layout).stdout == "2 2\n"
    files = tree()
    spool.come_back()
    done = resume(layout, Spool(held=False))
    assert (done.stdout, len(stale(done))) == ("2 2\n", 1), done.stderr
    assert (tree(), spool.waiting()) == (files, [])
    kept = sorted(epoch_in(spool.own / "stale" / name) for name in spool.names_in("stale"))
    assert kept == [3, 3, 4, 4]


@pytest.mark.parametrize("name", ["model.pt", "optimizer.pt"])
def test_nor_does_any_land_among_the_newer_files_of_an_unprotected_program(name):
    spool = Spool()
    train(spool, "fixed names", range(1, 4), "pass")
    run(*program(f"save('out/{name}', 9)"))
    done = resume("fixed names", Spool(held=False))
    assert (sorted(done.stdout.split()), len(stale(done))) == (["2", "9"], 1), done.stderr


def test_nor_in_a_directory_that_has_been_removed_and_made_again():
    spool = Spool()
    train(spool, "fixed names", range(1, 4), "pass")
    shutil.rmtree("out")
    os.mkdir("out")
    done = spool.run("print(os.listdir('out'), os.path.exists('out/model.pt'))")
    assert (done.stdout, len(stale(done))) == ("[] False\n", 1), done.stderr
    assert not os.listdir("out") and len(spool.names_in("stale")) == 2


def test_a_version_is_not_cut_at_the_file_that_is_landing():
    spool = Spool()
    spool.run(SET + "save_set('out', 1); save_set('out', 2)")
    assert drain_some(spool, 2, "rename")
    spool.lose()
    assert not log("out")
    spool.come_back()
    spool.drain()
    assert saves() == [("save", ["model.pt", "optimizer.pt"])] * 2


def test_a_save_that_is_killed_before_its_turn_is_cut_short_and_no_loss():
    spool = Spool()
    train(spool, "fixed names", [1, 2], "pass")
    code = "file = open('out/model.pt', 'wb'); file.write(state(3)); pause(); file.close()"
    with spool.start(code) as job:
        wait_until_paused(job)
        lock = os.open(spool.own, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_SH)
        print(file=job.stdin, flush=True)
        wait_for(markers, "its announcement")
        job.kill()
    os.close(lock)
    done = resume("fixed names", spool)
    assert (done.stdout, losses(done), markers()) == ("2 2\n", [], []), done.stderr
