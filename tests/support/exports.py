"""Versions of the directory `out` that torch has saved, and their exports."""

import os
from pathlib import Path

import torch
from safetensors.torch import load_file

from .product import ckptsafe


def commit(**files):
    os.makedirs("out", exist_ok=True)
    for name, value in files.items():
        # An unprotected write in place would also change history's link to the old file.
        Path(f"out/{name}.pt").unlink(missing_ok=True)
        torch.save(value, f"out/{name}.pt")
    ckptsafe("-C", "out", "commit")


def export(*args, **options):
    return ckptsafe("-C", "out", "export", *(args or ["latest"]), "-o", "w.safetensors", **options)


def exported(*args):
    export(*args)
    return last_export()


def last_export():
    return load_file("w.safetensors")


def assert_same_bits(got, wanted):
    assert got.keys() == wanted.keys()
    for name, tensor in wanted.items():
        assert (got[name].dtype, got[name].shape) == (tensor.dtype, tensor.shape)
        bits = [t.detach().contiguous().flatten().view(torch.uint8) for t in (got[name], tensor)]
        assert torch.equal(*bits), name


def linear():
    return dict(torch.nn.Linear(3, 2).state_dict())
