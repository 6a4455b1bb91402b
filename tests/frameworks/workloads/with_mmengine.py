"""mmengine's Runner, whose CheckpointHook deletes the one old checkpoint before it saves."""

import os

import kit
import torch
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.runner import Runner
from torch_kit import Net, arrays, batch


class Model(BaseModel):
    def __init__(self):
        super().__init__()
        self.net = Net()

    def forward(self, x, mode):
        return self.net(x)


class Report(Hook):
    def before_train(self, runner):
        if runner.epoch:
            kit.resumed(runner.epoch, arrays(runner.model, runner.optim_wrapper.optimizer))

    def after_train_epoch(self, runner):
        kit.trained(runner.epoch + 1, arrays(runner.model, runner.optim_wrapper.optimizer))


# Its checkpoints hold objects of its own, which PyTorch no longer loads unasked.
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
Runner(
    Model(),
    work_dir="out",
    train_dataloader=torch.utils.data.DataLoader([{"x": x} for x in batch(0)], batch_size=2),
    train_cfg={"by_epoch": True, "max_epochs": kit.LAST},
    optim_wrapper={"optimizer": {"type": "Adam", "lr": 0.01}},
    default_hooks={"checkpoint": {"type": "CheckpointHook", "interval": 1, "max_keep_ckpts": 1}},
    custom_hooks=[Report()],
    randomness={"seed": 0},
    log_level="ERROR",
    resume=True,
).train()
