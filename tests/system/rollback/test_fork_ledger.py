"""Which of the original's records a fork has."""

import os
from pathlib import Path

import pytest
from crash.rig.forge import add_segment, record
from support import ckptsafe, log, report, snapshot
from support.forks import epochs, five_epochs, fork, train
from support.refusals import refused
from support.saves import epoch_in
from support.trainers import KILLED, resume


def ledger_of(directory):
    return "".join(path.read_text() for path in Path(directory, ".ckptsafe/ledger").iterdir())


def test_tags_and_prunings_count_whenever_they_were_made():
    five_epochs()
    for name, ref in ("early", "v2"), ("moved", "v1"), ("late", "v5"):
        ckptsafe("-C", "out", "tag", name, ref)
    ckptsafe("-C", "out", "tag", "moved", "v5", "--force")
    ckptsafe("-C", "out", "prune", "--keep", "2")
    fork("v4")
    assert [(v["version"], v["tags"]) for v in log("branch")] == [(4, []), (2, ["early"])]
    assert epochs("branch") == [2, 4]


def test_the_best_is_the_best_up_to_the_fork_s_version():
    five_epochs()
    fork("v3")
    assert [report(out, "show", "best:loss")["epoch"] for out in ("out", "branch")] == [5, 3]


def test_records_of_unknown_types_follow_their_versions():
    five_epochs()
    future = [record("future", n=number, note=f"about%20v{number}") for number in (2, 3)]
    add_segment(Path("out/.ckptsafe"), *future)
    fork("v2")
    assert future[0].decode() in ledger_of("branch") and "about%20v3" not in ledger_of("branch")


def test_a_rollback_can_be_forked_and_undone_there():
    five_epochs()
    ckptsafe("-C", "out", "rollback", "v2")
    fork("v6")
    assert epoch_in("branch/model.pt") == 2 and log("branch")[0]["source"] == 2
    ckptsafe("-C", "branch", "rollback", "v5")
    assert (epoch_in("branch/model.pt"), epoch_in("out/model.pt")) == (5, 2)


IN_TURN = """
for epoch in 1, 2, 3:
    time.sleep(0.03)
    noisy(sys.argv[1], epoch + 10 * int(sys.argv[2]), 10_000)
"""


def test_only_the_version_s_own_experiment_follows():
    for number, name in enumerate(("narrow", "wide", "deep")):
        train(IN_TURN, f"out/{name}.pt", number)
    ckptsafe("-C", "out", "tag", "theirs", "v1")
    ckptsafe("-C", "out", "pack")
    assert "left out 1 file of other experiments" in fork("v5").stdout
    assert sorted(snapshot("branch")) == ["wide.pt"]
    assert [(v["version"], v["epoch"]) for v in log("branch")] == [(5, 12), (4, 11)]
    assert "narrow" not in ledger_of("branch") and "theirs" not in ledger_of("branch")
    train(IN_TURN, "branch/wide.pt", 5)
    assert epochs("branch") == [11, 12, 51, 52, 53]
    assert len(report("branch", "explain")["experiments"]) == 1


@pytest.mark.parametrize(("out", "path"), [("out/3", "net.pt"), ("out", "3/net.pt")])
def test_a_numbered_experiment_becomes_the_whole_directory_if_it_is_named(out, path):
    for trial in 2, 3, 4:
        train(IN_TURN, f"out/{trial}/net.pt", trial)
    fork("epoch=32", out=out)
    assert [name for name in snapshot("branch") if name != "3"] == [path]
    assert epochs("branch") == [31, 32]
    ckptsafe("-C", "branch", "rollback", "previous")
    assert epoch_in(f"branch/{path}") == 31


def test_the_fork_is_no_neighbour_of_the_original():
    """Directories that one run saved to are rolled back together."""
    train("""
for epoch in 1, 2, 3:
    time.sleep(0.05)
    save(f"run/models/model-{epoch}.pt", epoch), save(f"run/optim/optimizer-{epoch}.pt", epoch)
""")
    done = fork("epoch=2", "run/branch", out="run/models")
    assert f"the rest of this checkpoint is in '{os.getcwd()}/run/optim'" in done.stderr
    train("save('run/branch/model-3.pt', 9)")
    assert report("run/branch", "rollback", "epoch=1")["neighbours"] == []
    assert len(snapshot("run/optim")) == 3
    ckptsafe("-C", "run/branch", "rollback", "epoch=9")
    gone_back = report("run/optim", "rollback", "epoch=1")["neighbours"]
    assert [Path(other["directory"]).name for other in gone_back] == ["models"]


def test_a_broken_version_is_forked_as_it_is_and_recovery_leaves_it():
    code = """
for epoch in 1, 2, 3, 4:
    time.sleep(0.05)
    save("out/model.pt", epoch)
    if epoch == 4:
        die()
    save("out/optimizer.pt", epoch)
"""
    train(code, status=KILLED)
    assert fork("latest", "whole").stderr == ""
    assert resume("whole/model.pt", "whole/optimizer.pt") == ([3, 3], [])
    assert "v4 is incomplete" in fork("v4").stderr
    assert resume("branch/model.pt", "branch/optimizer.pt") == ([4, 3], [])
    assert resume("out/model.pt", "out/optimizer.pt")[0] == [3, 3]


def test_dropped_optimizer_state_stays_marked_and_its_version_is_refused():
    train("""
for epoch in 1, 2, 3:
    time.sleep(0.05)
    save("out/model.pt", epoch), save("out/optimizer.pt", epoch + 10)
""")
    ckptsafe("-C", "out", "prune", "--keep-optimizer", "2")
    assert "was dropped" in refused("-C", "out", "fork", "v1", "branch")
    assert os.listdir() == ["out"]
    fork("v2")
    assert [version["optimizer_dropped"] for version in log("branch")] == [False, True]
    assert Path("branch/.ckptsafe/format").read_text() == "ckptsafe store format 2\n"
    ckptsafe("-C", "branch", "verify")


def test_a_lost_part_of_the_ledger_costs_the_fork_only_its_versions():
    for epoch in 1, 2, 3:
        train(f"save('out/model.pt', {epoch})")
        log("out")
    for path in Path("out/.ckptsafe").glob("[lm]*/0*"):
        if " version n=2 " in path.read_text():
            path.write_text("lost")
    fork("v3")
    assert epochs("branch")[-1] == 3
