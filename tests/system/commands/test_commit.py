"""`ckptsafe commit`."""

from support import ckptsafe, log, run
from support.saves import program


def test_commit_takes_in_unprotected_files_under_a_given_epoch():
    run(*program("save('out/model.pt', 1)"))
    ckptsafe("-C", "out", "commit", "--epoch", "40")
    assert [version["epoch"] for version in log("out")] == [40]
