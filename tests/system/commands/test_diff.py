"""`ckptsafe diff`, on files and on versions."""

import json
from pathlib import Path

import pytest
import safetensors.torch
import torch
from support import ckptsafe, protected, python, report, sample

pytestmark = pytest.mark.filterwarnings("ignore:.*support is experimental")


def diff(before, after):
    torch.save(before, "a.pt")
    torch.save(after, "b.pt")
    return json.loads(ckptsafe("diff", "a.pt", "b.pt", "--json").stdout)


def changes(result):
    return [(tensor["name"], tensor["change"]) for tensor in result["tensors"]]


def trained(width):
    model = torch.nn.Sequential(torch.nn.Linear(4, width), torch.nn.Linear(width, 2))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(4)).sum().backward()
    optimizer.step()
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}


def test_each_kind_of_change_is_told_apart():
    one = torch.ones(2, 3)
    result = diff(
        {"same": one, "gone": one, "shape": one, "type": one, "values": one, "epoch": 1},
        {"same": one, "new": one, "shape": one.t(), "type": one.half(), "values": -one, "epoch": 2},
    )
    assert changes(result) == [
        ("new", "added"),
        ("gone", "removed"),
        ("shape", "reshaped"),
        ("type", "retyped"),
        ("values", "changed"),
        ("same", "unchanged"),
    ]
    assert [(s["name"], s["before"], s["after"]) for s in result["scalars"]] == [("epoch", 1, 2)]
    assert "[2, 3] -> [3, 2]" in ckptsafe("diff", "a.pt", "b.pt").stdout


def test_relative_changes_are_torchs_and_come_largest_first():
    torch.manual_seed(1)
    types = [torch.float64, torch.bfloat16, torch.float8_e4m3fn, torch.float16, torch.float32]
    before, after = {}, {}
    for scale, dtype in enumerate(types, 1):
        values = torch.randn(150, 130)
        before[str(dtype)] = values.to(dtype)
        moved = values + torch.randn(150, 130) * scale / 10
        after[str(dtype)] = moved.t().contiguous().t().to(dtype)
    tensors = diff(before, after)["tensors"]
    assert [tensor["name"] for tensor in tensors] == list(before)[::-1]
    for tensor in tensors:
        old, new = before[tensor["name"]].double(), after[tensor["name"]].double()
        assert tensor["relative"] == pytest.approx(float((new - old).norm() / old.norm()), rel=1e-5)


@pytest.mark.parametrize("name", ["float8_e8m0fnu", "float8_e5m3fnu", "complex32", "bcomplex32"])
def test_scales_and_small_complex_numbers_have_torch_s_values(name):
    dtype = getattr(torch, name)
    wide = torch.complex128 if dtype.is_complex else torch.float64
    bits = torch.arange(255, dtype=torch.uint8)
    values = torch.randn(50, 1, dtype=wide).to(dtype) if dtype.is_complex else bits.view(dtype)
    exact = values.to(wide)
    result = diff(dict(enumerate(exact.split(1))), dict(enumerate(values.split(1))))
    found = [(tensor["change"], tensor["relative"]) for tensor in result["tensors"]]
    assert found == [("retyped", 0)] * len(values)


def test_both_halves_of_a_pair_of_four_bit_floats_count():
    def pairs(*bits):
        return {"w": torch.tensor(bits, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)}

    before, after = torch.tensor([0.5, 1, 1.5, 2, 3, 4]), torch.tensor([0.5, -1, 6, 2, 0, 4])
    (tensor,) = diff(pairs(0x21, 0x43, 0x65), pairs(0xA1, 0x47, 0x60))["tensors"]
    assert tensor["relative"] == pytest.approx(float((after - before).norm() / before.norm()))


def test_a_mere_module_prefix_is_pointed_out():
    model = torch.nn.Linear(2, 2)
    result = diff(model.state_dict(), torch.nn.DataParallel(model).state_dict())
    assert {change for _, change in changes(result)} == {"unchanged"}
    assert [(p["prefix"], p["in"]) for p in result["prefixes"]] == [("module.", "after")]
    assert "'module.'" in ckptsafe("diff", "a.pt", "b.pt").stdout


def test_optimizer_state_that_does_not_fit_the_parameters_is_pointed_out():
    assert diff(trained(8), trained(8))["optimizer_misfits"] == []
    misfits = diff(trained(8), trained(16)["model"])["optimizer_misfits"]
    assert sorted(misfit["shape"] for misfit in misfits) == [[2, 8], [8], [8, 4]]
    assert {(misfit["state_in"], misfit["parameters_in"]) for misfit in misfits} == {
        ("before", "after")
    }
    assert "does not fit" in ckptsafe("diff", "a.pt", "b.pt").stdout


def test_a_public_file_equals_its_conversion_to_another_format():
    original = sample("facenet_pnet.pt")
    state = torch.load(original, weights_only=False)
    safetensors.torch.save_file({k: v.contiguous() for k, v in state.items()}, "converted")
    result = json.loads(ckptsafe("diff", original, "converted", "--json").stdout)
    assert sorted(changes(result)) == sorted((name, "unchanged") for name in state)


def test_versions_are_compared_file_by_file_across_step_folders():
    code = """
        import os, shutil, numpy
        for step in 1, 2:
            os.makedirs(f"out/checkpoint-{step}")
            numpy.savez(f"out/checkpoint-{step}/model.npz", w=[3.0 * step], frozen=[1.0])
            numpy.savez(f"out/checkpoint-{step}/optimizer.npz", m=[1.0])
    """
    protected(*python(code))
    result = report("out", "diff", "v1", "v2")
    assert [(t["file"], t["name"], t["relative"]) for t in result["tensors"]] == [
        ("checkpoint-2/model.npz", "w", 1),
        ("checkpoint-2/model.npz", "frozen", 0),
        ("checkpoint-2/optimizer.npz", "m", 0),
    ]
    live = Path("out/checkpoint-2/model.npz").resolve()
    assert changes(report("out", "diff", "v1:checkpoint-1/model.npz", live))[0] == ("w", "changed")
    assert "v9" in ckptsafe("-C", "out", "diff", "v1", "v9", status=1).stderr
