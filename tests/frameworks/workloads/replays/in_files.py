"""Writers that keep checkpoints side by side in one folder, in formats that Python has at hand."""

import io
import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import torch
from kit import highest

from .files import append_line, read_json, read_pointer, relink, remove, write_json
from .state import PERIOD, loss


def write_pickle(path, value):
    Path(path).write_bytes(pickle.dumps(value, 4))


def read_pickle(path):
    return pickle.loads(Path(path).read_bytes())


class Fairseq:
    def save(self, state, n):
        name = f"checkpoint{n}.pt"
        extra = {"train_iterator": {"epoch": n}, "val_loss": loss(n)}
        torch.save(state.whole(extra_state=extra), f"{name}.tmp")
        os.rename(f"{name}.tmp", name)
        shutil.copyfile(name, "checkpoint_best.pt")
        shutil.copyfile(name, "checkpoint_last.pt")
        remove(f"checkpoint{n - 2}.pt")

    def resume(self, state):
        if os.path.exists("checkpoint_last.pt"):
            return state.load_whole("checkpoint_last.pt")["extra_state"]["train_iterator"]["epoch"]


class Composer:
    def name(self, n):
        return f"ep{n}-ba{n * PERIOD}-rank0.pt"

    def save(self, state, n):
        torch.save(
            {"state": state.whole(timestamp={"epoch": n, "batch": n * PERIOD})}, self.name(n)
        )
        relink(self.name(n), "latest-rank0.pt")
        remove(self.name(n - 1))

    def resume(self, state):
        if os.path.exists("latest-rank0.pt"):
            saved = torch.load("latest-rank0.pt")["state"]
            state.model, state.optimizer = saved["model"], saved["optimizer"]
            return saved["timestamp"]["epoch"]


class Detectron2:
    def name(self, n):
        return f"model_{n * PERIOD - 1:07}.pth"

    def save(self, state, n):
        torch.save(state.whole(iteration=n * PERIOD - 1), self.name(n))
        Path("last_checkpoint").write_text(self.name(n))
        remove(self.name(n - 2))

    def resume(self, state):
        if (name := read_pointer("last_checkpoint")) is not None:
            return (state.load_whole(name)["iteration"] + 1) // PERIOD


class Mmengine:
    def save(self, state, n):
        remove(f"epoch_{n - 1}.pth")
        torch.save(state.whole(meta={"epoch": n, "iter": n * PERIOD}), f"epoch_{n}.pth")
        Path("last_checkpoint").write_text(os.path.abspath(f"epoch_{n}.pth"))

    def resume(self, state):
        if (path := read_pointer("last_checkpoint")) is not None:
            return state.load_whole(path)["meta"]["epoch"]


class Timm:
    def save(self, state, n):
        torch.save(state.whole(epoch=n - 1, metric=loss(n)), "tmp.pth.tar")
        relink("tmp.pth.tar", "last.pth.tar", os.rename)
        remove(f"checkpoint-{n - 3}.pth.tar")
        relink("last.pth.tar", f"checkpoint-{n - 1}.pth.tar", os.link)
        relink("last.pth.tar", "model_best.pth.tar", os.link)

    def resume(self, state):
        if os.path.exists("last.pth.tar"):
            return state.load_whole("last.pth.tar")["epoch"] + 1


class Ultralytics:
    """Its second epoch is no better than the first."""

    def save(self, state, n):
        append_line("../results.csv", f"{n},{loss(n)}")
        improved = n != 2
        saved = io.BytesIO()
        torch.save(state.whole(epoch=n - 1, best_fitness=1 - loss(n if improved else 1)), saved)
        Path("last.pt").write_bytes(saved.getvalue())
        if improved:
            Path("best.pt").write_bytes(saved.getvalue())

    def resume(self, state):
        if os.path.exists("last.pt"):
            return state.load_whole("last.pt")["epoch"] + 1


class ESPnet:
    def save(self, state, n):
        torch.save(state.whole(reporter={"epoch": n}), "checkpoint.pth")
        torch.save(state.model, f"{n}epoch.pth")
        relink(f"{n}epoch.pth", "latest.pth")
        relink(f"{n}epoch.pth", "valid.loss.best.pth")
        remove(f"{n - 2}epoch.pth")

    def resume(self, state):
        if os.path.exists("checkpoint.pth"):
            return state.load_whole("checkpoint.pth")["reporter"]["epoch"]


class KerasBackup:
    def save(self, state, n):
        with h5py.File("latest.weights.h5", "w") as file:
            file["layers/dense/vars/0"], file["optimizer/vars/0"] = state.arrays()
        write_json("training_metadata.json", epoch=n, batch=0)

    def resume(self, state):
        if os.path.exists("latest.weights.h5"):
            with h5py.File("latest.weights.h5") as file:
                state.weights = file["layers/dense/vars/0"][:]
                state.momentum = file["optimizer/vars/0"][:]
            return read_json("training_metadata.json")["epoch"]


class PaddleOCR:
    def save(self, state, n):
        write_pickle("latest.pdparams", {"linear.weight": state.weights})
        write_pickle("latest.pdopt", {"linear.w_0_velocity_0": state.momentum})
        write_pickle("latest.states", {"epoch": n, "global_step": n * PERIOD})

    def resume(self, state):
        if os.path.exists("latest.pdparams"):
            state.weights = read_pickle("latest.pdparams")["linear.weight"]
            state.momentum = read_pickle("latest.pdopt")["linear.w_0_velocity_0"]
            return read_pickle("latest.states")["epoch"]


class StableBaselines3:
    """Its user names the checkpoint: here the newest that has its last file."""

    def save(self, state, n):
        step = n * PERIOD
        with zipfile.ZipFile(f"rl_model_{step}_steps.zip", "w") as archive:
            archive.writestr(zipfile.ZipInfo("data"), json.dumps({"num_timesteps": step}))
            for name, part in {"policy": state.model, "policy.optimizer": state.optimizer}.items():
                with archive.open(f"{name}.pth", "w", force_zip64=True) as member:
                    torch.save(part, member)
            archive.writestr(zipfile.ZipInfo("_stable_baselines3_version"), "2.9.2")
            archive.writestr(zipfile.ZipInfo("system_info.txt"), "- OS: Linux")
        write_pickle(f"rl_model_replay_buffer_{step}_steps.pkl", {"rewards": np.ones(step)})
        write_pickle(f"rl_model_vecnormalize_{step}_steps.pkl", {"count": step})

    def resume(self, state):
        if step := highest("rl_model_vecnormalize_*_steps.pkl"):
            with zipfile.ZipFile(f"rl_model_{step}_steps.zip") as archive:
                state.model = torch.load(archive.open("policy.pth"))
                state.optimizer = torch.load(archive.open("policy.optimizer.pth"))
            read_pickle(f"rl_model_replay_buffer_{step}_steps.pkl")
            return read_pickle(f"rl_model_vecnormalize_{step}_steps.pkl")["count"] // PERIOD


class Equinox:
    def save(self, state, n):
        with open("model.eqx", "wb") as file:
            for leaf in (n, *state.arrays()):
                np.save(file, leaf)

    def resume(self, state):
        if os.path.exists("model.eqx"):
            with open("model.eqx", "rb") as file:
                n, state.weights, state.momentum = (np.load(file) for _ in range(3))
            return int(n)
