"""`ckptsafe rollback`."""

from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, messages, protected, snapshot, start
from support.pair_saves import PAIRS
from support.refusals import refused
from support.saves import epoch_in, program, wait_until_paused


def test_a_dry_run_changes_nothing(three_epochs):
    files, versions = snapshot("out"), log("out")
    assert "model.pt" in ckptsafe("-C", "out", "rollback", "epoch=1", "--dry-run").stdout
    assert (snapshot("out"), log("out")) == (files, versions)


def test_rollback_leaves_other_files_alone(three_epochs):
    Path("out/train.log").write_text("notes")
    ckptsafe("-C", "out", "rollback", "epoch=1")
    assert Path("out/train.log").read_text() == "notes"


def pair_epochs():
    return epoch_in("out/net.pt"), epoch_in("out/optimizer.pt")


@pytest.mark.parametrize("path", ["net.pt", "out/net.pt"])
def test_rollback_of_one_member_moves_only_that_and_warns_of_the_split(pairs, path):
    [warning] = messages(ckptsafe("-C", "out", "rollback", "epoch=2", "--", path))
    assert "splits a checkpoint: 'optimizer.pt'" in warning
    assert pair_epochs() == (2, 4)
    ckptsafe("-C", "out", "recover")
    assert pair_epochs() == (2, 4)


def test_rollback_of_a_whole_group_by_its_paths_leaves_the_rest_and_does_not_warn():
    protected(*program(PAIRS + "        save(f'out/snapshot_{epoch}.pt', epoch)"))
    done = ckptsafe("-C", "out", "rollback", "epoch=2", "--", "net.pt", "optimizer.pt")
    assert messages(done) == []
    assert pair_epochs() == (2, 2)
    assert epoch_in("out/snapshot_4.pt") == 4


def test_rollback_with_an_unknown_path_among_its_paths_changes_nothing(pairs):
    ckptsafe("-C", "out", "pack")  # or the keeper may fill in the log between the two readings
    before = snapshot("out"), log("out")
    refused = ckptsafe("-C", "out", "rollback", "v2", "--", "net.pt", "absent.pt", status=1)
    assert "neither v2 nor the live files have 'absent.pt'" in refused.stderr
    assert (snapshot("out"), log("out")) == before


def test_rollback_is_refused_while_a_writer_lives():
    code = "save('out/model.pt', 1); save('out/model.pt', 2); pause()"
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        said = refused("-C", "out", "rollback", "epoch=1")
        assert str(writer.pid) in said and "--force" in said
        ckptsafe("-C", "out", "rollback", "epoch=1", "--force")
    assert epoch_in("out/model.pt") == 1
