"""The step from format 1 to format 2, on two stores that are never made anew.

The release of format 1 wrote tests/fixtures/store-1-adam: five epochs with Adam's state, the last
one loose, and v2 tagged. tests/fixtures/store-2 is that store under `config keep-optimizer 2`.
"""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import ROOT, ckptsafe, log, report


def assert_holds_all_but_the_optimizer_state_of(dropped):
    ckptsafe("-C", "out", "verify")
    assert [version["version"] for version in log("out") if version["optimizer_dropped"]] == dropped
    for epoch in range(1, 6):
        weights = torch.arange(3000.0) / 7 + epoch / 1024
        ckptsafe("-C", "out", "export", f"epoch={epoch}", "-o", "w.safetensors")
        assert torch.equal(load_file("w.safetensors")["fc.weight"], weights)
        if epoch not in dropped:
            ckptsafe("-C", "out", "restore", f"epoch={epoch}", "--to", f"epoch-{epoch}")
            state = torch.load(f"epoch-{epoch}/model.pt")["optimizer"]["state"][0]
            assert torch.equal(state["exp_avg"], weights * 0.5)


def test_a_released_store_keeps_its_format_until_optimizer_state_is_dropped():
    shutil.copytree(ROOT / "tests/fixtures/store-1-adam", "out/.ckptsafe")
    for command in "rollback v5", "config keep 9", "pack":
        ckptsafe("-C", "out", *command.split())
    assert_holds_all_but_the_optimizer_state_of([])
    assert Path("out/.ckptsafe/format").read_text() == "ckptsafe store format 1\n"


@pytest.mark.parametrize("fixture", ["store-1-adam", "store-2"])
def test_both_end_in_format_2_with_every_weight(fixture):
    shutil.copytree(ROOT / "tests/fixtures" / fixture, "out/.ckptsafe")
    dropped = report("out", "prune", "--keep-optimizer", "2")["optimizer_dropped"]
    assert dropped == ([] if fixture == "store-2" else [1, 3])
    assert_holds_all_but_the_optimizer_state_of([3, 1])
    assert Path("out/.ckptsafe/format").read_text() == "ckptsafe store format 2\n"
