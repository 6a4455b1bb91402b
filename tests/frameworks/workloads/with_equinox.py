"""equinox's leaves, one after another in a single file."""

import os

import equinox
import kit
from numpy_kit import learn, start

done, state = 0, start()
if os.path.exists("out/model.eqx"):
    done, state = equinox.tree_deserialise_leaves("out/model", (done, state))
    kit.resumed(done, state)

os.makedirs("out", exist_ok=True)
for step in kit.steps_after(done):
    state = learn(*state)
    kit.trained(step, state)
    equinox.tree_serialise_leaves("out/model", (step, state))
