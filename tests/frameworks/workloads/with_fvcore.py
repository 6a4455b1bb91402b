"""fvcore's PeriodicCheckpointer, as detectron2 uses it, keeping two checkpoints."""

import os

import kit
from fvcore.common.checkpoint import Checkpointer, PeriodicCheckpointer
from torch_kit import arrays, learn, net_and_optimizer

PERIOD = 100

net, optimizer = net_and_optimizer()
checkpointer = Checkpointer(net, "out", optimizer=optimizer)
done = (checkpointer.resume_or_load("").get("iteration", -1) + 1) // PERIOD
if done:
    kit.resumed(done, arrays(net, optimizer))

os.makedirs("out", exist_ok=True)
periodic = PeriodicCheckpointer(checkpointer, PERIOD, max_to_keep=2)
for step in kit.steps_after(done):
    learn(net, optimizer, step)
    kit.trained(step, arrays(net, optimizer))
    periodic.step(step * PERIOD - 1)
