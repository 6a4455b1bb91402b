"""`ckptsafe prune`."""

import pytest
from support import ckptsafe, log, report, snapshot
from support.big_saves import MIB, epochs, train
from support.saves import epoch_in


@pytest.fixture
def ten_epochs():
    train("for epoch in range(1, 11): big('out/model.pt', epoch)")


@pytest.mark.parametrize(
    "flags, kept",
    [
        ("--keep 3", [10, 9, 8]),
        ("--keep-every 4", [10, 8, 4]),
        ("--keep 2 --keep-every 5", [10, 9, 5]),
        ("--max-size 3.5M", [10, 9, 8]),
        ("--max-size 1k", [10]),
    ],
)
def test_prune_keeps_what_is_asked_and_gives_the_rest_back(ten_epochs, flags, kept):
    live = snapshot("out")
    would = report("out", "prune", "--dry-run", *flags.split())["pruned"]
    assert len(log("out")) == 10
    assert report("out", "prune", *flags.split())["pruned"] == would
    assert epochs() == kept
    assert report("out", "status")["stored_bytes"] < (len(kept) + 0.5) * MIB
    assert snapshot("out") == live
    ckptsafe("-C", "out", "verify")


@pytest.mark.parametrize("flags", ["", "--keep 0", "--keep two", "--max-size 1,5GB"])
def test_prune_refuses_a_rule_that_it_cannot_read(three_epochs, flags):
    ckptsafe("-C", "out", "prune", *flags.split(), status=2)
    assert len(log("out")) == 3


def test_a_tagged_version_outlasts_any_pruning_and_numbers_never_come_back(ten_epochs):
    ckptsafe("-C", "out", "tag", "good", "epoch=2")
    ckptsafe("-C", "out", "prune", "--max-size", "1")
    assert epochs() == [10, 2]
    assert "pruned" in ckptsafe("-C", "out", "rollback", "v5", status=1).stderr
    ckptsafe("-C", "out", "rollback", "good")
    assert epoch_in("out/model.pt") == 2
    assert [version["version"] for version in log("out")] == [11, 10, 2]
