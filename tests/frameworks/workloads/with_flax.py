"""flax's own msgpack checkpoints, with Orbax off, keeping the newest."""

import flax
import kit
from flax.training import checkpoints
from numpy_kit import learn, start

PERIOD = 100

flax.config.update("flax_use_orbax_checkpointing", False)
done, (weights, momentum) = 0, start()
if saved := checkpoints.restore_checkpoint("out", None):
    done, weights, momentum = saved["step"] // PERIOD, saved["params"], saved["opt_state"]
    kit.resumed(done, [weights, momentum])

for step in kit.steps_after(done):
    weights, momentum = learn(weights, momentum)
    kit.trained(step, [weights, momentum])
    state = {"step": step * PERIOD, "params": weights, "opt_state": momentum}
    checkpoints.save_checkpoint("out", state, state["step"])
