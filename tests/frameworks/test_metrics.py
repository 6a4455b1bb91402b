"""The metrics that real trainers save, against the trainers' own records."""

import json

import pytest
from support import ckptsafe, log, report

TRAINER = """
import json, torch, transformers
torch.manual_seed(0)
sizes = {"n_layer": 1, "n_head": 1, "n_embd": 16, "n_positions": 8, "vocab_size": 32}
rows = [{"input_ids": row, "labels": row} for row in torch.randint(32, (12, 8))]
trainer = transformers.Trainer(
    transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)),
    transformers.TrainingArguments(
        "out", max_steps=12, learning_rate=0.02, logging_steps=1, save_steps=2, save_total_limit=1,
        eval_strategy="steps", eval_steps=4, use_cpu=True, disable_tqdm=True, report_to=[],
    ),
    train_dataset=rows[:8],
    eval_dataset=rows[8:],
)
trainer.remove_callback(transformers.PrinterCallback)
trainer.train()
print(json.dumps(trainer.state.log_history))
"""

LIGHTNING = """
import lightning, torch
from lightning.pytorch.callbacks import ModelCheckpoint

class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Linear(2, 1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)

    def training_step(self, *_):
        self.log("val/wobble", [1.0, 5.0, 3.0][self.current_epoch])
        self.log("acc", [0.25, 0.5, 0.75][self.current_epoch])
        return self.net(torch.ones(2)).sum()

saver = ModelCheckpoint("out", "{epoch}-{acc:.2f}", "val/wobble", mode="max", save_top_k=-1)
lightning.Trainer(
    max_epochs=3, accelerator="cpu", logger=False, enable_progress_bar=False, callbacks=[saver]
).fit(Module(), torch.utils.data.DataLoader([0]))
"""

pytestmark = pytest.mark.xdist_group("torch")


def test_trainers_evaluation_loss_goes_to_the_checkpoint_of_its_step_alone(launchers):
    history = json.loads(launchers.get("torch", True).run(TRAINER).stdout)
    saved = {each["step"]: each["metrics"] for each in log("out") if each["kind"] == "save"}
    assert sorted(saved) == [2, 4, 6, 8, 10, 12]
    for name in "loss", "eval_loss", "grad_norm", "learning_rate":
        logged = {each["step"]: each[name] for each in history if name in each}
        expected = [logged.get(step) for step in saved]
        assert [metrics.get(name) for metrics in saved.values()] == pytest.approx(expected)
    best = min((each for each in history if "eval_loss" in each), key=lambda row: row["eval_loss"])
    assert report("out", "show", "best")["step"] == best["step"]
    assert "LOSS  EVAL_LOSS" in ckptsafe("-C", "out", "log").stdout
    ckptsafe("-C", "out", "status", "--check")


def test_lightnings_monitor_gives_its_name_and_its_direction(launchers):
    launchers.get("torch", True).run(LIGHTNING)
    newest = {"val/wobble": 3, "best_val/wobble": 5, "acc": 0.75, "lr": 0.01}
    assert log("out")[0]["metrics"] == newest
    assert report("out", "show", "best")["epoch"] == 1
    assert (
        "val/wobble 5 (the likeliest metric; higher" in ckptsafe("-C", "out", "show", "best").stderr
    )
