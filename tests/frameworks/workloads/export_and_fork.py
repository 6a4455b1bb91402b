"""Trains, exports and forks in one process, since the import takes longer than all the rest.

Arguments: the framework and the ckptsafe program."""

import os
import shutil
import subprocess
import sys

import torch
from safetensors.torch import load_file


def ckptsafe(*args):
    subprocess.run([sys.argv[2], "-C", *args], check=True)


def assert_equal(model, wanted):
    torch.testing.assert_close(dict(model.state_dict()), dict(wanted), rtol=0, atol=0)


def mean(states, dtype):
    return {n: (sum(s[n].double() for s in states) / len(states)).to(dtype) for n in states[0]}


def copy_of(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def with_trainer():
    import transformers
    from transformers.trainer_utils import get_last_checkpoint

    states = {}

    class Remember(transformers.TrainerCallback):
        def on_save(self, args, state, control, model, **_):
            states[args.output_dir, state.global_step] = copy_of(model)

    def train(out, resume=None):
        torch.manual_seed(0)
        sizes = {"n_layer": 1, "n_head": 1, "n_embd": 16, "n_positions": 8, "vocab_size": 32}
        config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
        settings = {"max_steps": 4, "save_steps": 1, "save_total_limit": 2, "learning_rate": 0.01}
        trainer = transformers.Trainer(
            transformers.GPT2LMHeadModel(config),
            transformers.TrainingArguments(out, use_cpu=True, disable_tqdm=True, **settings),
            train_dataset=[{"input_ids": row, "labels": row} for row in torch.randint(32, (40, 8))],
            callbacks=[Remember()],
        )
        trainer.train(resume_from_checkpoint=resume)
        return trainer.model

    def pretrained(directory, *args, dtype=torch.float32):
        ckptsafe(directory, "export", *args, "-o", "exported/model.safetensors")
        model, found = transformers.AutoModelForCausalLM.from_pretrained(
            "exported", dtype=dtype, output_loading_info=True
        )
        assert not any(found.values()), found
        assert model.lm_head.weight is model.transformer.wte.weight
        return model

    model = train("out")
    os.mkdir("exported")
    shutil.copy("out/checkpoint-4/config.json", "exported")
    assert_equal(pretrained("out", "step=1"), states["out", 1])
    averaged = pretrained(
        "out", "step=1", "step=2", "step=3", "--average", "--dtype", "bf16", dtype=torch.bfloat16
    )
    assert_equal(averaged, mean([states["out", step] for step in (1, 2, 3)], torch.bfloat16))

    model.save_pretrained("shards", max_shard_size="4KB")
    assert os.path.exists("shards/model.safetensors.index.json")
    ckptsafe("shards", "commit")
    assert_equal(pretrained("shards", "latest"), states["out", 4])
    os.mkdir("pickled")
    torch.save(model.state_dict(), "pickled/pytorch_model.bin")
    assert_equal(pretrained("pickled", "latest"), states["out", 4])

    ckptsafe("out", "fork", "step=2", "branch")
    assert_equal(train("branch", get_last_checkpoint("branch")), states["out", 4])
    assert [step for out, step in states if out == "branch"] == [3, 4]


def with_lightning():
    import lightning
    from lightning.pytorch.callbacks import ModelCheckpoint

    states = {}

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = torch.nn.Linear(4, 4)

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), lr=0.01)

        def training_step(self, *_):
            return self.net(torch.ones(4)).square().sum()

        def on_train_epoch_end(self):
            states.setdefault(self.global_step, copy_of(self))

    def train(out):
        model, saving = Module(), ModelCheckpoint(out, save_last="link")
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(max_epochs=4, accelerator="cpu", callbacks=[saving], **quiet)
        trainer.fit(model, torch.utils.data.DataLoader([0]), ckpt_path="last")
        return model

    model = train("out")
    ckptsafe("out", "export", "step=1", "step=2", "--average", "-o", "mean.safetensors")
    model.load_state_dict(load_file("mean.safetensors"))
    assert_equal(model, mean([states[1], states[2]], torch.float32))
    ckptsafe("out", "fork", "step=2", "branch")
    assert_equal(train("branch"), states[4])


{"trainer": with_trainer, "lightning": with_lightning}[sys.argv[1]]()
