"""Trainings whose saves hold real arrays, which may have NaNs and Infs."""

import sys

from . import protected

ARRAYS = """
import math, os, pickle, sys, numpy as np
os.makedirs("out", exist_ok=True)
def save(epoch, weight, masked=2):
    mask = np.array([-math.inf] * masked + [0.0] * (8 - masked), "f4")
    with open("out/model.pt", "wb") as file:
        state = {"epoch": epoch, "loss": 1 / epoch, "w": np.full(8, weight, "f4"), "mask": mask}
        pickle.dump(state, file, 4)
"""


def train(code, **options):
    return protected(sys.executable, "-c", ARRAYS + code, **options)
