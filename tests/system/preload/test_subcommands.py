"""Signals reach the program as they would unprotected, and do not cut recovery short."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support import CKPTSAFE, SHIM, protected, start, wait_for
from support.saves import epoch_in, program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}

# Stands beside a copy of the shim, which takes it for the command.
HELD_RECOVERY = f"""#!/bin/sh
[ "$4" = --automatic ] && echo $$ >>recoveries
until [ -e go ]; do sleep 0.01; done
exec {CKPTSAFE} "$@"
"""
RESUME = """
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the suite may run under nohup
signal.signal(signal.SIGTERM, lambda *_: None)
print(load("out/model.pt"), load("out/optimizer.pt"))
"""


@pytest.fixture
def resuming():
    """A program that is waiting for the recovery of a broken set, until the file `go` exists."""
    code = """
        for epoch in 1, 2, 3: save("out/model.pt", epoch), save("out/optimizer.pt", epoch)
        save("out/model.pt", 4)
        file = half_save("out/optimizer.pt", 4)
        die()
    """
    protected(*program(code), env=NO_KEEPER, status=-signal.SIGKILL)
    os.mkdir("held")
    shim = Path(shutil.copy(SHIM, "held")).absolute()
    Path("held/ckptsafe").write_text(HELD_RECOVERY)
    Path("held/ckptsafe").chmod(0o755)
    Path("recoveries").touch()
    with start(*program(RESUME), env={"LD_PRELOAD": shim}) as process:
        wait_for(Path("recoveries").read_text, "recovery to start")
        yield process
        Path("go").touch()


def test_a_signal_to_the_process_group_leaves_recovery_running(resuming):
    os.killpg(resuming.pid, signal.SIGTERM)
    Path("go").touch()
    assert resuming.communicate()[0] == "3 3\n"
    assert len(Path("recoveries").read_text().split()) == 1


def test_a_recovery_that_is_signalled_itself_is_started_again(resuming):
    """As when a scheduler signals every process of the job."""
    os.kill(int(Path("recoveries").read_text()), signal.SIGTERM)
    Path("go").touch()
    assert resuming.communicate()[0] == "3 3\n"


def test_a_signal_ends_a_program_that_is_waiting_for_recovery(resuming):
    resuming.send_signal(signal.SIGHUP)
    assert resuming.wait(timeout=20) == -signal.SIGHUP
    Path("go").touch()
    wait_for(lambda: epoch_in("out/model.pt") == 3, "recovery to finish alone")
