"""Trainings that need no framework, and whose saves hold real float weights and metrics."""

import textwrap

from . import protected
from .saves import program

METRICS = """
import json, math, random, struct

def weights(epoch, size=1.0, pace=0.01):
    '''Weights of that size, which move by about `pace` of it in each epoch.'''
    start, way = random.Random(1), random.Random(2)
    return [size * (start.gauss(0, 1) + epoch * pace * way.gauss(0, 1)) for _ in range(600)]

def checkpoint(epoch, values=None, path="out/model.safetensors", **metrics):
    values = weights(epoch) if values is None else values
    metrics = {"epoch": epoch, **metrics} if epoch else metrics
    head = json.dumps({
        "__metadata__": {name: str(value) for name, value in metrics.items()},
        "fc.weight": {"dtype": "F32", "shape": [len(values)], "data_offsets": [0, 4 * len(values)]},
    }).encode()
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(struct.pack(f"<Q{len(head)}s{len(values)}f", len(head), head, *values))

def series(first=1, **columns):
    for epoch, row in enumerate(zip(*columns.values()), first):
        checkpoint(epoch, **dict(zip(columns, row)))
"""

FALLING = [2, 1.2, 0.8, 0.6, 0.5]


def with_metrics(code, *args):
    return program(METRICS + textwrap.dedent(code), *args)


def train(code, env=None, **options):
    """Without a keeper, so that only commands judge and prune."""
    return protected(*with_metrics(code), env={"CKPTSAFE_KEEPER": "off"} | (env or {}), **options)
