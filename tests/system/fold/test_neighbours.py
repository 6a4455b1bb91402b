"""A checkpoint whose files lie in neighbouring directories goes back as one."""

import pytest
from support import ckptsafe, run, snapshot, wait_for
from support.processes import strays
from support.saves import epoch_in
from support.trainers import KILLED, KILLED_BEFORE_THE_OPTIMIZER, resume, train

NEIGHBOURS = {"model": "run/weights/net.pt", "optimizer": "run/solver/optimizer.pt"}


@pytest.mark.parametrize("order", [1, -1], ids=["model-first", "optimizer-first"])
def test_members_in_neighbouring_folders_are_recovered_together(order):
    train(KILLED_BEFORE_THE_OPTIMIZER.format(**NEIGHBOURS), status=KILLED)
    assert resume(*list(NEIGHBOURS.values())[::order])[0] == [3, 3]


@pytest.mark.parametrize("named", ["run/weights", "run/solver"])
def test_members_in_neighbouring_folders_are_rolled_back_together(named):
    train("""
        for epoch in range(1, 5):
            work()
            save("run/weights/net.pt", epoch), save("run/solver/optimizer.pt", epoch)
    """)
    ckptsafe("-C", named, "rollback", "epoch=2")
    assert [epoch_in(path) for path in NEIGHBOURS.values()] == [2, 2]


def train_and_copy(copied, copy):
    train("""
        for epoch in range(1, 5):
            work()
            save("run/weights/net.pt", epoch), save("run/solver/optimizer.pt", epoch)
    """)
    for folder in "weights", "solver":
        ckptsafe("-C", f"run/{folder}", "pack")
    wait_for(lambda: not strays(), "the keepers to end")
    run("cp", "-a", f"run/{copied}", f"run/{copy}")


def test_the_rollback_of_a_copy_of_a_folder_moves_no_neighbour_of_the_original():
    train_and_copy("weights", "weights2")
    said = ckptsafe("-C", "run/weights2", "rollback", "epoch=2").stderr
    assert epoch_in("run/weights2/net.pt") == 2
    assert [epoch_in(path) for path in NEIGHBOURS.values()] == [4, 4]
    assert "run/solver rollback v2" in said


@pytest.mark.parametrize("copied", ["weights", "solver"])
@pytest.mark.parametrize("copy", ["a_weights", "z_weights"])
def test_a_copy_of_a_folder_is_not_rolled_back_with_its_neighbours(copied, copy):
    train_and_copy(copied, copy)
    before = snapshot(f"run/{copy}")
    ckptsafe("-C", "run/weights", "rollback", "epoch=2")
    assert [epoch_in(path) for path in NEIGHBOURS.values()] == [2, 2]
    assert snapshot(f"run/{copy}") == before
