"""The file operations that the replays share."""

import contextlib
import json
import os
import shutil
import warnings
from pathlib import Path

import torch.distributed.checkpoint as dcp
import yaml

warnings.filterwarnings("ignore", "torch.distributed is")


def new_folder(path):
    os.makedirs(path, exist_ok=True)
    return Path(path)


def write_json(path, **fields):
    Path(path).write_text(json.dumps(fields))


def read_json(path):
    return json.loads(Path(path).read_text())


def write_yaml(path, **fields):
    Path(path).write_text(yaml.safe_dump(fields))


def read_yaml(path):
    return yaml.safe_load(Path(path).read_text())


def append_line(path, line):
    with open(path, "a") as log:
        print(line, file=log)


def write_synced(path, data):
    with open(path, "wb", buffering=0) as file:
        file.write(data)
        os.fsync(file.fileno())


def write_dcp(folder, state):
    dcp.save({"model": state.model, "optimizer": state.moments}, checkpoint_id=folder, no_dist=True)


def read_dcp(folder, state):
    dcp.load({"model": state.model, "optimizer": state.moments}, checkpoint_id=folder, no_dist=True)


def read_pointer(path):
    """The text of a file that names the newest checkpoint, or None before the first."""
    with contextlib.suppress(FileNotFoundError):
        return Path(path).read_text().strip()


def remove(path):
    """Removes a file or a whole folder, if it is there."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def relink(target, path, link=os.symlink):
    remove(path)
    link(target, path)
