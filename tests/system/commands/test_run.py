"""The everyday commands, on a small history."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from support import CKPTSAFE, ROOT, ckptsafe, log, protected, report, run, snapshot, start
from support.saves import epoch_in, program, wait_until_paused

COMMANDS = """run log show status rollback restore mount unmount inspect diff commit tag recover
    verify pack prune push pull doctor env explain""".split()


def test_version_is_the_project_s():
    assert ckptsafe("--version").stdout.split()[-1] == (ROOT / "VERSION").read_text().strip()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_has_help(command):
    assert re.search(rf"^\s+{command}\b", ckptsafe("--help").stdout, re.MULTILINE)
    assert re.search(rf"usage: ckptsafe .*{command}", ckptsafe(command, "--help").stdout)


@pytest.mark.parametrize(
    "call", ["show v1", "status", "verify", "pack", "recover", "rollback v1", "restore v1 --to x"]
)
def test_every_report_comes_as_json(three_epochs, call):
    assert isinstance(report("out", *call.split()), dict | list)


@pytest.mark.parametrize(
    "ref, epoch", [("v2", 2), ("2", 2), ("epoch=1", 1), ("latest", 3), ("latest~2", 1), ("good", 2)]
)
def test_each_kind_of_ref_finds_its_version(three_epochs, ref, epoch):
    ckptsafe("-C", "out", "tag", "good", "v2")
    assert report("out", "show", ref)["epoch"] == epoch
    assert [version["tags"] for version in log("out")] == [[], ["good"], []]


def test_of_several_versions_with_one_epoch_the_newest_is_meant_and_named(three_epochs):
    protected(*program("save('out/model.pt', 2); save('out/model.pt', 5)"))
    done = ckptsafe("-C", "out", "rollback", "epoch=2")
    assert "v4" in done.stdout + done.stderr


def test_a_dry_run_changes_nothing(three_epochs):
    files, versions = snapshot("out"), log("out")
    assert "model.pt" in ckptsafe("-C", "out", "rollback", "epoch=1", "--dry-run").stdout
    assert (snapshot("out"), log("out")) == (files, versions)


def test_rollback_leaves_other_files_alone(three_epochs):
    Path("out/train.log").write_text("notes")
    ckptsafe("-C", "out", "rollback", "epoch=1")
    assert Path("out/train.log").read_text() == "notes"


def test_restore_copies_only_the_named_paths_and_the_copies_are_independent():
    protected(*program("save('out/model.pt', 1); save('out/optimizer.pt', 1)"))
    ckptsafe("-C", "out", "restore", "latest", "--to", "copy", "optimizer.pt")
    assert os.listdir("copy") == ["optimizer.pt"]
    Path("copy/optimizer.pt").write_text("scribble")
    ckptsafe("-C", "out", "verify")
    assert epoch_in("out/optimizer.pt") == 1


def test_commit_takes_in_unprotected_files_under_a_given_epoch():
    run(*program("save('out/model.pt', 1)"))
    ckptsafe("-C", "out", "commit", "--epoch", "40")
    assert [version["epoch"] for version in log("out")] == [40]


def test_packed_history_survives_an_unprotected_overwrite(three_epochs):
    ckptsafe("-C", "out", "pack")
    Path("out/model.pt").write_text("scribble")
    ckptsafe("-C", "out", "rollback", "epoch=3")
    assert epoch_in("out/model.pt") == 3


def test_reading_commands_never_change_live_files():
    code = """
        for epoch in range(1, 5):
            save("out/model.pt", epoch), save("out/optimizer.pt", epoch)
        save("out/model.pt", 5), die()
    """
    protected(*program(code), status=-signal.SIGKILL)
    for call in ("log", "status", "show latest", "verify"):
        ckptsafe("-C", "out", *call.split(), status=None)
    assert (epoch_in("out/model.pt"), epoch_in("out/optimizer.pt")) == (5, 4)


def test_run_passes_on_arguments_input_output_and_status():
    code = "save('model.pt', 1); print(sys.argv[1:], input()); sys.exit(7)"
    done = ckptsafe("run", "--", *program(code, "-C", "a b"), input="typed\n", status=7)
    assert done.stdout == "['-C', 'a b'] typed\n"
    assert log()[0]["epoch"] == 1


def test_run_reports_a_death_by_signal_as_a_shell_would():
    done = run("sh", "-c", '"$@"; echo $?', "sh", CKPTSAFE, "run", "--", *program("die()"))
    assert done.stdout == "137\n"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGUSR1", "SIGHUP"])
def test_run_passes_on_signals_so_that_a_handler_can_save(name):
    code = f"signal.signal(signal.{name}, lambda *_: (save('model.pt', 9), sys.exit(3))); pause()"
    with start(CKPTSAFE, "run", "--", *program(code)) as wrapper:
        wait_until_paused(wrapper)
        wrapper.send_signal(signal.Signals[name])
        assert wrapper.wait(timeout=60) == 3
    assert log()[0]["epoch"] == 9


def test_run_names_a_command_that_does_not_exist():
    assert "no-such-program" in ckptsafe("run", "--", "no-such-program", status=127).stderr


def test_run_keeps_other_preloads():
    done = ckptsafe("run", "--", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
    assert "libm.so.6" in done.stdout and "libckptsafe.so" in done.stdout


def test_run_says_when_it_protected_nothing():
    assert re.search(r"no checkpoint|nothing", ckptsafe("run", "--", "true").stderr)


def test_a_rank_that_leaves_the_saving_to_rank_0_is_not_called_unprotected():
    assert ckptsafe("run", "--", "true", env={"SLURM_PROCID": 3}).stderr == ""


def test_run_with_dir_protects_only_that_directory():
    ckptsafe("run", "--dir", "a", "--", *program("save('a/model.pt', 1); save('b/model.pt', 1)"))
    assert log("a")[0]["epoch"] == 1
    assert os.listdir("b") == ["model.pt"]


def test_an_ordinary_user_can_do_the_main_job(user):
    shim = user.copy_programs()
    code = "for epoch in 1, 2, 3: save('out/model.pt', epoch)"
    user.run(*program(code, interpreter="python3"), env={"LD_PRELOAD": shim})
    user.run("ckptsafe", "-C", "out", "rollback", "epoch=2")
    assert json.loads(user.run("ckptsafe", "log", "--json").stdout)[0]["epoch"] == 2
    assert epoch_in(user.home / "out/model.pt") == 2
