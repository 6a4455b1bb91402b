"""The two machines: this one, and an AArch64 one under qemu-user, with no help from binfmt_misc."""

import json
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, ckptsafe, protected, run

BUILD = ROOT / os.environ.get("AARCH64_BUILD", "build/aarch64")
PAGE = 65536  # as on Grace
LOADER = "lib/ld-linux-aarch64.so.1"
PT_LOAD = 1


def with_whole_last_page(program):
    """The loader allocates from the rest of its last page, of which qemu maps only the first 4 KiB.

    So this makes an ELF file's last segment reach the end of that page.
    """
    image = bytearray(program.read_bytes())
    first, size, count = struct.unpack_from("<32xQ14xHH", image)
    headers = range(first, first + count * size, size)
    last = max(at for at in headers if struct.unpack_from("<I", image, at) == (PT_LOAD,))
    address, length = struct.unpack_from("<16xQ16xQ", image, last)
    struct.pack_into("<Q", image, last + 40, length + -(address + length) % PAGE)
    return image


def make_guest_root(root):
    (root / "lib").mkdir(parents=True)
    (root / LOADER).write_bytes(with_whole_last_page(BUILD / "sysroot" / LOADER))
    for name in "usr", "lib/aarch64-linux-gnu":
        (root / name).symlink_to(BUILD / "sysroot" / name)
    return root


class Machine:
    def report(self, *args):
        return json.loads(self.ckptsafe(*args, "--json").stdout)


class Native(Machine):
    def ckptsafe(self, *args, **options):
        return ckptsafe("-C", "out", *args, **options)

    def save(self, pairs, **options):
        return protected("sh", "-ec", "\n".join(f"cp {a} {b}" for a, b in pairs), **options)


class Emulated(Machine):
    """Its command is a script beside a copy of the shim, which is where the shim looks for it."""

    def __init__(self, folder):
        self.qemu = folder / "ckptsafe-qemu"  # by this name, its keepers count as strays
        self.qemu.symlink_to(shutil.which("qemu-aarch64") or pytest.fail("needs qemu-aarch64"))
        self.shim = shutil.copy(BUILD / "libckptsafe.so", folder)
        command = folder / "ckptsafe"
        command.write_text(f'#!/bin/sh\nexec "$QEMU" "{BUILD}/ckptsafe" "$@"\n')
        command.chmod(0o755)
        self.settings = {
            "QEMU": self.qemu,
            "QEMU_CPU": "neoverse-n1",
            "QEMU_PAGESIZE": PAGE,
            "QEMU_LD_PREFIX": make_guest_root(folder / "root"),
            "QEMU_SET_ENV": f"LD_PRELOAD={BUILD}/exec_under_qemu.so:{BUILD}/empty_libgit2.so",
        }

    def run(self, program, *args, flags=(), env=None, launch=run, **options):
        env = self.settings | (env or {})
        return launch(self.qemu, *flags, BUILD / program, *args, env=env, **options)

    def protected(self, *argv, **options):
        return self.run(*argv, flags=["-E", f"LD_PRELOAD={self.shim}"], **options)

    def ckptsafe(self, *args, **options):
        return self.run("ckptsafe", "-C", "out", *args, **options)

    def save(self, pairs, then=(), **options):
        steps = [word for pair in pairs for word in ("write", *pair)]
        return self.protected("crash/saver", *steps, *then, **options)


@pytest.fixture(scope="session")
def aarch64(tmp_path_factory):
    return Emulated(tmp_path_factory.mktemp("aarch64"))


@pytest.fixture(scope="session")
def x86_64():
    return Native()


@pytest.fixture
def epochs():
    """Writes the files of epochs 1 to 4 to the folders of those names, and makes `out`.

    Maps each epoch to the (source, target) pairs of its save. The tensors drift as in training, and
    have every width that the codec knows, with lengths that leave it a remainder.
    """
    random = np.random.default_rng(1)
    weights = random.normal(size=20_011)
    saves = {}
    os.mkdir("out")
    for epoch in range(1, 5):
        os.mkdir(str(epoch))
        weights += random.normal(size=weights.size) / 1000
        tensors = {kind: (weights * 20).astype(kind) for kind in ("i1", "f2", "f4", "f8")}
        np.savez(f"{epoch}/model.npz", epoch=epoch, **tensors, **{"größe": weights[:9]})
        np.savez(f"{epoch}/optimizer.npz", epoch=epoch, exp_avg=weights.astype("f4") / 3)
        saves[epoch] = [(path, f"out/{path.name}") for path in sorted(Path(str(epoch)).iterdir())]
    return saves
