"""Safetensors files of any size, saved and packed without PyTorch."""

import json
import os
import random
import shutil

from support import ckptsafe, protected, xxh128

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
MIB = 1 << 20


def write_model(path, megabytes, version=0):
    """One tensor of noise, of which each version changes a few bytes in every chunk."""
    size = megabytes * MIB
    tensor = {"dtype": "F32", "shape": [size // 4], "data_offsets": [0, size]}
    header = json.dumps({"w": tensor}).encode()
    noise = random.Random(0).randbytes(MIB + megabytes)
    with open(path, "wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for shift in range(megabytes):
            block = bytearray(noise[shift : shift + MIB])
            block[::4096] = bytes([version]) * (MIB // 4096)
            file.write(block)


def save_models(folder, megabytes, count, pack=True):
    """Returns their hashes."""
    os.makedirs(folder, exist_ok=True)
    hashes = []
    for version in range(count):
        write_model("source", megabytes, version)
        hashes.append(xxh128("source"))
        protected("cp", "source", f"{folder}/model.safetensors", env=NO_KEEPER)
        if pack:
            ckptsafe("-C", folder, "pack")
    return hashes


def restored_hash(folder, ref):
    shutil.rmtree("copy", ignore_errors=True)
    ckptsafe("-C", folder, "restore", ref, "--to", "copy")
    return xxh128("copy/model.safetensors")
