"""A version as JSON."""

import os

from support import log, protected
from support.saves import program


def test_live_marks_each_experiment_s_version_while_its_files_stand():
    protected(*program("save('out/a.pt', 1); save('out/a.pt', 2)"))
    protected(*program("save('out/b.pt', 1)"))
    assert [version["live"] for version in log("out")] == [True, True, False]
    os.remove("out/b.pt")
    assert [version["live"] for version in log("out")] == [False, True, False]
