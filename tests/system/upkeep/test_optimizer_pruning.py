"""keep-optimizer drops old optimizer state, keeps every weight, and serves no altered file."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import ckptsafe, log, protected, report, snapshot
from support.big_saves import epochs, train
from support.history_mount import HISTORY, NO_KEEPER, error_of, mount
from support.saves import epoch_in


def weights(epoch):
    generator = torch.Generator().manual_seed(epoch)
    return {"fc.weight": torch.randn(300, 300, generator=generator), "fc.bias": torch.ones(300)}


def adam():
    slots = {"step": torch.tensor(7.0), "exp_avg": torch.randn(300, 300)}
    slots["exp_avg_sq"] = torch.rand(300, 300)
    return {"state": {0: slots}, "param_groups": [{"lr": 0.1, "params": [0]}]}


def save_series(make, count=5, name="model.pt", env=NO_KEEPER, **options):
    os.makedirs("out", exist_ok=True)
    for epoch in range(1, count + 1):
        torch.save(make(epoch), f"source-{epoch}", **options)
        protected("cp", f"source-{epoch}", f"out/{name}", env=env)


def usual(epoch):
    return {"epoch": epoch, "state_dict": weights(epoch), "optimizer": adam()}


def marked():
    return [version["version"] for version in log("out") if version["optimizer_dropped"]]


def assert_exports(number, epoch=None):
    ckptsafe("-C", "out", "export", f"v{number}", "-o", "w.safetensors")
    torch.testing.assert_close(load_file("w.safetensors"), weights(epoch or number), rtol=0, atol=0)


@pytest.fixture
def stripped():
    save_series(usual)
    ckptsafe("-C", "out", "prune", "--keep-optimizer", "2")


SHAPES = {
    "a dict": (usual, {}),
    "the legacy format": (usual, {"_use_new_zipfile_serialization": False}),
    "Lightning's": (lambda e: {"state_dict": weights(e), "optimizer_states": [adam(), adam()]}, {}),
    "a tuple": (lambda e: (adam(), weights(e), e), {}),
    "keys of its own": (lambda e: {"opt": adam(), "net": weights(e)}, {}),
}


@pytest.mark.parametrize("packed", [False, True], ids=["loose", "packed"])
@pytest.mark.parametrize("make, options", SHAPES.values(), ids=SHAPES)
def test_old_versions_shrink_to_their_weights(make, options, packed):
    save_series(make, **options)
    ckptsafe("-C", "out", "tag", "golden", "v2")
    if packed:
        ckptsafe("-C", "out", "pack")
    live, size = snapshot("out"), os.path.getsize("source-1")
    would = report("out", "prune", "--keep-optimizer", "2", "--dry-run")["optimizer_dropped"]
    assert marked() == []
    assert report("out", "prune", "--keep-optimizer", "2")["optimizer_dropped"] == would == [1, 3]
    ckptsafe("-C", "out", "pack")
    assert marked() == [3, 1] and snapshot("out") == live
    assert ckptsafe("-C", "out", "log").stdout.count("(no optimizer)") == 2
    assert report("out", "status")["stored_bytes"] < 3 * size + 2 * 360_000
    for number in range(1, 6):
        assert_exports(number)
    for number in 2, 4:
        ckptsafe("-C", "out", "restore", f"v{number}", "--to", f"v{number}")
        assert Path(f"v{number}/model.pt").read_bytes() == Path(f"source-{number}").read_bytes()
    ckptsafe("-C", "out", "verify")


def test_a_file_that_lacks_tensors_is_never_served_and_each_refusal_names_export(stripped):
    live = snapshot("out")
    for command in (
        "restore v1 --to copy",
        "rollback v1",
        "rollback v1 -n",
        "rollback v1 -- model.pt",
    ):
        refusal = ckptsafe("-C", "out", *command.replace("-n", "--dry-run").split(), status=1)
        assert "ckptsafe export v1" in refusal.stderr
    assert snapshot("out") == live and not os.path.exists("copy")
    mount()
    for path in HISTORY / "versions/v1/model.pt", HISTORY / "files/model.pt/v1":
        assert error_of(path.read_bytes) == errno.ENODATA
        assert f"{path.name}.dropped.txt" in os.listdir(path.parent)
        assert "ckptsafe export v1" in Path(f"{path}.dropped.txt").read_text()
    assert error_of((HISTORY / "rollback").write_text, "v1")
    assert "export" in (HISTORY / "rollback").read_text()
    assert (HISTORY / "versions/v4/model.pt").read_bytes() == Path("source-4").read_bytes()


def test_inspect_and_diff_show_what_is_left(stripped):
    assert [t["name"] for t in report("out", "inspect", "v1:model.pt")["tensors"]] == [
        "state_dict.fc.weight",
        "state_dict.fc.bias",
    ]
    changed = json.loads(ckptsafe("-C", "out", "diff", "v1", "v5", "--json", status=None).stdout)
    assert not [row for row in changed["tensors"] if "optimizer" in row["name"]]
    assert "state_dict.fc.weight" in [row["name"] for row in changed["tensors"]]


def test_whole_files_of_optimizer_state_go_and_the_rest_can_be_restored():
    names = "model.pt", "optimizer.pt", "scheduler.pt"
    code = f"for epoch in range(1, 6): [big(f'out/{{name}}', epoch) for name in {names}]"
    train(code, env={"CKPTSAFE_KEEP_OPTIMIZER": "2"})
    assert marked() == [3, 2, 1] and len(epochs()) == 5
    assert [file["optimizer_dropped"] for file in log("out")[-1]["files"]] == [False, True, False]
    assert 12 < report("out", "status")["stored_bytes"] / (1 << 20) < 12.5
    ckptsafe("-C", "out", "restore", "v1", "--to", "some", "model.pt")
    assert "export" in ckptsafe("-C", "out", "restore", "v1", "--to", "all", status=1).stderr
    assert sorted(os.listdir("all")) == ["model.pt", "scheduler.pt"]
    assert "export" in ckptsafe("-C", "out", "rollback", "v1", status=1).stderr
    ckptsafe("-C", "out", "diff", "v1", "v5", status=None)
    ckptsafe("-C", "out", "rollback", "v1", "--", "model.pt")
    assert epoch_in("out/model.pt") == 1 == epoch_in("some/model.pt")
    ckptsafe("-C", "out", "verify")


def shares_its_storage(epoch):
    model = weights(epoch)
    return {"model": model, "optimizer": {"params": list(model.values())}}


NOT_PROVEN = {
    "model.pt": lambda e: {
        "optical_flow.weight": torch.randn(99),
        "opt.state.0.w": torch.randn(99),
    },
    "shared.pt": shares_its_storage,
    "optimizer.pt": lambda e: {"blob": os.urandom(9000), "all": torch.randn(99)},  # it came alone
    "zero_pp_rank_0_optim_states.pt": lambda e: {
        "optimizer_state_dict": {"base": adam(), "fp32_flat_groups": [torch.randn(9999)]}
    },
}


@pytest.mark.parametrize("name", NOT_PROVEN)
def test_what_may_be_the_only_copy_of_the_weights_stays(name):
    save_series(NOT_PROVEN[name], 3, name)
    assert report("out", "prune", "--keep-optimizer", "1")["optimizer_dropped"] == []
    ckptsafe("-C", "out", "restore", "v1", "--to", "copy")
    assert report("out", "status")["format"] == 1


def test_the_last_finite_version_can_still_be_resumed_from():
    def diverges(epoch):
        state = usual(epoch)
        state["state_dict"]["fc.bias"] *= float("nan") if epoch > 2 else 1
        return state

    save_series(diverges)
    assert report("out", "prune", "--keep-optimizer", "1")["optimizer_dropped"] == [1, 3, 4]
    ckptsafe("-C", "out", "rollback", "last-finite")


def test_bytes_that_are_saved_again_after_they_were_dropped_are_whole(stripped):
    protected("cp", "source-1", "out/model.pt", env=NO_KEEPER)
    protected("cp", "source-5", "out/model.pt", env=NO_KEEPER)
    ckptsafe("-C", "out", "pack")
    ckptsafe("-C", "out", "restore", "v6", "--to", "copy")
    assert Path("copy/model.pt").read_bytes() == Path("source-1").read_bytes()
    assert_exports(1)


def test_a_pushed_history_comes_back_with_its_weights_and_its_format(stripped):
    ckptsafe("-C", "out", "push", "remote")
    shutil.rmtree("out")
    ckptsafe("-C", "out", "pull", "remote")
    assert marked() == [3, 2, 1] and report("out", "status")["format"] == 2
    assert_exports(2)
    ckptsafe("-C", "out", "verify")


def test_real_lightning_checkpoints_keep_their_weights(torch_run):
    code = """
        import lightning, torch
        class Net(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.fc = torch.nn.Linear(200, 200)
            def training_step(self, batch):
                return self.fc(batch).square().mean()
            def configure_optimizers(self):
                return torch.optim.Adam(self.parameters())
            def on_save_checkpoint(self, checkpoint):
                torch.save(self.state_dict(), f"weights-{self.current_epoch}.log")
        saver = lightning.pytorch.callbacks.ModelCheckpoint("out")
        trainer = lightning.Trainer(max_epochs=4, callbacks=[saver], logger=False,
                                    enable_progress_bar=False, accelerator="cpu")
        trainer.fit(Net(), torch.utils.data.DataLoader(torch.randn(4, 200), batch_size=2))
    """
    torch_run(code)
    assert report("out", "prune", "--keep-optimizer", "1")["optimizer_dropped"]
    assert [v["epoch"] for v in log("out") if v["optimizer_dropped"]] == [2, 1, 0]
    for epoch in range(4):
        ckptsafe("-C", "out", "export", f"epoch={epoch}", "-o", "w.safetensors")
        saved = dict(torch.load(f"weights-{epoch}.log"))
        torch.testing.assert_close(load_file("w.safetensors"), saved, rtol=0, atol=0)
