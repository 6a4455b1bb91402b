"""What holds for all commands: help, JSON, wrong calls and an ordinary user."""

import json
import re
import signal

import pytest
from support import ROOT, ckptsafe, protected, report
from support.refusals import WRONG_CALL, refused
from support.saves import epoch_in, program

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


def test_an_ordinary_user_can_do_the_main_job(user):
    shim = user.copy_programs()
    code = "for epoch in 1, 2, 3: save('out/model.pt', epoch)"
    user.run(*program(code, interpreter="python3"), env={"LD_PRELOAD": shim})
    user.run("ckptsafe", "-C", "out", "rollback", "epoch=2")
    assert json.loads(user.run("ckptsafe", "log", "--json").stdout)[0]["epoch"] == 2
    assert epoch_in(user.home / "out/model.pt") == 2


@pytest.mark.parametrize(
    "call", ["frobnicate", "log --frobnicate", "rollback", "restore v1", "run", "mount out", "tag"]
)
def test_a_wrong_call_exits_with_2(three_epochs, call):
    refused("-C", "out", *call.split(), status=WRONG_CALL)
