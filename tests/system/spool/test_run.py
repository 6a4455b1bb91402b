"""`ckptsafe run` returns once its program's saves have drained, whatever signals come."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest
from support import CKPTSAFE, ckptsafe, messages, start, strays, wait_for
from support.blocked_saves import block
from support.diverging import live, training
from support.saves import epoch_in, program, wait_until_paused
from support.slow_mounts import slow_mount, wait_until_a_drain_begins
from support.spools import Spool, tree

BIG = """
with open('out/model.pt', 'wb') as file:
    pickle.dump({'epoch': 1, 'weights': bytes(3 << 20)}, file)
"""


@pytest.fixture
def spool():
    return Spool()


def run_argv(spool, code, *flags):
    return ["run", "--keeper", "off", "--spool", spool.dir, *flags, "--", *program(code)]


@pytest.mark.parametrize(
    ("code", "saved"),
    [
        ("save('out/model.pt', 1)", "model.pt"),
        ("save('out/a.tmp', 1); os.rename('out/a.tmp', 'out/model.pt')", "model.pt"),
        (
            "save('out/tmp-checkpoint-1/model.pt', 1)\n"
            "os.rename('out/tmp-checkpoint-1', 'out/checkpoint-1')",
            "checkpoint-1/model.pt",
        ),
        ("save('out.tmp/model.pt', 1); os.rename('out.tmp', 'out')", "model.pt"),
    ],
)
def test_the_first_save_of_a_directory_drains_before_the_summary(spool, code, saved):
    done = ckptsafe(*run_argv(spool, code))
    assert (epoch_in(f"out/{saved}"), spool.waiting()) == (1, [])
    (summary,) = messages(done)
    assert f"1 checkpoint kept in '{os.path.abspath('out')}'" in summary


def test_it_waits_for_a_spool_that_only_the_program_has_set(spool):
    job = ["env", f"CKPTSAFE_SPOOL={spool.dir}", *program("save('out/model.pt', 1)")]
    ckptsafe("run", "--keeper", "off", "--", *job)
    assert (epoch_in("out/model.pt"), spool.own.is_dir()) == (1, True)


def test_a_killed_program_keeps_its_status_and_its_saves(spool):
    code = "save('out/model.pt', 1); file = half_save('out/model.pt', 2); die()"
    ckptsafe(*run_argv(spool, code), status=128 + signal.SIGKILL)
    assert (epoch_in("out/model.pt"), spool.waiting()) == (1, [])


def test_another_jobs_trouble_is_not_this_ones(spool):
    spool.run("save('other/checkpoint-1/model.pt', 1)")
    block("other/checkpoint-1/model.pt")
    ckptsafe(*run_argv(spool, "save('out/model.pt', 2)"))
    assert (epoch_in("out/model.pt"), spool.waiting()) == (2, ["model.pt"])


def test_a_drain_that_fails_fails_the_run(spool):
    with start(CKPTSAFE, *run_argv(spool, "save('out/checkpoint-1/model.pt', 1); pause()")) as job:
        wait_until_paused(job)
        block("out/checkpoint-1/model.pt")
        said = job.communicate("\n")[1]
    assert job.returncode == 1
    assert re.search(
        r"cannot drain '.*/checkpoint-1/model.pt' from the spool.*Not a directory", said
    )
    assert spool.waiting() == ["model.pt"]


def test_a_save_that_is_set_aside_fails_the_run(spool):
    with start(CKPTSAFE, *run_argv(spool, "save('out/model.pt', 1); pause()")) as job:
        wait_until_paused(job)
        Path("out").rename("moved")
        said = job.communicate("\n")[1]
    assert job.returncode == 1
    assert "saved could not drain" in said


def test_a_spool_that_cannot_be_used_is_said_before_the_program_starts():
    Path("spool").touch()
    done = ckptsafe(
        *run_argv(Spool(), "print('started', file=sys.stderr); save('out/model.pt', 1)")
    )
    assert re.match(r"ckptsafe: saves will go direct.*Not a directory\nstarted\n", done.stderr)
    assert epoch_in("out/model.pt") == 1


def test_a_preempted_job_saves_and_drains_though_every_process_is_signalled(spool):
    code = f"""
def last_save(*_):
    exec({BIG!r})
    sys.exit(3)
signal.signal(signal.SIGUSR1, last_save)
pause()
"""
    with slow_mount("out", "--write-rate=2M"), start(CKPTSAFE, *run_argv(spool, code)) as job:
        wait_until_paused(job)
        job.send_signal(signal.SIGUSR1)
        wait_until_a_drain_begins()
        (drainer,) = set(strays()) - {job.pid}
        job.stderr.close()  # as when `tee` gets the signal too
        for number in signal.SIGTERM, signal.SIGUSR1:
            job.send_signal(number)
            os.kill(drainer, number)
        assert job.wait() == 3
        assert epoch_in("server/model.pt") == 1
        wait_for(lambda: not strays(), "the drainer to end")
        assert os.waitpid(drainer, 0)[1] == 0


def test_a_terminal_shows_a_bar_and_ctrl_c_leaves_the_drain_going(spool):
    ours, theirs = os.openpty()
    shown = bytearray()

    def has_shown(pattern):
        with contextlib.suppress(OSError):
            shown.extend(os.read(ours, 4096))
        return re.search(pattern, shown)

    with (
        slow_mount("out", "--write-rate=2M"),
        start(CKPTSAFE, *run_argv(spool, BIG), stderr=theirs, env={"TERM": "xterm"}) as job,
    ):
        os.close(theirs)
        wait_for(lambda: has_shown(rb"draining \[#+-+\] .* of 3.0 MiB, .*B/s, \d+:\d\d left"))
        job.send_signal(signal.SIGINT)
        wait_for(lambda: has_shown(rb"\x1b\[Kckptsafe: stopped waiting"))
        assert job.wait() == -signal.SIGINT
        wait_for(lambda: tree("server") == ["model.pt"], "the drain")
    os.close(ours)


def test_a_log_gets_a_plain_line(spool):
    with slow_mount("out", "--write-rate=2M"):
        done = ckptsafe(*run_argv(spool, BIG))
    assert re.match(r"ckptsafe: draining the spool: .* of 3.0 MiB", done.stderr)
    assert "\r" not in done.stderr


def test_healing_drains_before_it_rolls_back(spool):
    code = training("train(3, bad_from=None if ATTEMPT else 3)")
    done = spool.command("run", "--heal", 1, "--", *code)
    assert done.stdout == "attempt 0 from 0\nattempt 1 from 2\n"
    assert (live(), spool.waiting()) == ((3, True), [])
