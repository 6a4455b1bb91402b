"""Which versions pruning spares."""

from support import ckptsafe
from support.big_saves import epochs, train
from support.saves import epoch_in


def test_a_file_that_a_kept_version_still_holds_outlasts_the_version_that_saved_it():
    train("big('out/best.pt', 1)\nfor epoch in range(1, 6): big('out/model.pt', epoch)")
    ckptsafe("-C", "out", "prune", "--keep", "1")
    ckptsafe("-C", "out", "restore", "latest", "--to", "copy")
    assert (epoch_in("copy/best.pt"), epoch_in("copy/model.pt")) == (1, 5)


def test_one_busy_experiment_does_not_push_out_another_s_history():
    train("for epoch in 1, 2, 3: big('out/a.pt', epoch)")
    train("for epoch in range(11, 16): big('out/b.pt', epoch)")
    ckptsafe("-C", "out", "prune", "--keep", "2")
    assert epochs() == [15, 14, 3, 2]
