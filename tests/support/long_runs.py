"""Protected trainings that need no framework, and can be long: each save is a tiny safetensors."""

import textwrap

from . import ckptsafe, protected
from .history_mount import NO_KEEPER
from .saves import program

WEIGHTS = """
import array, json, math

def weights(layers, **scalars):
    '''`layers` has a list of numbers for each name.'''
    head, body = {"__metadata__": {key: str(value) for key, value in scalars.items()}}, b""
    for name, values in layers.items():
        span = [len(body), len(body) + 4 * len(values)]
        head[name] = {"dtype": "F32", "shape": [len(values)], "data_offsets": span}
        body += array.array("f", values).tobytes()
    text = json.dumps(head).encode()
    return len(text).to_bytes(8, "little") + text + body

def keep(path, layers, **scalars):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(weights(layers, **scalars))

def epochs(first, losses, path="out/model.safetensors"):
    '''A loss of None is a healthy one. `b` follows the loss, and `a` moves by a hundredth.'''
    for epoch, loss in enumerate(losses, first):
        loss = 0.5 + 1 / epoch if loss is None else loss
        layers = {"a": [1.01**epoch] * 4, "b": [1, loss], "frozen": [1, 2], "mask": [0, -math.inf]}
        score = 1 - abs(epoch - 5) / 100
        keep(path, layers, epoch=epoch, step=100 * epoch, loss=loss, accuracy=score)
"""

LONG = """
for epoch in range(1, int(sys.argv[1]) + 1):
    loss = 0.2 + 3 / math.sqrt(epoch) + 0.02 * math.sin(epoch * epoch)
    layers = {"a.weight": [1 + epoch / 1e4] * 4, "b.weight": [loss] * 4}
    for name in sys.argv[2:]:
        keep(name.format(epoch), layers, epoch=epoch, step=50 * epoch, loss=loss)
"""


def train(code, *args, env=NO_KEEPER, **options):
    """Runs a snippet that may call what WEIGHTS defines."""
    return protected(*program(WEIGHTS + textwrap.dedent(code), *args), env=env, **options)


def diverge():
    """Into out/: v1 to v10 are healthy, v11 to v13 diverge, and v14 and v15 are not finite."""
    train("epochs(1, [None] * 10 + [9, 80, 7000, math.nan, math.nan])")


def long_history(directory, versions, names=("model.safetensors",)):
    """In a name, {} stands for the epoch. Only a tmpfs makes this quick."""
    train(LONG, versions, *(directory / name for name in names))
    ckptsafe("-C", directory, "log", "-n", "1")
    return directory
