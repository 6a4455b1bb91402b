"""Writers that make a folder for each checkpoint."""

import os
import re
from pathlib import Path

import torch
from kit import highest
from safetensors.torch import load_file, save_file

from .files import (
    new_folder,
    read_dcp,
    read_json,
    read_pointer,
    read_yaml,
    relink,
    remove,
    write_dcp,
    write_json,
    write_yaml,
)
from .state import PERIOD, loss

TRACKER = Path("latest_checkpointed_iteration.txt")
RANDOM_STATE = {"rng_state": torch.arange(16, dtype=torch.uint8)}


def write_megatron(folder, state):
    write_dcp(folder, state)
    write_json(f"{folder}/metadata.json", sharded_backend="torch_dist")


def read_megatron(folder, state):
    read_json(f"{folder}/metadata.json")
    read_dcp(folder, state)


class Megatron:
    def save(self, state, n):
        write_megatron(f"iter_{n * PERIOD:07}", state)
        TRACKER.write_text(str(n * PERIOD))
        remove(f"iter_{(n - 2) * PERIOD:07}")

    def resume(self, state):
        if (step := read_pointer(TRACKER)) is not None:
            read_megatron(f"iter_{int(step):07}", state)
            return int(step) // PERIOD


class NeMo:
    """It keeps the best two and the last. A marker stands beside a folder while that changes."""

    def name(self, n):
        return f"default--val_loss={loss(n):.4f}-epoch={n - 1}-step={n * PERIOD - 1}"

    def marker(self, folder):
        return Path(f"{folder}-unfinished")

    def save(self, state, n):
        for suffix, kept in (("", 2), ("-last", 1)):
            folder = self.name(n) + suffix
            self.marker(folder).touch()
            write_megatron(f"{folder}/weights", state)
            context = new_folder(f"{folder}/context")
            write_json(context / "io.json", root="trainer")
            write_yaml(context / "model.yaml", num_layers=1)
            self.marker(folder).unlink()
            if n > kept:
                old = self.name(n - kept) + suffix
                self.marker(old).touch()
                remove(old)
                self.marker(old).unlink()

    def resume(self, state):
        if finished := [path for path in Path().glob("*-last") if not self.marker(path).exists()]:
            folder = max(finished, key=os.path.getmtime)
            read_json(folder / "context/io.json")
            read_megatron(folder / "weights", state)
            return int(re.search(r"epoch=(\d+)", folder.name)[1]) + 1


class Torchtitan:
    def save(self, state, n):
        write_dcp(f"step-{n * PERIOD}", state)
        remove(f"step-{(n - 2) * PERIOD}")

    def resume(self, state):
        if step := highest("step-*/.metadata"):
            read_dcp(f"step-{step}", state)
            return step // PERIOD


class Torchtune:
    """The weights get a folder an epoch, but the optimizer has one place for all."""

    SHARDS = [f"model-{shard:05}-of-00002.safetensors" for shard in (1, 2)]
    RECIPE = "recipe_state/recipe_state.pt"

    def save(self, state, n):
        folder = new_folder(f"epoch_{n - 1}")
        names = {f"layers.{index}.weight": shard for index, shard in enumerate(self.SHARDS)}
        for name, half in zip(names, state.model["layer.weight"].chunk(2), strict=True):
            save_file({name: half}, folder / names[name], {"format": "pt"})
        write_json(folder / "model.safetensors.index.json", weight_map=names)
        write_json(folder / "config.json", model_type="llama")
        new_folder("recipe_state")
        torch.save({"optimizer": state.optimizer, "epochs_run": n}, self.RECIPE)

    def resume(self, state):
        if folders := sorted(Path().glob("epoch_*")):
            read_json(folders[-1] / "config.json")
            names = read_json(folders[-1] / "model.safetensors.index.json")["weight_map"]
            halves = [load_file(folders[-1] / shard)[name] for name, shard in names.items()]
            recipe = torch.load(self.RECIPE)
            state.model, state.optimizer = {"layer.weight": torch.cat(halves)}, recipe["optimizer"]
            return recipe["epochs_run"]


class OLMo:
    def save(self, state, n):
        final, staging = f"step{n * PERIOD}", f"step{n * PERIOD}-tmp"
        remove(staging)
        progress = {"global_step": n * PERIOD, "epoch": 0}
        for part, saved in {
            "model": state.model,
            "optim": state.optimizer,
            "train": progress,
        }.items():
            torch.save(saved, new_folder(f"{staging}/{part}") / "rank0.pt")
        write_yaml(f"{staging}/config.yaml", run_name="olmo")
        os.rename(staging, final)
        relink(final, "latest")
        remove(f"step{(n - 1) * PERIOD}")

    def resume(self, state):
        if step := highest("step*"):
            state.model = torch.load(f"step{step}/model/rank0.pt")
            state.optimizer = torch.load(f"step{step}/optim/rank0.pt")
            return torch.load(f"step{step}/train/rank0.pt")["global_step"] // PERIOD


class Verl:
    """It deletes the old actor before the new checkpoint is finished, and leaves its data.pt."""

    def part(self, step, name):
        return f"global_step_{step}/actor/{name}_world_size_1_rank_0.pt"

    def save(self, state, n):
        step = n * PERIOD
        actor = new_folder(f"global_step_{step}/actor")
        torch.save(state.model, self.part(step, "model"))
        torch.save(state.optimizer, self.part(step, "optim"))
        extra = {"lr_scheduler": {"last_epoch": step}, "rng": RANDOM_STATE}
        torch.save(extra, self.part(step, "extra_state"))
        write_json(new_folder(actor / "huggingface") / "config.json", model_type="qwen2")
        write_json(actor / "fsdp_config.json", world_size=1)
        remove(f"global_step_{step - PERIOD}/actor")
        torch.save({"_num_yielded": step}, f"global_step_{step}/data.pt")
        TRACKER.write_text(str(step))

    def resume(self, state):
        if (step := read_pointer(TRACKER)) is not None:
            state.model = torch.load(self.part(step, "model"))
            state.optimizer = torch.load(self.part(step, "optim"))
            torch.load(self.part(step, "extra_state"))
            return torch.load(f"global_step_{step}/data.pt")["_num_yielded"] // PERIOD


class Litgpt:
    def save(self, state, n):
        step = n * PERIOD
        folder = new_folder(f"step-{step:08}")
        torch.save(state.whole(iter_num=step, step_count=step), folder / "lit_model.pth")
        write_yaml(folder / "hyperparameters.yaml", model_name="pythia")
        write_yaml(folder / "model_config.yaml", n_layer=1)

    def resume(self, state):
        if step := highest("step-*/lit_model.pth"):
            return state.load_whole(f"step-{step:08}/lit_model.pth")["step_count"] // PERIOD


class LeRobot:
    def save(self, state, n):
        folder = f"{n * PERIOD:06}"
        policy = new_folder(f"{folder}/pretrained_model")
        write_json(policy / "config.json", type="act")
        save_file(state.model, policy / "model.safetensors")
        write_json(policy / "train_config.json", batch_size=8)
        training = new_folder(f"{folder}/training_state")
        write_json(training / "training_step.json", step=n * PERIOD)
        save_file(RANDOM_STATE, training / "rng_state.safetensors")
        save_file(state.moments, training / "optimizer_state.safetensors")
        write_json(training / "optimizer_param_groups.json", lr=0.01)
        write_json(training / "scheduler_state.json", last_epoch=n * PERIOD)
        relink(folder, "last")

    def resume(self, state):
        if os.path.lexists("last"):
            for config in ("pretrained_model/train_config", "training_state/scheduler_state"):
                read_json(f"last/{config}.json")
            load_file("last/training_state/rng_state.safetensors")
            state.model = load_file("last/pretrained_model/model.safetensors")
            state.moments = load_file("last/training_state/optimizer_state.safetensors")
            return read_json("last/training_state/training_step.json")["step"] // PERIOD


class Kohya:
    """A file to publish, then accelerate's files in a folder to resume from."""

    def save(self, state, n):
        labels = {"ss_epoch": str(n), "ss_steps": str(n * PERIOD)}
        save_file(state.model, f"lora-{n:06}.safetensors", labels)
        remove(f"lora-{n - 2:06}.safetensors")
        folder = new_folder(f"lora-{n:06}-state")
        write_json(folder / "train_state.json", current_epoch=n, current_step=n * PERIOD)
        save_file(state.model, folder / "model.safetensors")
        torch.save(state.optimizer, folder / "optimizer.bin")
        torch.save({"last_epoch": n * PERIOD, "base_lrs": [0.01]}, folder / "scheduler.bin")
        torch.save(RANDOM_STATE, folder / "random_states_0.pkl")
        remove(f"lora-{n - 2:06}-state")

    def resume(self, state):
        if n := highest("lora-*-state"):
            folder = Path(f"lora-{n:06}-state")
            state.model = load_file(folder / "model.safetensors")
            state.optimizer = torch.load(folder / "optimizer.bin")
            torch.load(folder / "scheduler.bin")
            return read_json(folder / "train_state.json")["current_epoch"]


class SpeechBrain:
    """The file that makes a folder count as a checkpoint comes first."""

    def name(self, n):
        return f"CKPT+2026-01-01+10-{7 * n:02}-{50 - 9 * n:02}+00"

    def save(self, state, n):
        folder = new_folder(self.name(n))
        write_yaml(folder / "CKPT.yaml", loss=loss(n), unixtime=1767261650.5 + 411 * n)
        torch.save(state.model, folder / "model.ckpt")
        (folder / "counter.ckpt").write_text(str(n))
        write_yaml(folder / "brain.ckpt", optimizer_step=n * PERIOD)
        torch.save(state.optimizer, folder / "optimizer.ckpt")
        remove(self.name(n - 1))

    def resume(self, state):
        if described := list(Path().glob("CKPT*/CKPT.yaml")):
            folder = max(described, key=lambda path: read_yaml(path)["unixtime"]).parent
            state.model = torch.load(folder / "model.ckpt")
            state.optimizer = torch.load(folder / "optimizer.ckpt")
            return int((folder / "counter.ckpt").read_text())
