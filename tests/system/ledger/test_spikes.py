"""`last-good`, and `status --check`."""

import os
import re
from pathlib import Path

import pytest
from support import ckptsafe, log, report
from support.metric_saves import FALLING, train

DIVERGES = f"series(loss={FALLING} + [6, 7, 7])"
STEADY = "for epoch in range(1, 6): checkpoint(epoch)\n"


def last_good(directory="out"):
    return report(directory, "show", "last-good")["epoch"]


def failures(directory="out"):
    done = ckptsafe("-C", directory, "status", "--check", status=None)
    check = report(directory, "status", "--check", status=done.returncode)["check"]
    assert done.returncode == (not check["ok"]) == ("FAILED" in done.stdout)
    return [failure["code"] for failure in check["failures"]]


def test_a_finite_divergence_fails_the_check_until_it_is_rolled_back():
    train(DIVERGES)
    assert failures() == ["spike"] and last_good() == 5
    assert report("out", "show", "last-finite")["epoch"] == 8
    assert [version["good"] for version in log("out")] == [False] * 3 + [True] * 5
    assert log("out")[0]["spike"] == {
        **{"first": 6, "of": "loss", "metric": "loss", "usual": 0.5, "reached": 7},
        **{"recovered": False, "lasting": True},
    }
    assert re.search(r"v6 .* spike ", ckptsafe("-C", "out", "log").stdout)
    text = ckptsafe("-C", "out", "status", "--check", status=1).stdout
    assert "loss went from 0.5 to 7, beginning with v6" in text and "goes back to v5" in text
    ckptsafe("-C", "out", "rollback", "last-good")
    assert failures() == [] and last_good() == 5
    ckptsafe("-C", "out", "rollback", "v7")
    assert failures() == ["spike"] and last_good() == 5


def test_a_new_branch_is_judged_without_the_one_that_was_left():
    train(DIVERGES)
    ckptsafe("-C", "out", "rollback", "last-good")
    train("series(6, loss=[0.45, 0.4])")
    assert failures() == [] and last_good() == 7 and not report("out", "show", "v8")["good"]
    train("series(8, loss=[5])")
    assert failures() == ["spike"] and report("out", "show", "last-good")["version"] == 11


def test_a_spike_that_the_run_came_back_from_is_only_noted():
    train(f"series(loss={FALLING} + [6, 2, 0.5])")
    assert failures() == [] and last_good() == 8
    assert "the run came back" in ckptsafe("-C", "out", "show", "v6").stdout


def test_a_loss_of_zero_from_weights_with_nans_is_no_way_back():
    train(f"series(loss={FALLING} + [6]); checkpoint(7, [math.nan] * 600, loss=0.0)")
    assert failures() == ["not-finite"] and last_good() == 5


def test_ls_shows_a_spike():
    train(DIVERGES)
    for _ in "worked out", "from its cache":
        assert report(".", "ls")[0]["health"] == "spike"


def test_an_epoch_that_is_saved_twice_counts_once_towards_a_lasting_spike():
    train(f"series(loss={FALLING} + [6]); checkpoint(6, loss=6); series(7, loss=[6])")
    assert failures() == ["spike"] and len(log("out")) == 8
    assert not log("out")[0]["spike"]["lasting"]


def test_the_user_can_say_that_a_rise_is_no_spike():
    train(DIVERGES)
    ckptsafe("-C", "out", "commit", "--no-spike")
    train("series(9, loss=[7, 6.9, 7])")
    assert failures() == [] and last_good() == 11
    train("series(12, loss=[70])")
    assert failures() == ["spike"] and last_good() == 11


def test_overfitting_is_no_divergence():
    train(f"series(loss={FALLING} + [0.3, 0.1, 0.1], val_loss={FALLING} + [2, 3, 4])")
    assert failures() == [] and last_good() == 8


@pytest.mark.parametrize("epoch", ["epoch", "0"], ids=["with epochs", "without"])
def test_a_job_that_starts_afresh_over_anothers_files_is_no_spike(epoch):
    for losses in [2, 1, 0.5, 0.2, 0.1, 0.05], [2.1]:
        train(f"for epoch, loss in enumerate({losses}, 1): checkpoint({epoch}, loss=loss)")
    assert failures() == []


def test_launches_that_save_once_each_are_one_series():
    for loss in [*FALLING, 9]:
        train(f"checkpoint(0, loss={loss})")
    assert failures() == ["spike"]


@pytest.mark.parametrize(
    "then, of",
    [
        ("checkpoint(epoch, weights(epoch, size=30))", "weight-size"),
        ("checkpoint(epoch, weights(epoch, size=2 ** (epoch - 5)))", "weight-size"),
        ("checkpoint(epoch, weights(epoch, size=0.01))", "weight-size"),
        ("checkpoint(epoch, [0.0] * 600)", "weight-size"),
        ("checkpoint(epoch, weights(epoch)[::-1])", "weight-change"),
    ],
)
def test_without_a_loss_the_weights_tell(then, of):
    train(f"{STEADY}for epoch in 6, 7, 8: {then}")
    assert failures() == ["spike"] and last_good() == 5
    assert log("out")[0]["spike"]["of"] == of


@pytest.mark.parametrize(
    "code",
    [
        f"{STEADY}checkpoint(6, weights(6, size=30)); checkpoint(7)",
        "for epoch in range(1, 13): checkpoint(epoch, weights(epoch * epoch))",
        "for epoch in range(1, 13): checkpoint(epoch, weights(epoch, size=epoch))",
        "for epoch in range(1, 13): checkpoint(epoch, [epoch - 1.0] * 600)",
        "for epoch in 1, 2, 3, 4, 200: checkpoint(epoch)",
        "for epoch, at in enumerate([30, 50, 58, 60, 60.1, 90], 1): checkpoint(epoch, weights(at))",
    ],
    ids=["came back", "warm-up", "steady growth", "from zeros", "a long gap", "restart"],
)
def test_healthy_weights_raise_no_alarm(code):
    train(code)
    assert failures() == []


def test_a_move_of_more_than_the_weights_size_is_a_plain_percentage():
    train(f"{STEADY}checkpoint(6, weights(6)[::-1])")
    assert re.search(r"moved by [12]\d\d% of", ckptsafe("-C", "out", "show", "last-finite").stdout)


def test_where_a_loss_is_saved_it_decides_and_where_it_stands_still_the_weights_do():
    steady = f"series(loss={FALLING})\n"
    train(steady + "checkpoint(6, weights(6, size=30), loss=0.4)")
    assert failures() == []
    train(steady + "checkpoint(6, weights(6, size=30), loss=0.5)")
    assert failures() == ["spike"]


def test_nans_fail_the_check_also_behind_a_later_file():
    train(f"series(loss={FALLING}); checkpoint(6, [math.nan] * 600, loss=0.4)")
    assert failures() == ["not-finite"] and last_good() == 5
    train("load = open('out/model.safetensors', 'rb').read(); save('out/rng.pt', 6)")
    assert len(log("out")) == 7 and failures() == ["not-finite"] and last_good() == 5


def test_a_run_with_no_good_version_says_so():
    train("checkpoint(1, [math.nan] * 600)")
    assert "names no version" in ckptsafe("-C", "out", "rollback", "last-good", status=1).stderr
    assert "no good version" in ckptsafe("-C", "out", "status", "--check", status=1).stdout


@pytest.mark.parametrize("harm", ["altered", "cut", "deleted"])
def test_a_damaged_live_file_fails_the_check(harm):
    train(STEADY)
    ckptsafe("-C", "out", "pack")
    assert failures() == []
    path = Path("out/model.safetensors")
    data, status = path.read_bytes(), path.stat()
    if harm == "deleted":
        path.unlink()
    else:
        path.write_bytes(data[:-100] + (b"" if harm == "cut" else bytes(100)))
    if harm == "altered":
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert failures() == ["damaged"]


def test_a_broken_checkpoint_fails_the_check():
    code = """
        import time
        for epoch in 1, 2, 3:
            time.sleep(0.05), checkpoint(epoch)
            die() if epoch == 3 else save("out/optimizer.pt", epoch)
    """
    train(code, status=-9)
    assert failures() == ["broken"] and last_good() == 2
    ckptsafe("-C", "out", "recover")
    assert failures() == []


def test_each_experiment_is_checked_and_told_its_own_way_back():
    for name, losses in ("a", [*FALLING, 9]), ("b", FALLING):
        train(f"series(loss={losses}, path=['out/{name}.safetensors'] * 6)")
    assert "rollback v5`" in ckptsafe("-C", "out", "status", "--check", status=1).stdout


def test_limits_spare_the_last_good_version():
    train(DIVERGES)
    ckptsafe("-C", "out", "prune", "--keep", "1")
    assert [version["epoch"] for version in log("out")] == [8, 5]
    assert failures() == ["spike"] and last_good() == 5
