"""Every metric of a version is kept, wherever it was saved."""

from support import SHIM, ckptsafe, log, report, start
from support.metric_saves import train, with_metrics
from support.saves import wait_until_paused

SIDECAR = """
def scores(**values):
    with open("out/metrics.json", "w") as file:
        json.dump(values, file)
"""


def metrics():
    return [version["metrics"] for version in reversed(log("out"))]


def test_those_of_the_file_its_sidecar_and_its_name_are_merged():
    code = "checkpoint(1, path='out/loss=0.1-val_f1=0.75.safetensors', loss=0.12); scores(bleu=31)"
    train(SIDECAR + code)
    assert metrics() == [{"loss": 0.12, "bleu": 31, "val_f1": 0.75}]


def test_a_sidecar_goes_with_its_own_checkpoint_whether_it_comes_before_or_after():
    for first, order in (1, "{0}; {1}"), (4, "{1}; {0}"):
        both = order.format("checkpoint(epoch)", "scores(acc=epoch)")
        loop = f"import time\nfor epoch in range({first}, {first} + 3): time.sleep(0.05); {both}"
        train(SIDECAR + loop)
    assert metrics() == [{"acc": epoch} for epoch in range(1, 7)]


def test_scores_that_come_after_the_checkpoint_was_shown_are_added_to_it():
    code = SIDECAR + "checkpoint(1, loss=2); pause(); scores(val_acc=0.5)"
    with start(*with_metrics(code), env={"LD_PRELOAD": SHIM}) as job:
        wait_until_paused(job)
        assert metrics() == [{"loss": 2}]
        job.communicate("\n")
    assert metrics() == [{"loss": 2, "val_acc": 0.5}]


def test_a_best_copy_of_an_earlier_epoch_lends_no_metric():
    train("checkpoint(5, loss=1); checkpoint(2, path='out/best.safetensors', acc=0.9)")
    assert metrics() == [{"loss": 1}]


def test_log_shows_any_of_them():
    train("series(loss=[2, 1], val_loss=[3, 4], wobble=[0.25, 0.75])")
    assert "LOSS  VAL_LOSS" not in ckptsafe("-C", "out", "log").stdout
    lines = ckptsafe("-C", "out", "log", "--metric", "wobble", "-m", "loss").stdout.splitlines()
    assert lines[0].split()[4:6] == ["WOBBLE", "LOSS"] and lines[1].split()[4:6] == ["0.75", "1"]
    assert lines[-2:] == ["wobble  0.25 ▁█ 0.75", "loss  2 █▁ 1"]
    shown = [version["metric"] for version in report("out", "log", "--metric", "wobble")]
    assert shown == [{"name": "wobble", "value": value} for value in (0.75, 0.25)]
    assert "wobble = 0.75" in ckptsafe("-C", "out", "show").stdout
    assert "loss, val_loss, wobble" in ckptsafe("-C", "out", "log", "-m", "x", status=1).stderr


def test_a_metrics_name_stays_text():
    name = "a\x1b[31m loss\n%41"
    train(f"series(**{{{name!r}: [2, 1]}})")
    assert metrics() == [{name: 2}, {name: 1}]
    for command in ["log"], ["show", "best"], ["status"], ["log", "-m", name], ["show", "best:x"]:
        done = ckptsafe("-C", "out", *command, status=None)
        assert "a\\x1b[31m loss\\n%41" in done.stdout + done.stderr
        assert "\x1b" not in done.stdout + done.stderr
