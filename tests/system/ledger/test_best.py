"""Which version is the best, and by what."""

import os
import shutil

import pytest
from support import ckptsafe, log, messages, report
from support.metric_saves import train

THREE = "series(loss=[4, 3, 2, 1], val_loss=[3, 1, 2, 2.5], acc=[1, 2, 9, 3], wobble=[1, 5, 3, 7])"


def best(ref="best"):
    return report("out", "show", ref)["epoch"]


def said(*args, **options):
    return ckptsafe("-C", "out", *args, **options).stderr


def epochs():
    return sorted(version["epoch"] for version in log("out"))


def test_best_goes_by_the_validation_loss_and_says_so():
    train(THREE)
    assert best() == 2 and report("out", "status")["best"] == 2
    assert "val_loss 1 (the validation loss; lower is better)" in said("show", "best")
    ckptsafe("-C", "out", "rollback", "best")
    assert log("out")[0]["metrics"] == {"loss": 3, "val_loss": 1, "acc": 2, "wobble": 5}
    assert report("out", "show", "best")["version"] == 2


@pytest.mark.parametrize(
    "columns, epoch, name",
    [
        ("loss=[3, 2, 1], val_acc=[1, 3, 2]", 2, "val_acc"),
        ("best_loss=[3, 2, 2], accuracy=[1, 2, 3], lr=[1, 2, 3]", 3, "accuracy"),
        ("best_loss=[3, 2, 2]", 2, "best_loss"),
    ],
)
def test_without_one_it_goes_by_the_likeliest_metric(columns, epoch, name):
    train(f"series({columns})")
    assert best() == epoch and f"with {name} " in said("show", "best")


def test_a_metric_can_be_named_and_its_direction_given():
    train(THREE)
    refs = ["best:acc", "best:ACC", "best:loss", "best:loss:max", "best:wobble:min"]
    assert [best(ref) for ref in refs] == [3, 3, 4, 1, 1]
    assert "higher is better" in said("show", "best:acc")
    assert "these were saved: loss, val_loss, acc, wobble" in said("show", "best:f1", status=1)


def test_an_unclear_direction_is_asked_for():
    train("series(wobble=[1, 5, 3])")
    for ref in "best", "best:wobble":
        assert "best:wobble:min or best:wobble:max" in said("rollback", ref, status=1)
    assert "add :min or :max" in said("config", "metric", "wobble", status=2)
    assert "lower or higher" in said("prune", "--keep-best", "1", status=1)
    assert epochs() == [1, 2, 3]
    ckptsafe("-C", "out", "config", "metric", "wobble:max")
    assert best() == best("best:wobble") == 2


def test_the_stored_metric_decides_and_a_jobs_own_wins():
    train(THREE)
    assert "higher is better" in ckptsafe("-C", "out", "config", "metric", "acc").stdout
    assert best() == 3 and report("out", "config")["metric"] == "acc"
    train("series(5, loss=[9], wobble=[8])", env={"CKPTSAFE_METRIC": "wobble:min"})
    assert best() == 1
    assert "wobble:min, by its job's CKPTSAFE_METRIC" in ckptsafe("-C", "out", "explain").stdout


def test_no_metric_means_no_best():
    train("checkpoint(1); checkpoint(2)")
    assert "none was saved with a metric" in said("show", "best", status=1)


def test_weights_with_nans_are_never_the_best():
    train("series(loss=[2, 1]); checkpoint(3, [math.nan] * 600, loss=0.0)")
    assert best() == 2


def test_a_tag_wins_over_the_word():
    train(THREE)
    ckptsafe("-C", "out", "tag", "best", "v4")
    ckptsafe("-C", "out", "tag", "last-good", "v1")
    assert [best(), best("best:val_loss"), best("last-good")] == [4, 2, 1]


def test_a_path_may_follow_either_form():
    train(THREE)
    for ref, epoch in {"best": 2, "best:acc": 3, "best:wobble:max": 4}.items():
        assert report("out", "inspect", f"{ref}:model.safetensors")["epoch"] == epoch
    assert "epoch: 3 -> 4" in ckptsafe("-C", "out", "diff", "best:acc", "latest").stdout


def test_keep_best_by_itself_prunes_all_but_the_best_and_the_newest():
    train("series(val_loss=[5, 1, 4, 2, 3, 3.1, 3.2])")
    shutil.copytree("out", "copy")
    assert "the best 2 by val_loss" in said("prune", "--keep-best", "2")
    assert epochs() == [2, 4, 7]
    shutil.rmtree("out"), os.rename("copy", "out")
    ckptsafe("-C", "out", "prune", "--keep-best", "1", "--keep", "2")
    assert epochs() == [2, 6, 7]
    ckptsafe("-C", "out", "restore", "best", "--to", "restored")


def test_a_stored_keep_best_spares_and_never_prunes():
    train("series(val_loss=[5, 1, 4, 2, 3, 3.1, 3.2])")
    assert "only spares" in messages(ckptsafe("-C", "out", "config", "keep-best", "2"))[0]
    ckptsafe("-C", "out", "pack")
    assert len(epochs()) == 7
    ckptsafe("-C", "out", "config", "max-size", "1K")
    ckptsafe("-C", "out", "pack")
    assert epochs() == [2, 4, 7]


def test_a_jobs_keep_best_spares_from_its_keep():
    train("series(acc=[1, 9, 2, 3, 4])", env={"CKPTSAFE_KEEP": "1", "CKPTSAFE_KEEP_BEST": "1"})
    ckptsafe("-C", "out", "pack")
    assert epochs() == [2, 5]
