"""`ckptsafe run --heal`: when it goes back, how far, and when it gives up."""

import re
import shlex
import signal
import textwrap

import pytest
from support import CKPTSAFE, SHIM, ckptsafe, log, messages, protected, start
from support.diverging import NO_KEEPER, live, training
from support.saves import wait_until_paused

GAVE_UP = 125
BAD_AT_FIRST = "train(5, bad_from=None if ATTEMPT else 4)\n"


def heal(code, *options, times=3, env=NO_KEEPER, status=0):
    command = training("undisturbed()\n" + textwrap.dedent(code))
    return ckptsafe("run", "--heal", times, *options, "--", *command, env=env, status=status)


def starts(done):
    """The epoch from which each attempt went on."""
    found = re.findall(r"attempt (\d+) from (\d+)", done.stdout)
    assert [int(attempt) for attempt, _ in found] == list(range(len(found)))
    return [int(epoch) for _, epoch in found]


@pytest.mark.parametrize("env", [{}, NO_KEEPER, {"CKPTSAFE_RUN": "same", "LD_PRELOAD": SHIM}])
def test_a_live_run_that_saves_nans_is_stopped_rolled_back_and_started_again(env):
    done = heal(BAD_AT_FIRST + "if not ATTEMPT: hang()", env=env)
    assert starts(done) == [0, 3]
    assert live() == (5, True)
    assert "live checkpoint" not in done.stderr


def test_a_live_run_is_stopped_for_a_spike_that_lasts():
    code = """
        train(30 if ATTEMPT else 12)
        if not ATTEMPT:
            for epoch in range(13, 25): save(epoch, loss=90.0 + epoch)
            hang()
    """
    assert starts(heal(code)) == [0, 12]


@pytest.mark.parametrize("end", ["sys.exit(0)", "sys.exit(1)", "die()"])
def test_a_program_that_ends_with_a_bad_checkpoint_before_it_is_noticed_is_healed(end):
    assert starts(heal(BAD_AT_FIRST + f"if not ATTEMPT: {end}")) == [0, 3]


def test_a_program_that_ends_in_a_spike_is_healed_however_short_that_was():
    assert starts(heal("train(12)\nif not ATTEMPT: save(13, loss=90.0)")) == [0, 12]


def test_a_live_run_is_not_stopped_for_a_spike_that_it_comes_back_from():
    code = """
        train(12); save(13, loss=90.0); save(14, loss=20.0)
        check = [os.environ["PROGRAM"], "-C", "out", "status", "--check"]
        assert subprocess.run(check, capture_output=True).returncode == 1
        save(15)
    """
    done = heal(code, env={"PROGRAM": CKPTSAFE})
    assert starts(done) == [0] and "spike" not in done.stderr


def test_a_save_that_the_stop_cuts_short_does_not_get_in_the_way():
    code = BAD_AT_FIRST + "if not ATTEMPT: file = half_save(MODEL, 6); hang()"
    assert starts(heal(code)) == [0, 3]


@pytest.mark.parametrize("end, status", [("sys.exit(7)", 7), ("die()", 128 + signal.SIGKILL)])
def test_a_crash_with_good_checkpoints_is_passed_on(end, status):
    assert starts(heal(f"train(3); {end}", status=status)) == [0]


def test_each_rollback_is_undone_by_the_command_that_it_prints():
    done = heal("train(4 + ATTEMPT, bad_from=None if ATTEMPT == 2 else 4 + ATTEMPT)")
    first, second = re.findall(r"`ckptsafe (.*)` undoes that", done.stderr)
    for command, epoch in (second, 5), (first, 4):
        ckptsafe(*shlex.split(command))
        assert live() == (epoch, False)


def test_it_goes_ever_further_back_while_the_same_place_fails_and_then_gives_up():
    done = heal("train(10, bad_from=10)", times=5, status=GAVE_UP)
    assert starts(done) == [0, 9, 8, 6, 2, 1]
    *_, advice, last = messages(done)
    assert "rollback last-good" in advice and re.search("gave up: .* after 5 restarts", last)
    assert live() == (10, False)


def test_a_failure_further_on_goes_back_to_its_own_last_good_version():
    assert starts(heal("train(9, bad_from=[4, 4, 7, None][ATTEMPT])")) == [0, 3, 2, 6]


def test_places_are_told_apart_where_checkpoints_have_no_epoch_or_step():
    code = """
        head = struct.pack("<Q", 54) + b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}'
        os.makedirs("out", exist_ok=True)
        done = int(struct.unpack("<f", open(MODEL, "rb").read()[-4:])[0]) - 100 if ATTEMPT else 0
        print(f"attempt {ATTEMPT} from {done}")
        for epoch in range(done + 1, [4, 4, 7, 8][ATTEMPT] + 1):
            with open(MODEL, "wb") as file:
                bad = epoch == [4, 4, 7, 0][ATTEMPT]
                file.write(head + struct.pack("<f", NAN if bad else 100 + epoch))
    """
    assert starts(heal(code)) == [0, 3, 2, 6]
    assert log("out")[0]["epoch"] is None


def test_with_no_good_version_it_stops_the_run_and_changes_nothing():
    done = heal("train(3, bad_from=1); hang()", status=GAVE_UP)
    assert "no good version" in messages(done)[-1]
    assert (starts(done), live()) == ([0], (3, False))


def test_the_last_good_version_outlasts_keep():
    code = f"""
        train(9, bad_from=None if ATTEMPT == 2 else 4)
        subprocess.run(["{CKPTSAFE}", "-C", "out", "pack"], check=True)
    """
    assert starts(heal(code, "--keep", 1)) == [0, 3, 3]


PAIRS = """
    done = resume()
    print(f"attempt {ATTEMPT} from {done}")
    assert resume(optimizer) == done
    for epoch in range(done + 1, 6):
        time.sleep(0.05)
        for path in MODEL, optimizer:
            save(epoch, NAN if epoch > 3 and ATTEMPT < failures else epoch, path=path)
"""


def test_it_goes_back_to_no_version_that_has_lost_its_optimizer_state():
    code = f"""
    optimizer, failures = "out/optimizer.safetensors", 2 {PAIRS}
    subprocess.run(["{CKPTSAFE}", "-C", "out", "prune", "--keep-optimizer", "1"], check=True)
    """
    assert starts(heal(code)) == [0, 3, 3]
    assert log("out")[-1]["optimizer_dropped"]


def test_a_checkpoint_in_two_directories_goes_back_once_and_whole():
    done = heal(f"""\n    optimizer, failures = "state/optimizer.safetensors", 1 {PAIRS}""")
    assert starts(done) == [0, 3]
    assert done.stderr.count("rolled back") == 2


def test_a_checkpoint_that_was_bad_at_the_start_is_left_until_the_run_saves_a_bad_one():
    protected(*training("train(4, bad_from=3)"), env=NO_KEEPER)
    done = heal("train(4)")
    assert starts(done) == [4] and "live checkpoint" in messages(done)[-1]
    assert starts(heal("train(6, bad_from=None if ATTEMPT else 1)")) == [4, 2]


def test_only_what_this_run_has_saved_badly_goes_back():
    protected(*training("train(3, 2, 'out/other.safetensors')"), env=NO_KEEPER)
    code = """
        paths = MODEL, "sound/model.safetensors", "second/model.safetensors"
        if ATTEMPT: print(*map(resume, paths)); sys.exit()
        for path, bad_from in zip(paths, (4, 9, 2)):
            for epoch in range(1, 6): save(epoch, NAN if epoch >= bad_from else 1, path=path)
    """
    assert heal(code).stdout == "3 5 1\n"
    assert live("out/other.safetensors") == (3, False)


def test_nothing_goes_back_unless_each_bad_directory_can():
    heal("train(3, 3); train(3, 1, 'second/model.safetensors')", status=GAVE_UP)
    assert live() == (3, False)


def test_it_never_rolls_back_under_the_writer_of_another_run():
    with start(*training("train(2); pause()"), env=NO_KEEPER | {"LD_PRELOAD": SHIM}) as other:
        other.stdout.readline()
        wait_until_paused(other)
        done = heal("train(4, bad_from=4)", status=GAVE_UP)
        assert f"process {other.pid} " in messages(done)[-1] and "--force" not in done.stderr
        assert other.poll() is None and live() == (4, False)


@pytest.mark.parametrize(
    "options, said",
    [
        *((["--heal", n], "whole number from 1") for n in ("0", "-1", "1.5", "many", "")),
        (["--heal", "--"], "whole number from 1"),
        (["--heal", "1", "--grace", "5"], "such as 10s"),
        (["--grace", "5s"], "needs --heal"),
    ],
)
def test_a_bad_option_is_refused_before_anything_runs(options, said):
    done = ckptsafe("run", *options, "echo", "ran", status=2)
    assert said in done.stderr and not done.stdout


def test_it_refuses_to_start_if_it_could_not_hear_of_saves():
    assert "TMPDIR" in heal("train(1)", env={"TMPDIR": "/nonexistent"}, status=1).stderr


def test_a_run_inside_it_says_that_it_hides_its_saves():
    done = ckptsafe("run", "--heal", 1, "--", CKPTSAFE, "run", "--", "true")
    assert "outer `run --heal` does not see" in done.stderr
