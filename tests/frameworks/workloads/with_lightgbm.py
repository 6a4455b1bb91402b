"""LightGBM's library, saving under the names that its command line gives to snapshots."""

import os

import kit
import lightgbm
from table_kit import FEATURES, TARGETS

PERIOD = 100
SNAPSHOT = "out/LightGBM_model.txt.snapshot_iter_"
OPTIONS = {"num_leaves": 4, "num_threads": 1, "deterministic": True, "verbosity": -1}

booster = None
if saved := kit.highest(SNAPSHOT + "*"):
    booster = lightgbm.Booster(model_file=f"{SNAPSHOT}{saved}")
    kit.resumed(booster.current_iteration() // PERIOD, [booster.predict(FEATURES)])

os.makedirs("out", exist_ok=True)
for step in kit.steps_after(saved // PERIOD):
    data = lightgbm.Dataset(FEATURES, TARGETS)
    booster = lightgbm.train(OPTIONS, data, PERIOD, init_model=booster)
    kit.trained(step, [booster.predict(FEATURES)])
    booster.save_model(f"{SNAPSHOT}{booster.current_iteration()}")
