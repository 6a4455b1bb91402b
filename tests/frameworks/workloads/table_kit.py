"""The data of the workloads that boost trees."""

import numpy as np

FEATURES = np.random.default_rng(0).normal(size=(200, 4))
TARGETS = np.sin(FEATURES).sum(axis=1)
