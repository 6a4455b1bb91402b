"""Small checkpoints of every known format, from the real writers where they are installed."""

import functools
import io
import json
import pickle
import struct
import tarfile
import zipfile

import h5py
import joblib
import numpy as np
import safetensors.torch
import torch

from .processes import run
from .product import python


def written(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def torch_bytes(value, **options):
    return written(lambda file: torch.save(value, file, **options))


def training_state():
    base = torch.tensor([[1.0, float("nan"), 3], [float("inf"), 5, 6]])
    return {
        "model": torch.nn.Linear(2, 1).state_dict(),
        "views": [base, base.t(), base[:, 1], torch.nn.Parameter(base[1])],
        "state": {0: {"exp_avg": torch.ones(1, 2, dtype=torch.bfloat16)}},
        "array": np.arange(3, dtype="f2"),
        "loss": np.float32(0.5),
        "epoch": 3,
    }


def torchscript():
    """By Debian's PyTorch: the current one no longer has torch.jit.trace."""
    code = """
        import sys, torch
        script = torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1))
        sys.stdout.buffer.write(script.save_to_buffer())
    """
    return run(*python(code, interpreter="/usr/bin/python3"), text=False).stdout


def gguf(arrays):
    """Version 3, with float32 tensors."""

    def string(text):
        return struct.pack("<Q", len(text)) + text.encode()

    def padded(data):
        return data + bytes(-len(data) % 32)

    head = b"GGUF" + struct.pack("<IQQ", 3, len(arrays), 2)
    head += string("general.alignment") + struct.pack("<II", 4, 32)
    head += string("tokens") + struct.pack("<IIQ", 9, 8, 2) + string("a") + string("b")
    data = b""
    for name, array in arrays.items():
        data = padded(data)
        layout = f"<I{array.ndim}QIQ"
        head += string(name) + struct.pack(layout, array.ndim, *array.shape[::-1], 0, len(data))
        data += array.tobytes()
    return padded(head) + data


def mxnet(arrays):
    data = struct.pack("<3Q", 0x112, 0, len(arrays))
    for array in arrays.values():
        data += struct.pack(f"<3I{array.ndim}Q3I", 0xF993FAC9, 0, array.ndim, *array.shape, 1, 0, 0)
        data += array.tobytes()
    data += struct.pack("<Q", len(arrays))
    return data + b"".join(struct.pack("<Q", len(name)) + name.encode() for name in arrays)


def hdf5(**options):
    def save(file):
        with h5py.File(file, "w", **options) as opened:
            opened["w"] = [1.0]

    return written(save)


def hdf5_layouts():
    """With more links than fit in a header, and chunks under each kind of index."""

    def save(file, version):
        array = np.arange(12, dtype="f4").reshape(3, 4)
        with h5py.File(file, "w", libver=version) as opened:
            opened.attrs["epoch"] = 1
            opened.create_dataset("a/gzip", data=array, chunks=(2, 3), compression=1, shuffle=True)
            opened.create_dataset("lzf", data=array * 0, compression="lzf", fletcher32=True)
            opened.create_dataset("grows", data=array, chunks=(2, 4), maxshape=(None, None))
            opened.update({str(number): opened["lzf"] for number in range(7)})

    return [written(functools.partial(save, version=each)) for each in ("earliest", "latest")]


def zips_of_checkpoints():
    def save(file, method):
        with zipfile.ZipFile(file, "w", method) as archive:
            archive.writestr("data", '{"num_timesteps": 9}')
            archive.writestr("policy.pth", torch_bytes({"w": torch.ones(2)}))

    methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
    return [written(functools.partial(save, method=each)) for each in methods]


def yaml_sidecars():
    return [b"# state\n---\nepoch: 3 # done\n'loss': \"1e-3\"\r\nmodel:\n  - step: 9\n"]


def keras(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("metadata.json", '{"keras_version": "3"}')
        archive.writestr("config.json", "{}")
        archive.writestr("model.weights.h5", hdf5(libver="latest"))


def torch_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name in ("sys_info", "pickle", "tensors", "storages"):
            member = tarfile.TarInfo(name)
            member.size = len(empty := pickle.dumps({}, 2))
            archive.addfile(member, io.BytesIO(empty))


@functools.cache
def by_format():
    """Maps each format's name to the bytes of some files of it."""
    state = training_state()
    arrays = {"w": np.array([[1, np.nan, 3], [4, 5, -np.inf]], "f4"), "b": np.ones(2, "f4")}
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    protocols = [{"pickle_protocol": protocol} for protocol in (2, 4)]
    legacy = {"_use_new_zipfile_serialization": False}
    trainer = {"epoch": 1.5, "log_history": [{"loss": 1e-3}, {"é": [1, None]}]}
    return {
        "torch-zip": [torch_bytes(state, **options) for options in protocols]
        + [torch_bytes([torch.nn.Linear(1, 1), torch.ones(2).to(torch.float8_e5m2)])],
        "torch-legacy": [torch_bytes(state, **options, **legacy) for options in protocols],
        "torch-dcp": [b"".join(map(torch_bytes, tensors.values()))],
        "torch-tar": [written(torch_tar)],
        "torchscript": [torchscript()],
        "safetensors": [safetensors.torch.save(tensors, {"epoch": "2"})],
        "pickle": [pickle.dumps(state, protocol) for protocol in range(6)],
        "joblib": [written(lambda file: joblib.dump(arrays, file))],
        "npy": [written(lambda file, a=a: np.save(file, a)) for a in (arrays["w"].T, arrays)],
        "npz": [
            written(lambda file, save=save: save(file, **arrays))
            for save in (np.savez, np.savez_compressed)
        ],
        "hdf5": [hdf5(), hdf5(libver="latest"), hdf5(fs_strategy="fsm", userblock_size=512)],
        "keras": [written(keras)],
        "gguf": [gguf(arrays)],
        "mxnet": [mxnet(arrays)],
        "json": [json.dumps(trainer).encode()],
    }
