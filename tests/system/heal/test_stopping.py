"""`ckptsafe run --heal`: which processes it ends, and whose signals end it."""

import contextlib
import fcntl
import os
import signal
import sys
import termios
import textwrap
from pathlib import Path

import pytest
from support import CKPTSAFE, SHIM, log, run, start, wait_for
from support.diverging import NO_KEEPER, live, training
from support.saves import wait_until_paused

HEAL = CKPTSAFE, "run", "--heal", 1
GO_BAD = "\nif ATTEMPT: train(5); sys.exit()\nundisturbed(); train(5, bad_from=4); hang()"


def going_bad(setup):
    return training(textwrap.dedent(setup) + GO_BAD)


def test_children_in_their_own_session_and_orphans_are_gone_before_the_next_attempt():
    setup = """
        if ATTEMPT:
            pids = open("pids").read().split()
            print(len(pids), "ended", [pid for pid in pids if os.path.exists(f"/proc/{pid}")])
        else:
            tell = "echo $$ >>pids; exec sleep 999 >&-"
            deaf, orphan = "trap '' TERM;" + tell, f"sh -c '{tell}' &"
            for script in tell, deaf, orphan, "echo $$ >>pids; exec >&-; kill -STOP $$":
                subprocess.check_output(["setsid", "--fork", "sh", "-c", script])
    """
    done = run(*HEAL, "--grace", "0.1s", "--", *going_bad(setup), env=NO_KEEPER)
    assert "4 ended []\nattempt 1 from 3\n" in done.stdout


def test_what_a_program_saves_on_sigterm_is_kept_and_rolled_back_too():
    setup = "signal.signal(signal.SIGTERM, lambda *_: (save(6), sys.exit()))"
    assert "attempt 1 from 3" in run(*HEAL, "--", *going_bad(setup), env=NO_KEEPER).stdout
    assert 6 in [version["epoch"] for version in log("out")]


def test_a_program_that_ignores_sigterm_is_killed_after_the_grace():
    setup = "signal.signal(signal.SIGTERM, lambda *_: print('ignored', flush=True))"
    done = run(*HEAL, "--grace", "0.3s", "--", *going_bad(setup), env=NO_KEEPER)
    assert "attempt 1 from 3" in done.stdout


def test_a_script_that_passes_sigterm_on_to_its_whole_group_is_started_again():
    setup = """
        def pass_on(*_):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.killpg(0, signal.SIGTERM)
        signal.signal(signal.SIGTERM, pass_on)
    """
    done = run(*HEAL, "--", *going_bad(setup), env=NO_KEEPER, start_new_session=True)
    assert "attempt 1 from 3" in done.stdout


def test_the_keeper_and_a_child_from_before_the_run_are_spared():
    setup = """
        def keepers():
            children = open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split()
            return [pid for pid in children if open(f"/proc/{pid}/comm").read() == "ckptsafe\\n"]
        if ATTEMPT: print(len(keepers()), "keeper"); os.kill(int(sys.argv[1]), signal.SIGKILL)
    """
    # A second writer keeps the keeper at work between the attempts.
    code = "save(1, path='out/other.safetensors'); pause()"
    with start(*training(code), env=NO_KEEPER | {"LD_PRELOAD": SHIM}) as other:
        wait_until_paused(other)
        through_cat = "bash", "-c", 'exec "$@" > >(cat)', "bash"
        done = run(*through_cat, *HEAL, "--", *going_bad(setup), other.pid)
    assert "1 keeper\nattempt 1 from 3" in done.stdout


@pytest.mark.parametrize("name", ["SIGTERM", "SIGUSR1"])
def test_after_a_signal_to_run_nothing_is_rolled_back_or_started_again(name):
    code = f"""
        signal.signal(signal.{name}, lambda *_: (save(2, NAN), sys.exit(3)))
        save(1); print("paused", flush=True); hang()
    """
    with start(*HEAL, "--", *training(code), env=NO_KEEPER) as wrapper:
        wait_until_paused(wrapper)
        wrapper.send_signal(signal.Signals[name])
        assert "rollback last-good" in wrapper.communicate()[1]
    assert (wrapper.returncode, live()) == (3, (2, False))


def test_a_signal_while_the_program_is_being_stopped_ends_it_for_good():
    setup = """
        signal.signal(signal.SIGTERM, lambda *_: print("stopping", flush=True))
        signal.signal(signal.SIGUSR2, lambda *_: sys.exit())
    """
    with start(*HEAL, "--grace", "1h", "--", *going_bad(setup), env=NO_KEEPER) as wrapper:
        assert [wrapper.stdout.readline() for _ in range(2)][1] == "stopping\n"
        wrapper.send_signal(signal.SIGUSR2)
        assert wrapper.communicate()[0] == ""
    assert (wrapper.returncode, live()) == (128 + signal.SIGUSR2, (5, False))


@pytest.mark.parametrize("shell", [(), ("sh", "-c", '"$@"; exit', "sh")])
def test_a_program_that_someone_else_terminates_is_not_started_again(shell):
    code = training("save(1); save(2, NAN); os.kill(os.getpid(), signal.SIGTERM)")
    run(*HEAL, "--", *shell, *code, env=NO_KEEPER, status=128 + signal.SIGTERM)
    assert live() == (2, False)


def test_under_nohup_a_hangup_does_not_end_healing():
    setup = "if not ATTEMPT: subprocess.run(f'kill -HUP {os.getppid()}', shell=True)"
    assert "attempt 1" in run("nohup", *HEAL, "--", *going_bad(setup), env=NO_KEEPER).stdout


@contextlib.contextmanager
def shell_on_a_terminal():
    """Yields type_and_await(keys, text) for an interactive bash, which has job control."""
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(ours, 1 << 16))
        return text.encode() in screen

    def type_and_await(keys, text):
        screen.clear()
        os.write(ours, keys.encode())
        wait_for(lambda: shows(text), repr(text))

    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    streams["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    env = NO_KEEPER | {"PS1": "ready> ", "HISTFILE": ""}
    with start("bash", "--norc", "--noediting", "-i", env=env, **streams):
        try:
            yield type_and_await
        finally:
            os.close(ours), os.close(theirs)


def test_on_a_terminal_each_attempt_reads_input_and_ctrl_z_and_ctrl_c_work():
    code = """
        print("asks", ATTEMPT, flush=True)
        print("got", input(), flush=True)
        train(5, bad_from=None if ATTEMPT else 4)
        signal.signal(signal.SIGCONT, lambda *_: print("goes on", flush=True))
        print("waits", ATTEMPT, flush=True)
        hang()
    """
    Path("train.py").write_text(training(code)[-1])
    with shell_on_a_terminal() as type_and_await:
        type_and_await(f"{CKPTSAFE} run --heal 3 -- {sys.executable} -S train.py\n", "asks 0")
        type_and_await("one\n", "asks 1")
        type_and_await("two\n", "waits 1")
        type_and_await("\x1a", "Stopped")
        type_and_await("fg\n", "goes on")
        type_and_await("\x03", "ready> ")
        type_and_await("echo status $?\n", "status 130")
    assert live() == (5, True)
