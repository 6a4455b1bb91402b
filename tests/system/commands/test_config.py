"""`ckptsafe config`."""

import os
import shutil
import signal

import pytest
from support import ckptsafe, log, protected, report
from support.big_saves import epochs, train
from support.saves import epoch_in, program


def test_values_are_stored_shown_and_unset(three_epochs):
    assert set(report("out", "config").values()) == {None}
    ckptsafe("-C", "out", "config", "keep", "2")
    ckptsafe("-C", "out", "config", "max-size", "1.5 GB")
    assert ckptsafe("-C", "out", "config", "max-size").stdout == "1.5 GB\n"
    assert report("out", "config", "max-size") == {"max-size": 1_500_000_000}
    assert len(log("out")) == 3
    assert report("out", "prune")["pruned"] == [1]
    ckptsafe("-C", "out", "config", "--unset", "keep")
    assert ckptsafe("-C", "out", "config", "keep").stdout == ""
    assert report("out", "config")["max-size"]


@pytest.mark.parametrize(
    "args", ["keep 0", "keep two", "max-size 1,5G", "colour red", "--unset", "--unset keep 1"]
)
def test_a_bad_call_changes_nothing(args):
    ckptsafe("-C", "out", "config", *args.split(), status=2)
    assert os.listdir() == []


def test_a_declared_set_is_required_of_every_job():
    ckptsafe("-C", "out", "config", "set", "a.pt:b.pt")
    code = "save('out/a.pt', 1); save('out/b.pt', 1); save('out/a.pt', 2); die()"
    protected(*program(code), status=-signal.SIGKILL)
    assert report("out", "explain")["recovery"]["groups"][0]["reason"]["code"] == "lacks-declared"
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/a.pt") == 1


def test_a_declared_file_that_is_never_protected_undoes_no_good_work():
    assert "CKPTSAFE_INCLUDE" in ckptsafe("-C", "out", "config", "set", "a.pt:b.log").stderr
    code = "for e in 1, 2: save('out/a.pt', e); save('out/b.log', e)\ndie()"
    protected(*program(code), status=-signal.SIGKILL)
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/a.pt") == 2


def test_the_keeper_pushes_to_the_stored_remote_but_not_from_a_copy_of_the_store():
    ckptsafe("-C", "out", "config", "remote", "remote")
    train("big('out/model.pt', 1, 9000)")
    shutil.copytree("out", "copy")
    train("big('copy/model.pt', 2, 9000)")
    assert "not used" in ckptsafe("-C", "copy", "config").stderr
    ckptsafe("-C", "pulled", "pull", "remote")
    assert epochs("pulled") == [1]
