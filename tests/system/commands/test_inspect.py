"""`ckptsafe inspect`, held to what torch and numpy themselves read from the same file."""

import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from support import checkpoints, ckptsafe, protected, python, sample

pytestmark = pytest.mark.filterwarnings("ignore:.*support is experimental")

FLOATS = """float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu float16
    bfloat16 float32 float64""".split()
WRITERS = {
    "zip": torch.save,
    "zip, protocol 5": lambda value, path: torch.save(value, path, pickle_protocol=5),
    "legacy": lambda value, path: torch.save(value, path, _use_new_zipfile_serialization=False),
    "pickle": lambda value, path: Path(path).write_bytes(pickle.dumps(value, 4)),
    "pickle, protocol 5": lambda value, path: Path(path).write_bytes(pickle.dumps(value, 5)),
}


def inspect(path, *before, status=0):
    return json.loads(ckptsafe(*before, "inspect", path, "--json", status=status).stdout)


def listed(path):
    return {tensor.pop("name"): tensor for tensor in inspect(path)["tensors"]}


def described(value, name=""):
    """What `listed` should say of a loaded object."""
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value.copy())
    if isinstance(value, torch.Tensor):
        wide = value.cdouble() if value.is_complex() else value.double()
        facts = {"dtype": str(value.dtype).removeprefix("torch."), "shape": list(value.shape)}
        counts = {"nan": int(wide.isnan().sum()), "inf": int(wide.isinf().sum())}
        return {name or "tensor": facts | counts}
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    found = {}
    for key, item in value.items() if isinstance(value, dict) else ():
        found |= described(item, f"{name}.{key}" if name else str(key))
    return found


def noise(dtype, count=5000):
    """Random bits, so that every kind of NaN turns up, and an infinity where the type has one."""
    generator = torch.Generator().manual_seed(1)
    size = (count * dtype.itemsize,)
    values = torch.randint(256, size, dtype=torch.uint8, generator=generator).view(dtype)
    values[77] = float("-inf")
    return values


@pytest.mark.parametrize("writer", WRITERS)
def test_views_and_shared_storages_count_their_own_elements(writer):
    base = noise(torch.float16, 60000).reshape(20, 30, 100)
    state = checkpoints.training_state() | {
        "cuts": [base, base.permute(2, 0, 1), base[3:9, ::2, 5:50], base[..., 7], base[:0]],
        "repeats": [base[0, :, :1].expand(30, 1000), base.flatten().unfold(0, 9, 2)],
        "complex": noise(torch.complex64),
        "columns": np.asfortranarray(base[0].numpy()),
        "counts": torch.arange(4),
    }
    WRITERS[writer](state, "model.pt")
    assert listed("model.pt") == described(state)
    facts = inspect("model.pt")
    assert (facts["complete"], facts["epoch"], facts["scalars"]["loss"]) == (True, 3, 0.5)


@pytest.mark.parametrize("save", [torch.save, safetensors.torch.save_file])
def test_every_float_type_is_counted(save):
    state = {name: noise(getattr(torch, name)) for name in FLOATS}
    save(state, "model.bin")
    assert listed("model.bin") == described(state)


def test_every_numeric_type_that_torch_can_save_is_known():
    """So this fails when a new release of torch brings another."""
    types = {value for value in vars(torch).values() if isinstance(value, torch.dtype)}
    types = {dtype for dtype in types if dtype.is_floating_point or dtype.is_complex}
    bits = torch.randint(256, (1 << 16,), generator=torch.Generator().manual_seed(1)).byte()
    state = {str(dtype): bits.clone().view(dtype) for dtype in types - {torch.float4_e2m1fn_x2}}
    torch.save(state, "model.pt")
    assert len(state) >= 14 and listed("model.pt") == described(state)


@pytest.mark.parametrize("save", [torch.save, safetensors.torch.save_file])
def test_four_bit_floats_are_listed_in_pairs_as_torch_loads_them(save):
    save({"w": torch.full((3, 5), 255, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)}, "w.bin")
    assert listed("w.bin") == {"w": dict(dtype="float4_e2m1fn_x2", shape=[3, 5], nan=0, inf=0)}


def test_a_whole_module_has_the_names_of_its_state_dict():
    shared = torch.nn.Linear(3, 3)
    model = torch.nn.Sequential(shared, torch.nn.Sequential(torch.nn.BatchNorm1d(3), shared))
    torch.save((model, 4), "model.pt")
    assert listed("model.pt") == described(model.state_dict(), "0")
    assert inspect("model.pt")["scalars"]["1"] == 4


def test_the_steps_of_an_optimizer_and_a_scheduler_are_not_the_runs():
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.Adam(model.parameters())
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 3)
    model(torch.ones(2)).sum().backward()
    optimizer.step()
    for state in (optimizer.state_dict(), scheduler.state_dict()):
        torch.save(state, "part.pt")
        assert (inspect("part.pt")["epoch"], inspect("part.pt")["step"]) == (None, None)
    torch.save({"optimizer": optimizer.state_dict(), "step": torch.tensor(40)}, "all.pt")
    assert inspect("all.pt")["step"] == 40


def load_torch(path):
    return torch.load(path, map_location="cpu", weights_only=False)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("lpips_v00_alex.pth", load_torch),
        ("facenet_pnet.pt", load_torch),
        ("burn_checkpoint.pt", load_torch),
        ("burn_bfloat16.pt", load_torch),
        ("burn_multi_layer.safetensors", safetensors.torch.load_file),
        ("candle_test.npz", lambda path: dict(np.load(path))),
    ],
)
def test_a_public_file_is_listed_as_its_library_loads_it(name, load):
    assert listed(sample(name)) == described(load(sample(name))) != {}


def test_public_files_of_other_formats_give_the_same_network():
    def sizes(name):
        return sorted(np.prod(tensor["shape"]) for tensor in listed(sample(name)).values())

    assert sizes("mxnet_det1-0001.params") == sizes("mtcnn_pnet.npy") == sizes("facenet_pnet.pt")


def test_each_format_is_named_and_no_cut_copy_is_called_complete():
    for name, files in checkpoints.by_format().items():
        for data in files:
            Path("file").write_bytes(data)
            facts = inspect("file")
            assert facts["format"] == (None if name == "json" else name)
            assert facts["complete"] is (None if name == "json" else True), name
            Path("file").write_bytes(data[: len(data) * 2 // 3])
            assert inspect("file", status=None)["complete"] is not True, name


@pytest.mark.parametrize("name", ["safetensors", "npz", "gguf", "mxnet", "torch-dcp"])
def test_the_same_arrays_are_found_in_each_format(name):
    Path("file").write_bytes(checkpoints.by_format()[name][0])
    found = sorted((t["shape"], t["nan"], t["inf"]) for t in listed("file").values())
    assert found == [([2], 0, 0), ([2, 3], 1, 1)]


@pytest.mark.parametrize("writer", ["zip", "legacy"])
def test_a_save_that_raised_is_incomplete_with_a_reason(writer):
    with pytest.raises(TypeError):
        WRITERS[writer]((threading.Lock(), 3), "model.pt")
    assert inspect("model.pt", status=1)["complete"] is False
    assert "incomplete: it " in ckptsafe("inspect", "model.pt", status=1).stdout


def test_a_pickle_is_never_run():
    class Marker:
        def __reduce__(self):
            return open, ("was-run", "w")

    torch.save({"marker": Marker(), "w": torch.ones(1)}, "model.pt")
    assert list(listed("model.pt")) == ["w"]
    assert not Path("was-run").exists()


def test_names_stay_plain_text():
    torch.save({"a\n\x1b[2Jb": torch.ones(2, 3)}, "model.pt")
    table = ckptsafe("inspect", "model.pt").stdout
    assert "a\\n\\x1b[2Jb" in table and "\x1b" not in table


def test_a_file_of_an_earlier_version_is_read_from_history():
    code = """
        import numpy
        for value in 1, numpy.nan, 2:
            numpy.save("out/model.npy", numpy.full(9, value, "f4"))
    """
    Path("out").mkdir()
    protected(*python(code))
    ckptsafe("-C", "out", "pack")
    assert inspect("latest~1:model.npy", "-C", "out")["tensors"][0]["nan"] == 9
    assert "other.npy" in ckptsafe("-C", "out", "inspect", "v1:other.npy", status=1).stderr


def test_what_is_no_file_gets_one_clear_error():
    assert "No such file" in ckptsafe("inspect", "missing.pt", status=1).stderr
    assert "not a regular file" in ckptsafe("inspect", ".", status=1).stderr
    ckptsafe("inspect", status=2)
