"""The weights and momentum that a replay trains, in the shapes that writers save them in."""

import numpy as np
import torch
from numpy_kit import learn, start

PERIOD = 100  # steps from one checkpoint to the next


def loss(n):
    return round(1 / (n + 1), 4)


class State:
    def __init__(self):
        self.weights, self.momentum = start()

    def learn(self):
        self.weights, self.momentum = learn(self.weights, self.momentum)

    def arrays(self):
        return [self.weights, self.momentum]

    @property
    def model(self):
        return {"layer.weight": torch.from_numpy(self.weights)}

    @model.setter
    def model(self, saved):
        self.weights = saved["layer.weight"].numpy()

    @property
    def moments(self):
        return {"momentum_buffer": torch.from_numpy(self.momentum)}

    @moments.setter
    def moments(self, saved):
        self.momentum = saved["momentum_buffer"].numpy()

    @property
    def optimizer(self):
        return {"state": {0: self.moments}, "param_groups": [{"lr": 0.01, "params": [0]}]}

    @optimizer.setter
    def optimizer(self, saved):
        self.moments = saved["state"][0]

    @property
    def raw(self):
        return np.stack(self.arrays()).tobytes()

    @raw.setter
    def raw(self, saved):
        self.weights, self.momentum = np.frombuffer(saved).reshape(2, *self.weights.shape)

    def whole(self, **more):
        """Everything, for one file."""
        return {"model": self.model, "optimizer": self.optimizer, **more}

    def load_whole(self, path):
        saved = torch.load(path)
        self.model, self.optimizer = saved["model"], saved["optimizer"]
        return saved
