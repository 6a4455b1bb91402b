"""How training programs lay out their saves, as steps for tests/crash/saver.c."""

import functools
import json
import re
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np

from .xxh import xxh128

_INPUTS = tempfile.TemporaryDirectory(prefix="ckptsafe-inputs-")
Path(_INPUTS.name).chmod(0o755)
# A model is two chunks of a pack. Each write of big weights is split, and threads pack them.
ELEMENTS = {"model": 80000, "optimizer": 9000, "big": 1600000}


@functools.cache
def content(name, number):
    """What save `number` puts in a file of that name. Weights drift, so packs hold deltas."""
    role = name.split(".")[0]
    if name.endswith(".json"):
        return json.dumps({"global_step": number}).encode()
    random = np.random.default_rng(zlib.crc32(role.encode()))
    start, drift = random.standard_normal((2, ELEMENTS.get(role, 10)))
    data = (start + drift * number * 1e-5).astype("f4").tobytes()
    tensor = {"dtype": "F32", "shape": [len(data) // 4], "data_offsets": [0, len(data)]}
    header = json.dumps({"__metadata__": {"step": str(number)}, role: tensor}).encode().ljust(248)
    return struct.pack("<Q", len(header)) + header + data


@functools.cache
def source(name, number):
    path = Path(_INPUTS.name, f"{name}-{number}.input")
    path.write_bytes(content(name, number))
    return path


def number_of(path):
    """Which save a file is from, or None if it is not all of one."""
    data = path.read_bytes()
    found = re.search(rb'step": "?(\d+)', data[:99])
    return int(found[1]) if found and data == content(path.name, int(found[1])) else None


@functools.cache
def content_hash(name, number):
    return xxh128(content(name, number))


class OneFile:
    names = ("model.pt",)
    way = "write"
    atomic = True  # a plain reader never sees part of a file

    def paths(self, number):
        return list(self.names)

    def put(self, origin, target):
        return [self.way, origin, target]

    def steps(self, folder, number):
        steps = []
        for path in self.paths(number):
            steps += self.put(source(Path(path).name, number), folder / path)
        return steps + ["say", number]

    def resumed_from(self, folder):
        """The paths that the program would load."""
        return [folder / name for name in self.names]


class ThreeFiles(OneFile):
    names = ("model.pt", "optimizer.pt", "scheduler.pt")


class BigFile(OneFile):
    names = ("big.pt",)


class Stdio(OneFile):
    way = "stream"


class InPlace(OneFile):
    atomic = False

    def put(self, origin, target):
        return ["update" if target.exists() else "write", origin, target]


class OwnTemp(OneFile):
    def put(self, origin, target):
        return ["write", origin, f"{target}.tmp", "rename", f"{target}.tmp", target]


class StepFolder(OneFile):
    """As Trainer does it, keeping two checkpoints."""

    names = ("model.safetensors", "training_args.bin", "optimizer.pt", "trainer_state.json")

    def paths(self, number):
        return [f"checkpoint-{number}/{name}" for name in self.names]

    def steps(self, folder, number):
        steps = ["mkdir", folder / f"checkpoint-{number}", *super().steps(folder, number)]
        for path in (*self.paths(number - 2), f"checkpoint-{number - 2}") if number > 2 else ():
            steps += ["remove", folder / path]
        return steps

    def resumed_from(self, folder):
        numbers = [int(path.name.partition("-")[2]) for path in folder.glob("checkpoint-*")]
        return [folder / path for path in self.paths(max(numbers, default=0))]


class UnseenRename(OneFile):
    """The weights are saved as safetensors does it."""

    names = ("model.safetensors", "optimizer.pt")

    def put(self, origin, target):
        return ["unseen" if target.suffix == ".safetensors" else "write", origin, target]


class TempFolder(StepFolder):
    """Each step folder is filled under another name, and a symlink leads to the newest."""

    names = UnseenRename.names
    put = UnseenRename.put

    def steps(self, folder, number):
        temp, step = folder / f"tmp-checkpoint-{number}", folder / f"checkpoint-{number}"
        steps = ["mkdir", temp]
        for name in self.names:
            steps += self.put(source(name, number), temp / name)
        steps += ["rename", temp, step, "say", number, "symlink", step.name, folder / "latest.tmp"]
        steps += ["rename", folder / "latest.tmp", folder / "latest"]
        for path in (*self.paths(number - 2), f"checkpoint-{number - 2}") if number > 2 else ():
            steps += ["remove", folder / path]
        return steps


LAYOUTS = {
    "one-file": OneFile(),
    "three-files": ThreeFiles(),
    "big-file": BigFile(),
    "step-folder": StepFolder(),
    "own-temp": OwnTemp(),
    "in-place": InPlace(),
    "stdio": Stdio(),
}
# A spool has ways of its own for the last two.
SPOOLED_LAYOUTS = LAYOUTS | {"unseen-rename": UnseenRename(), "temp-folder": TempFolder()}
