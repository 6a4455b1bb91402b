"""Real training runs, healthy and sabotaged, each saved in the four ways of KINDS.

usage: train.py FOLDER SEED...    Run it protected. A run's `truth.json` says how good each
checkpoint really was, by a measure that is saved in none of them.
"""

import json
import math
import sys
from pathlib import Path
from pydoc_data.topics import topics

import torch
from torch import nn
from torch.nn import functional

CHECKPOINTS, STEPS_BETWEEN = 30, 25
STEPS = CHECKPOINTS * STEPS_BETWEEN
KINDS = ("mean-loss", "batch-loss", "validation-loss", "no-loss")
HEALTHY = ("steady", "noisy", "warm-up", "restarts", "decay", "overfit")
SABOTAGED = ("jolt", "high-rate", "rising-rate", "bad-labels", "huge-update")


def spirals(count):
    labels, radius = torch.randint(4, (count,)), torch.rand(count)
    angle = labels * math.pi / 2 + radius * 5 + torch.randn(count) * 0.25
    return torch.stack([angle.sin(), angle.cos()], 1) * radius[:, None] * 3, labels


def gratings(count):
    labels, axis = torch.randint(6, (count,)), torch.arange(8.0)
    turn = (labels * math.pi / 6)[:, None, None]
    wave = axis[:, None] * turn.cos() + axis * turn.sin() + torch.rand(count, 1, 1) * 6
    return (wave.sin() + torch.randn(count, 8, 8) * 1.5)[:, None], labels


def prose(count):
    text = torch.tensor(list(" ".join(" ".join(topics.values()).split()).encode())) % 128
    windows = text[torch.randint(len(text) - 9, (count, 1)) + torch.arange(9)]
    return windows[:, :-1], windows[:, -1]


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.letters, self.places = nn.Embedding(128, 32), nn.Parameter(torch.randn(8, 32))
        self.block = nn.TransformerEncoderLayer(32, 2, 64, 0, batch_first=True, norm_first=True)
        self.head = nn.Linear(32, 128)

    def forward(self, letters):
        return self.head(self.block(self.letters(letters) + self.places)[:, -1])


def perceptron():
    return nn.Sequential(
        nn.Linear(2, 48), nn.ReLU(), nn.Linear(48, 48), nn.ReLU(), nn.Linear(48, 4)
    )


def convolutional():
    layers = [nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, 6))


TASKS = {
    "mlp": (spirals, perceptron, lambda weights: torch.optim.Adam(weights, 5e-3)),
    "cnn": (gratings, convolutional, lambda weights: torch.optim.SGD(weights, 0.02, 0.9)),
    "transformer": (prose, Transformer, lambda weights: torch.optim.AdamW(weights, 4e-3)),
}


def rate_factor(scenario, step, onset):
    since = step - onset
    return {
        "noisy": 2,
        "warm-up": min(1, (step + 1) / 200),
        "restarts": 1 + math.cos(math.pi * (step % 200) / 200),
        "decay": 0.2 ** (step // 250),
        "jolt": 25 if 0 <= since < 4 else 1,
        "high-rate": 100 if since >= 0 else 1,
        "rising-rate": 1.02 ** max(0, since),
    }.get(scenario, 1)


def measure(model, inputs, labels):
    with torch.no_grad():
        loss = functional.cross_entropy(model.eval()(inputs), labels).item()
    model.train()
    return loss


def train(folder, task, scenario, seed):
    torch.manual_seed(seed)
    make_data, make_model, make_optimizer = TASKS[task]
    inputs, labels = make_data(200 if scenario == "overfit" else 20000)
    held_out, model = make_data(400), make_model()
    optimizer = make_optimizer(model.parameters())
    rate, onset = optimizer.param_groups[0]["lr"], int(torch.randint(200, 450, ()))
    truth, losses = [measure(model, inputs[:400], labels[:400])], []
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = rate * rate_factor(scenario, step, onset)
        batch = torch.randint(len(labels), (8 if scenario == "noisy" else 32,))
        wrong = scenario == "bad-labels" and step >= onset
        loss = functional.cross_entropy(model(inputs[batch]), labels[batch.roll(int(wrong))])
        optimizer.zero_grad()
        loss.backward()
        if scenario == "huge-update" and step == onset:
            optimizer.param_groups[0]["lr"] *= 1000
        optimizer.step()
        losses.append(loss.item())
        if (step + 1) % STEPS_BETWEEN:
            continue
        mean = sum(losses[-STEPS_BETWEEN:]) / STEPS_BETWEEN
        extras = (
            {"loss": mean, "optimizer": optimizer.state_dict()},
            {"loss": losses[-1]},
            {"val_loss": measure(model, *held_out)},
            {},
        )
        for kind, extra in zip(KINDS, extras, strict=True):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            state = {"step": step + 1, "model": model.state_dict(), **extra}
            torch.save(state, folder / kind / "model.pt")
        truth.append(measure(model, inputs[:400], labels[:400]))
    (folder / "truth.json").write_text(json.dumps({"onset": onset // STEPS_BETWEEN, "loss": truth}))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for seed in sys.argv[2:]:
        for task in TASKS:
            for scenario in HEALTHY + SABOTAGED:
                train(Path(sys.argv[1], f"{task}.{scenario}.{seed}x"), task, scenario, int(seed))
