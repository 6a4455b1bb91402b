"""The commands in a directory whose saves wait in a spool."""

import json
import os
import re
import socket

import pytest
from support import CKPTSAFE, ckptsafe, log, report, run, strays, wait_for
from support.blocked_saves import block, unblock
from support.saves import epoch_in, program, wait_until_paused
from support.spools import Spool, tree

STEP = "out/checkpoint-2/model.pt"
ROTATION = f"save('{STEP}', 2); shutil.rmtree('out/checkpoint-1')"


@pytest.fixture
def spool():
    """With epoch 1 drained."""
    spool = Spool()
    spool.run("save('out/checkpoint-1/model.pt', 1)")
    spool.drain()
    wait_for(lambda: not strays(), "the drainer to end")
    return spool


def spools_in(status):
    return [{key: each[key] for key in ("host", "files", "drainer")} for each in status["spools"]]


def test_status_shows_what_waits_and_does_not_wait(spool):
    spool.run(ROTATION)
    size = next((spool.own / "files").iterdir()).stat().st_size
    (shown,) = report("out", "status", env={"CKPTSAFE_KEEPER": "off"})["spools"]
    assert shown.pop("age_seconds") >= 0
    assert shown == {
        **{"host": None, "spool": str(spool.dir), "changes": 3, "files": 1, "bytes": size},
        **{"error": None, "error_path": None, "drainer": False, "stale": []},
    }
    assert re.search(
        r"spool .*: 1 file \(19.6 KiB\) and 2 other changes to drain, the oldest from \d+s ago; no",
        spool.command("-C", "out", "status").stdout,
    )
    assert spool.waiting() == ["model.pt"]


def test_status_starts_a_drainer(spool):
    spool.run(ROTATION)
    ckptsafe("-C", "out", "status")
    wait_for(lambda: tree() == ["checkpoint-2", "checkpoint-2/model.pt"], "the drain")


def test_status_shows_a_spool_that_is_out_of_reach_by_its_announcements(spool):
    spool.run(ROTATION)
    spool.lose()
    host = socket.gethostname()
    assert spools_in(report("out", "status")) == [{"host": host, "files": 1, "drainer": None}]
    assert f"{spool.dir} on {host}: 1 file" in ckptsafe("-C", "out", "status").stdout


def test_status_of_a_store_without_a_spool_says_nothing_of_one():
    Spool().run("save('out/model.pt', 1)", env={"CKPTSAFE_SPOOL": ""})
    assert report("out", "status")["spools"] == []
    assert not re.search("^spool", ckptsafe("-C", "out", "status").stdout, re.MULTILINE)


def test_a_directory_that_has_no_store_until_its_saves_drain():
    spool = Spool()
    spool.run("save('out.tmp/model.pt', 1); os.rename('out.tmp', 'out')")
    assert not os.path.exists("out")
    status = report("out", "status", env=spool.env)
    assert spools_in(status) == [{"host": None, "files": 1, "drainer": False}]
    assert [version["epoch"] for version in report("out", "log", env=spool.env)] == [1]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("commit", 0),
        ("rollback v1", 1),
        ("restore v1 --to copy", 0),
        ("fork v1 fork", 0),
        ("forget --force", 1),
        ("push remote", 0),
        ("pull nowhere", 1),
    ],
)
def test_a_command_that_changes_or_publishes_files_drains_a_live_job(spool, command, status):
    with spool.start(f"save('{STEP}', 2); pause()") as writer:
        wait_until_paused(writer)
        ckptsafe("-C", "out", *command.split(), env={"CKPTSAFE_KEEPER": "off"}, status=status)
        assert (epoch_in(STEP), spool.waiting()) == (2, [])


def test_a_reader_waits_only_for_a_job_that_has_ended(spool):
    with spool.start(f"save('{STEP}', 2); pause()") as writer:
        wait_until_paused(writer)
        assert len(report("out", "log", env=spool.env)) == 1
        writer.communicate("\n")
    spool.command("ls")
    assert spool.waiting() == ["model.pt"]
    assert [version["epoch"] for version in log("out")] == [2, 1]


def test_restore_does_not_overtake_a_save_to_its_target(spool):
    spool.run("save('copy/checkpoint-1/model.pt', 5)")
    spool.command("-C", "out", "restore", "v1", "--to", "copy", status=1)
    assert epoch_in("copy/checkpoint-1/model.pt") == 5


@pytest.mark.parametrize("how", ["setting", "flag", "history"])
def test_drain_with_a_directory_leaves_the_other_directories_trouble_alone(spool, how):
    spool.run("save('other/checkpoint-1/model.pt', 5)")
    block("other/checkpoint-1/model.pt")
    spool.run(ROTATION)
    flags = ["--spool", "spool"] if how == "flag" else []
    done = report("out", "drain", *flags, env=spool.env if how == "setting" else None)
    assert done == {
        **{"directory": os.path.abspath("out"), "spools": [str(spool.dir)]},
        **{"files": 1, "bytes": os.path.getsize(STEP), "set_aside": []},
    }


def test_env_sets_a_spool_for_a_job_script_that_ends_with_a_drain():
    script = """eval "$("$0" env --spool "my 'spool" --spool-max 1G --keeper off)"
        mkdir job; cd job; "$@"; "$0" drain"""
    done = run("sh", "-ec", script, CKPTSAFE, *program("save('out/model.pt', 1)"))
    assert (done.stdout, epoch_in("job/out/model.pt")) == ("drained 1 file, 19.6 KiB\n", 1)
    assert Spool("my 'spool").own.is_dir()


def test_drain_needs_no_history_if_it_is_told_the_spool(spool):
    spool.run("save('a/model.pt', 1); save('b/model.pt', 2)")
    assert ckptsafe("drain", "--spool", "spool").stdout == "drained 2 files, 39.1 KiB\n"
    assert spool.drain().stdout == "nothing is left to drain on this host\n"
    assert "No such file" in ckptsafe("drain", "--spool", "spol", status=1).stderr


def test_a_save_that_cannot_drain_stays_until_the_cause_is_mended(spool):
    spool.run(ROTATION)
    block(STEP)
    assert "--set-aside" in spool.drain(status=1).stderr
    (shown,) = report("out", "status", env=spool.env)["spools"]
    assert (shown["error"], shown["error_path"]) == ("Not a directory", os.path.abspath(STEP))
    assert "cannot drain" in spool.command("-C", "out", "log").stderr
    spool.command("-C", "out", "commit", status=1)
    unblock(STEP)
    spool.drain()
    assert tree() == ["checkpoint-2", "checkpoint-2/model.pt"]


def test_setting_a_save_aside_keeps_it_and_the_checkpoint_that_it_was_to_succeed(spool):
    with spool.start(f"{ROTATION}; pause()") as writer:
        wait_until_paused(writer)
        block(STEP)
        assert "is still saving" in spool.command("drain", "--set-aside", status=1).stderr
        writer.communicate("\n")
    (file,) = json.loads(spool.command("drain", "--set-aside", "--json").stdout)["set_aside"]
    assert (epoch_in(file), epoch_in("out/checkpoint-1/model.pt"), spool.waiting()) == (2, 1, [])
    assert report("out", "status", env=spool.env)["spools"][0]["stale"] == [file]


def test_a_drainer_that_is_given_a_relative_path_finds_the_files():
    spool = Spool()
    spool.run("save('out/model.pt', 1)")
    spool.command("keeper", "--spool", spool.dir.name)
    assert (epoch_in("out/model.pt"), spool.names_in("stale")) == (1, [])
