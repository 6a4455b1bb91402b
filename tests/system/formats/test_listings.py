"""The tensors of HDF5 files, zips, msgpack and rows of arrays, against what was written."""

import io
import json
import os
import shutil
import zipfile

import h5py
import numpy as np
import pytest
import safetensors.numpy
import torch
from support import ROOT, ckptsafe, log, report
from support.checkpoints import torch_bytes, written

RANDOM = np.random.default_rng(0)
REAL = ROOT / "tests/fixtures/formats"
VERSIONS = ["earliest", "v108", "v110", "latest"]


def noise(*shape, dtype="f4"):
    return RANDOM.integers(0, 50, shape).astype(dtype)


def inspected(path):
    return report(".", "inspect", path)


def nans_in(path):
    return {tensor["name"]: tensor["nan"] for tensor in inspected(path)["tensors"]}


def expect_arrays(path, arrays):
    """Every element is compared, by way of an export."""
    os.makedirs("out", exist_ok=True)
    shutil.copy(path, "out/model.ckpt")
    ckptsafe("-C", "out", "commit")
    ckptsafe("-C", "out", "export", "latest", "--all", "-o", "all.safetensors")
    found = safetensors.numpy.load_file("all.safetensors")
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, name, strict=True)


def low_level(file, name, array, prepare):
    options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    prepare(options)
    file.create_dataset(name, data=array, dcpl=options)


def allocate_early(options):
    options.set_chunk((4, 3))
    options.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)


@pytest.mark.parametrize("version", VERSIONS)
def test_hdf5_is_read_in_each_layout(version):
    layouts = {
        "contiguous": {},
        "rows": {"chunks": (7, 31, 5)},
        "tiles": {"chunks": (7, 4, 2)},
        "paged": {"chunks": (1, 1, 2)},
        "single": {"chunks": (23, 31, 5), "compression": "gzip"},
        "gzip": {"chunks": (9, 9, 3), "compression": "gzip", "shuffle": True, "fletcher32": True},
        "lzf": {"chunks": (9, 31, 3), "compression": "lzf"},
        "roomy": {"chunks": (4, 4, 4), "maxshape": (40, 50, 9)},
        "growing": {"chunks": (2, 2, 2), "maxshape": (None, None, 5), "compression": "gzip"},
    }
    arrays = {name: noise(23, 31, 5) for name in layouts}
    types = {code: noise(3, dtype=code) for code in "f2 f8 i1 u2 i8 c8 ?".split()}
    with h5py.File("a.h5", "w", libver=version, userblock_size=512) as file:
        for name, options in layouts.items():
            file.create_dataset(name, data=arrays[name], **options)
        file.update(types)
        arrays |= {"compact": noise(5), "implicit": noise(9, 7), "sparse": np.zeros((9, 9), "f4")}
        low_level(file, "compact", arrays["compact"], lambda o: o.set_layout(h5py.h5d.COMPACT))
        low_level(file, "implicit", arrays["implicit"], allocate_early)
        file.create_dataset("sparse", (9, 9), "f4", chunks=(2, 2))[4, 4] = 1
        arrays["sparse"][4, 4] = 1
    expect_arrays("a.h5", arrays | types)


@pytest.mark.parametrize("options", [{}, {"libver": "latest"}, {"track_order": True}])
def test_every_member_of_big_nested_and_circular_groups_is_listed(options):
    names = [f"{'long_' * 70}"[:240] + str(number) for number in range(2200)]
    with h5py.File("a.h5", "w", **options) as file:
        file["layers/dense/vars/0"] = [np.nan, 1]
        file["layers/back"] = file["layers"]
        file["soft"] = h5py.SoftLink("/layers")
        for name in names:
            file[name] = [1.0]
        file.attrs["epoch"] = 7
    assert nans_in("a.h5") == dict.fromkeys(names, 0) | {"layers.dense.vars.0": 1}
    assert inspected("a.h5")["epoch"] == 7


def test_values_that_hdf5_keeps_in_an_unknown_way_are_not_guessed():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("scaled", data=noise(9), scaleoffset=2)
        file.create_dataset("filled", (9,), "f4", chunks=(2,), fillvalue=np.nan)[0] = 1
        file["swapped"] = np.array([np.nan], ">f4")
    assert nans_in("a.h5") == {"scaled": None, "filled": None, "swapped": None}


def keras_file(path, weight, compression=zipfile.ZIP_STORED):
    with h5py.File(weights := io.BytesIO(), "w") as file:
        file["layers/dense/vars/0"] = np.full(300, weight, "f4")
        file["layers/dense/vars/1"] = np.array([0x3F80], "u2").view("V2")
        file["layers/dense/vars/1"].attrs["dtype"] = "bfloat16"
        file["optimizer/vars/0"] = np.ones(300, "f4")
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("metadata.json", '{"keras_version": "3"}')
        archive.writestr("config.json", '{"epoch": 90}')
        archive.writestr("model.weights.h5", weights.getvalue())


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_keras_run_can_be_compared_exported_and_rolled_back_to_before_its_nans(compression):
    os.mkdir("out")
    for weight in 1, 2, np.nan:
        keras_file("out/new", weight, compression)
        os.rename("out/new", "out/model.keras")
        ckptsafe("-C", "out", "commit")
    assert report("out", "show", "last-finite")["version"] == 2 and log("out")[0]["epoch"] is None
    changed = report("out", "diff", "v1", "v2")["tensors"][0]
    assert (changed["name"], changed["relative"]) == ("layers.dense.vars.0", 1)
    ckptsafe("-C", "out", "export", "v2", "-o", "w.safetensors")
    types = {tensor["name"]: tensor["dtype"] for tensor in inspected("w.safetensors")["tensors"]}
    assert types == {"dense.vars.0": "float32", "dense.vars.1": "bfloat16"}


def test_a_compressed_npz_is_read_in_either_order_of_axes():
    arrays = {"big": noise(700, 999), "turned": noise(70, 99).T, "epoch": np.array(4)}
    arrays["big"][-1, -1] = np.nan
    np.savez_compressed("a.npz", **arrays)
    assert nans_in("a.npz") == {"big": 1, "turned": 0, "epoch": 0}
    assert inspected("a.npz")["epoch"] == 4
    expect_arrays("a.npz", arrays)


def test_the_state_dicts_and_the_json_in_a_zip_are_listed_under_their_names():
    layer = torch.nn.Linear(2, 1)
    optimizer = torch.optim.Adam(layer.parameters())
    layer(torch.full((2,), torch.nan)).backward()
    optimizer.step()
    os.mkdir("out")
    with zipfile.ZipFile("out/model.ckpt", "w") as archive:
        archive.writestr("data", json.dumps({"num_timesteps": 2048, "batch_size": 64}))
        archive.writestr("policy.pth", torch_bytes(layer.state_dict()))
        archive.writestr("policy.optimizer.pth", torch_bytes(optimizer.state_dict()))
        archive.writestr("_stable_baselines3_version", "2.9.2")
    assert nans_in("out/model.ckpt")["policy.weight"] == 2
    ckptsafe("-C", "out", "commit")
    assert log("out")[0]["step"] == 2048
    ckptsafe("-C", "out", "export", "latest", "-o", "w.safetensors")
    assert nans_in("w.safetensors") == {"weight": 2, "bias": 0}


def test_a_row_of_arrays_is_numbered():
    row = [noise(3), np.array(5), np.array([np.nan, 1])]
    with open("model.eqx", "wb") as file:
        file.writelines(written(lambda out, a=array: np.save(out, a)) for array in row)
    assert nans_in("model.eqx") == {"0": 0, "1": 0, "2": 1}


def test_flax_s_arrays_are_listed_whole_though_it_cuts_them_into_chunks():
    weights = np.array([[1, np.nan, 3], [4, 5, 6]], "f4")
    expect_arrays(REAL / "flax.msgpack", {"params.kernel": weights, "params.bias": weights[1]})
    assert log("out")[0]["step"] == 3
    chunked = inspected(REAL / "flax.chunked")
    assert chunked["scalars"] == {"loss": -0.5}
    assert nans_in(REAL / "flax.chunked") == {"params.kernel": 1, "params.half": 1}
    changes = report(".", "diff", REAL / "flax.msgpack", REAL / "flax.chunked")["tensors"]
    assert ("params.kernel", "unchanged") in [(each["name"], each["change"]) for each in changes]


def test_so_are_those_that_stable_baselines3_and_equinox_wrote():
    assert nans_in(REAL / "sb3.zip")["policy.action_net.weight"] == 0
    assert nans_in(REAL / "equinox.eqx") == {"0": 0, "1": 0}
