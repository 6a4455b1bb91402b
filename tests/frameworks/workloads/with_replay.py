"""Stands in for a writer (the variant, a class in replays/), with its files in its order."""

import os

import kit
import replays
from replays.state import State

writer, state = replays.by_name(kit.VARIANT), State()
os.makedirs("out", exist_ok=True)
os.chdir("out")
done = writer.resume(state) or 0
if done:
    kit.resumed(done, state.arrays())

for number in kit.steps_after(done):
    state.learn()
    kit.trained(number, state.arrays())
    writer.save(state, number)
