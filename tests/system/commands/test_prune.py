"""`ckptsafe prune`."""

import os
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, protected, report, run, snapshot
from support.big_saves import BIG, MIB, epochs, train
from support.saves import epoch_in, program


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


@pytest.mark.parametrize(
    "flags", ["", "--keep 0", "--keep two", "--max-size 1,5GB", "--older-than 7", "--older-than 3M"]
)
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


def test_recursive_prunes_every_history_and_removed_empties_the_trash():
    train("for run in 'abc':\n for epoch in 1, 2, 3: big(f'runs/{run}/out/model.pt', epoch)")
    protected("rm", "-r", "runs/c")
    before = report(".", "ls")
    would = report(".", "prune", "-r", "--keep", "1", "--removed", "--dry-run")
    assert [row["pruned"] for row in would["histories"]] == [[1, 2]] * 2 and len(
        would["removed"]
    ) == 1
    assert [row["versions"] for row in report(".", "ls")] == [row["versions"] for row in before]

    assert report(".", "prune", "-r", "--keep", "1")["freed_bytes"] > 3.9 * MIB
    assert sorted(row["versions"] for row in report(".", "ls")) == [1, 1, 4]
    assert report(".", "prune", "--removed", "--older-than", "1d", "-r")["removed"] == []
    assert report(".", "prune", "--removed")["freed_bytes"] > 3 * MIB
    assert sorted(os.listdir("runs")) == ["a", "b"]


def test_older_than_spares_what_is_younger_and_what_another_rule_keeps():
    code = "for epoch in {}: big('out/model.pt', epoch, 9000)"
    (faketime,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    earlier = {"LD_PRELOAD": f"{SHIM}:{faketime}", "FAKETIME": "-10d", "CKPTSAFE_KEEPER": "off"}
    run(*program(BIG + code.format("1, 2, 3")), env=earlier | {"NO_FAKE_STAT": 1})
    train(code.format("4, 5"))
    assert report("out", "prune", "--older-than", "2 weeks")["pruned"] == []
    assert report("out", "prune", "--older-than", "7d", "--keep", "3")["pruned"] == [1, 2]
    assert report("out", "prune", "--older-than", "0s")["pruned"] == [3, 4]
