"""A bad checkpoint is announced at the next save, at a resume, and in the summary of `run`."""

import contextlib
import fcntl
import os
import re
import shlex
import signal
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, messages, protected, report, run, start, strays, wait_for
from support.diverging import NO_KEEPER, live, training
from support.saves import wait_until_paused

SPIKE = """
    for epoch in range(1, 13): save(epoch)
    for epoch in range(13, 13 + int(sys.argv[1])): save(epoch, loss=90.0 + epoch)
"""


def posted():
    return "".join(file.read_text() for file in Path("out/.ckptsafe/host-notices").glob("*"))


def follow_advice(line):
    ckptsafe(*shlex.split(re.search("`ckptsafe (.*)`", line)[1]))


@pytest.fixture
def busy_processors():
    with contextlib.ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.enter_context(start("sh", "-c", "while :; do :; done"))
        yield


def test_the_next_save_is_told_while_the_processors_are_busy_and_nothing_can_be_packed(
    busy_processors,
):
    code = """
        save(1, count=1 << 23)
        save(2, NAN, count=1 << 23); save(3, NAN); pause()
        save(4, NAN)
    """
    protected(*training("save(1)"), env=NO_KEEPER)
    ckptsafe("-C", "out", "pack")
    with open("out/.ckptsafe/leases/packing") as lease:
        fcntl.flock(lease, fcntl.LOCK_EX)
        with start(*training(code), env={"LD_PRELOAD": SHIM}) as writer:
            wait_until_paused(writer)
            wait_for(posted, "the keeper's verdict")
            (line,) = writer.communicate("\n")[1].splitlines()
    assert re.search(r"v3 in .* not finite.*rollback last-good", line)


def test_the_training_is_told_even_if_a_command_has_judged_its_checkpoint_first():
    code = "save(1); pause(); save(2, NAN); pause(); save(3, NAN)"
    with start(*training(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        wait_for(lambda: report("out", "status")["keeper"], "the keeper")
        (keeper,) = strays()
        with open("out/.ckptsafe/leases/ledger") as lease:
            fcntl.flock(lease, fcntl.LOCK_EX)  # so that it does not hold that when it stops
            os.kill(keeper, signal.SIGSTOP)
            os.waitpid(keeper, os.WUNTRACED)
        print(file=writer.stdin, flush=True)
        wait_until_paused(writer)
        assert "not finite" in ckptsafe("-C", "out", "show", "last-good").stderr
        os.kill(keeper, signal.SIGCONT)
        wait_for(posted, "the keeper's notice")
        (line,) = writer.communicate("\n")[1].splitlines()
    assert re.search(r"v2 in .* not finite.*rollback last-good", line)


def test_each_program_that_resumes_from_nans_is_told_until_they_are_rolled_back():
    protected(*training("train(4, bad_from=3)"), env=NO_KEEPER)
    protected(*training("resume()"))

    (line,) = messages(protected(*training("resume(); resume()")))
    assert re.search(r"reads '.*/out/model.safetensors' of v4 \(epoch 4\), .* not finite", line)
    assert line.endswith("rollback last-good` goes back to v2")

    follow_advice(line)
    assert live() == (2, True)
    assert protected(*training("resume()")).stderr == ""
    ckptsafe("-C", "out", "rollback", "v4")
    assert messages(protected(*training("resume()"))) == [line]


def test_a_resume_past_a_spike_is_told():
    protected(*training(SPIKE, 8), env=NO_KEEPER)
    line = messages(protected(*training("resume()")))[-1]
    assert re.search(r"reads .* past a spike.*rollback last-good` goes back to v12", line)


def test_only_the_read_of_the_bad_file_is_warned_of_and_only_by_rank_0():
    code = "for epoch in 1, 2: save(epoch, [1, NAN][epoch - 1], path=f'out/e{epoch}.safetensors')"
    protected(*training(code), env=NO_KEEPER)
    ckptsafe("-C", "out", "pack")
    both = training("resume('out/e1.safetensors'); resume('out/e2.safetensors')")
    (line,) = messages(protected(*both))
    assert "e2.safetensors" in line
    assert protected(*both, env={"RANK": 1}).stderr == ""


def test_a_sound_directory_is_asked_about_once_however_many_files_are_read():
    files = "[f'out/e{epoch}.safetensors' for epoch in range(1, 9)]"
    protected(*training(f"for path in {files}: save(1, path=path)"), env=NO_KEEPER)
    tracing = "strace", "-f", "-e", "trace=execve", "-E", f"LD_PRELOAD={SHIM}"
    said = run(*tracing, *training(f"list(map(resume, {files}))")).stderr
    assert said.count("--before-read") == 1


@pytest.mark.parametrize("env", [{}, NO_KEEPER | {"CKPTSAFE_LOG": "quiet", "CKPTSAFE_RUN": "a"}])
def test_the_summary_says_so_if_only_the_very_last_save_is_bad(busy_processors, env):
    line = messages(ckptsafe("run", "--", *training("train(3, bad_from=3)"), env=env))[-1]
    assert re.search(r"live checkpoint .* v3 \(epoch 3\), is not finite.* last-good`", line)
    follow_advice(line)
    assert live() == (2, True)


def test_the_summary_repeats_it_for_a_run_that_only_read_the_bad_checkpoint():
    protected(*training("train(2, bad_from=2)"), env=NO_KEEPER)
    assert "live checkpoint" in messages(ckptsafe("run", "--", *training("train(2)")))[-1]


def test_a_spike_is_told_once_at_a_save_when_it_has_lasted():
    code = """
        train(12)
        for epoch in 13, 14, 15: save(epoch, loss=90.0)
        pause(); save(16, loss=90.0); pause(); save(17, loss=90.0)
    """
    with start(*training(code), env={"LD_PRELOAD": SHIM}) as writer:
        assert writer.stdout.readline() == "attempt 0 from 0\n"
        for last in 15, 16:
            wait_until_paused(writer)
            assert report("out", "show", "last-good")["epoch"] == 12
            assert log("out")[0]["epoch"] == last
            wait_for(posted, "the keeper's notice")
            print(file=writer.stdin, flush=True)
        (told,) = writer.communicate()[1].splitlines()
    assert "is past a spike" in told and "rollback last-good` goes back to v12" in told


def test_the_summary_tells_of_a_spike_that_is_still_open():
    done = ckptsafe("run", "--", *training("train(12); save(13, loss=90.0)"))
    assert "is past a spike" in messages(done)[-1]


def test_the_summary_names_the_good_version_of_its_own_experiment_and_no_other_s_trouble():
    def summary(name, bad_from):
        code = training(f"train(3, {bad_from}, 'out/{name}.safetensors')")
        return messages(ckptsafe("run", "--", *code, env=NO_KEEPER))[-1]

    summary("cats", 2)
    assert "kept" in summary("birds", None)
    assert summary("dogs", 3).endswith("goes back to v8")
