"""`ckptsafe run`."""

import os
import re
import signal

import pytest
from support import CKPTSAFE, ckptsafe, log, run, start
from support.saves import program, wait_until_paused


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
    # Not pause(): Python runs no handler for a signal that came just before it blocked in a read.
    code = f"""
        import time
        signal.signal(signal.{name}, lambda *_: (save("model.pt", 9), sys.exit(3)))
        print("paused", flush=True)
        while True: time.sleep(0.01)
    """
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
