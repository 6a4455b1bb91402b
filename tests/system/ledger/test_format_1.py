"""Every build must open tests/fixtures/store-1, a store of format 1. It is never made anew.

It has packs with deltas, a loose copy, a bundle of ledger segments, a tag, a symlink, a pruned
version, a rollback, and the log of a writer whose save no command has folded yet.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, ckptsafe, log, protected, python


def weights(epoch):
    return np.arange(1000, dtype="f4") / 7 + np.float32(epoch / 1024)


def assert_holds(folder, epoch):
    with np.load(f"{folder}/model.npz") as saved:
        assert saved["epoch"] == epoch and np.array_equal(saved["w"], weights(epoch))


@pytest.fixture(autouse=True)
def _store():
    shutil.copytree(ROOT / "tests/fixtures/store-1", "out/.ckptsafe")


def test_its_versions_are_listed_and_restored():
    ckptsafe("-C", "out", "verify")
    versions = {version["version"]: version for version in log("out")}
    assert 1 not in versions and versions[3]["tags"] == ["good"]
    for number, epoch in {2: 2, 3: 3, 4: 4, 5: 2, 6: 5, 7: 6}.items():
        assert versions[number]["epoch"] == epoch
        ckptsafe("-C", "out", "restore", f"v{number}", "--to", f"v{number}")
        assert_holds(f"v{number}", epoch)
    assert os.readlink("v7/last.pt") == "model.npz"


def test_it_can_be_rolled_back_and_carried_on():
    ckptsafe("-C", "out", "rollback", "good")
    assert_holds("out", 3)
    protected(*python("import numpy; numpy.savez('out/model.npz', epoch=7)"))
    for command in ("pack", "verify"):
        ckptsafe("-C", "out", command)
    assert log("out")[0]["epoch"] == 7 and Path("out/last.pt").is_symlink()
