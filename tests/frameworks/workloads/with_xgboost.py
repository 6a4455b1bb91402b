"""XGBoost's TrainingCheckPoint, which names a model for its last round, counted from 0."""

import os

import kit
import xgboost
from table_kit import FEATURES, TARGETS

PERIOD = 100


def arrays(booster):
    return [memoryview(booster.save_raw())]


class Report(xgboost.callback.TrainingCallback):
    def after_iteration(self, booster, *_):
        step, beyond = divmod(booster.num_boosted_rounds() - 1, PERIOD)
        if step and not beyond:
            kit.trained(step, arrays(booster))


booster, rounds = None, 0
if saved := kit.highest("out/model_*.ubj"):
    booster = xgboost.Booster(model_file=f"out/model_{saved}.ubj")
    rounds = booster.num_boosted_rounds()
    kit.resumed(rounds // PERIOD, arrays(booster))

os.makedirs("out", exist_ok=True)
xgboost.train(
    {"max_depth": 2, "eta": 0.05, "nthread": 1},
    xgboost.DMatrix(FEATURES, TARGETS),
    kit.LAST * PERIOD + 1 - rounds,
    xgb_model=booster,
    callbacks=[Report(), xgboost.callback.TrainingCheckPoint("out", interval=PERIOD)],
)
