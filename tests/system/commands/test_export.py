"""`ckptsafe export`: the real safetensors library loads what it writes, bit for bit."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_model, save_file, save_model
from support import ckptsafe, report
from support.exports import assert_same_bits, commit, export, exported, linear

pytestmark = pytest.mark.filterwarnings("ignore:.*support is experimental")


def test_every_type_and_view_comes_out_as_it_was():
    base = torch.randn(700, 500)
    base[0, :2] = torch.tensor([float("nan"), -0.0])
    types = torch.bfloat16, torch.float16, torch.float64, torch.int8, torch.bool, torch.complex64
    state = {f"{dtype}.weight": torch.randn(3).to(dtype) for dtype in (*types, torch.float8_e4m3fn)}
    state |= {"tied": base, "tied too": base, "transposed": base.t(), "strided": base[1::2, 3:9]}
    state |= {"count": torch.tensor(5), "empty": torch.ones(0, 4), 'ü"\n': torch.ones(1).expand(4)}
    commit(model={"state_dict": state, "rng": torch.get_rng_state()})
    assert_same_bits(exported(), state)


@pytest.mark.parametrize("save", [torch.save, save_file])
def test_four_bit_weights_come_out_with_their_scales(save):
    types = {"fc.weight": torch.float4_e2m1fn_x2, "fc.weight_scale": torch.float8_e8m0fnu}
    state = {name: torch.randint(255, (6, 5)).byte().view(dtype) for name, dtype in types.items()}
    os.mkdir("out")
    save(state, "out/model.ckpt")
    commit()
    assert_same_bits(exported(), state)


@pytest.mark.parametrize("key", ["state_dict", "model", "model_state_dict", "net", "generator"])
def test_the_wrapper_is_no_part_of_the_names(key):
    commit(model={key: (state := linear()), "epoch": 3, "rng_state": torch.get_rng_state()})
    assert_same_bits(exported(), state)


@pytest.mark.parametrize("prefix", ["", "model.", "module.", "optimizer.", "state_dict."])
def test_a_bare_state_dict_keeps_every_name_whole(prefix):
    state = {f"{prefix}layer{i}.{name}": t for i in range(40) for name, t in linear().items()}
    commit(model=state)
    assert_same_bits(exported(), state)


def test_a_pickled_module_gives_its_state_dict():
    commit(model=(model := torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))))
    assert_same_bits(exported(), dict(model.state_dict()))


def test_a_second_model_in_the_file_is_named_and_all_gives_it():
    commit(model={"model": linear(), "ema": linear()})
    assert "'ema'" in ckptsafe("-C", "out", "export", "v1", "-o", "w.safetensors").stderr
    assert sorted(exported("v1", "--all")) == [
        "ema.bias",
        "ema.weight",
        "model.bias",
        "model.weight",
    ]


def test_the_newest_step_folder_s_shards_are_merged():
    for step in 1, 2:
        os.makedirs(f"out/checkpoint-{step}")
        state = linear()
        for index, name in enumerate(state, 1):
            save_file(
                {name: state[name]}, f"out/checkpoint-{step}/model-0000{index}-of-00002.safetensors"
            )
        torch.save(torch.get_rng_state(), f"out/checkpoint-{step}/rng_state.pth")
        ckptsafe("-C", "out", "commit")
    assert_same_bits(exported(), state)


def test_a_shard_that_did_not_change_or_has_no_telling_name_comes_too_and_a_lost_one_is_missed():
    os.mkdir("out")
    names = [f"out/model-0000{index}-of-00003.safetensors" for index in (1, 2, 3)]
    shards = [{"frozen.weight": torch.randn(4)}, {"pos": torch.randn(4)}, linear()]
    for name, shard in zip(names, shards, strict=True):
        save_file(shard, name)
    commit()
    os.unlink(names[2])
    save_file(head := linear(), names[2])
    commit()
    assert_same_bits(exported(), shards[0] | shards[1] | head)
    os.unlink(names[0])
    commit()
    assert "lacks the whole shard 'model-00001-of" in export("v3", status=1).stderr


def test_tied_weights_load_as_they_did_from_the_file_that_was_saved():
    def tied():
        model = torch.nn.Sequential(torch.nn.Embedding(4, 3), torch.nn.Linear(3, 4))
        model[1].weight = model[0].weight
        return model

    commit(model=(saved := tied()).state_dict())
    wanted = saved.half().state_dict()
    (model := tied().half()).load_state_dict(exported("v1", "--dtype", "half"))
    assert_same_bits(model.state_dict(), wanted)
    save_model(saved.float(), "out/model.safetensors")
    commit()
    export("v2", "--dtype", "half")
    load_model(model := tied().half(), "w.safetensors")
    assert_same_bits(model.state_dict(), wanted)


def test_a_fold_of_five_is_no_shard():
    commit(**{"model-fold-1-of-5": (state := linear())})
    assert_same_bits(exported(), state)


@pytest.mark.parametrize("packed", [False, True])
def test_views_that_span_many_blocks_come_out_in_row_major_order(packed):
    base = torch.randn(1100, 1030)
    state = {"t.weight": base.t(), "wide": base.view(2, -1), "tall": base.view(2, -1).t()}
    state["conv"] = base.view(11, 100, 10, 103).permute(0, 3, 1, 2)
    state["slice"] = base.t()[5::3, 7:]
    state["column"] = base[:, 3:4].expand(1100, 200)
    commit(model=state)
    if packed:
        ckptsafe("-C", "out", "pack")
    assert_same_bits(exported(), state)


def test_a_damaged_version_is_named_and_leaves_the_earlier_export():
    commit(model={"weight": torch.randn(300_000)})
    ckptsafe("-C", "out", "pack")
    export("v1")
    before = Path("w.safetensors").read_bytes()
    (pack,) = Path("out/.ckptsafe/packs").iterdir()
    with pack.open("r+b") as file:
        file.seek(500_000)
        file.write(b"damage")
    assert "cannot read 'model.pt' of v1" in export("v1", "--dtype", "bf16", status=1).stderr
    assert Path("w.safetensors").read_bytes() == before
    assert sorted(os.listdir()) == ["out", "w.safetensors"]


def test_a_copy_on_the_side_yields_and_equal_models_must_be_chosen_between():
    commit(model=(state := linear()), model_best=linear())
    assert_same_bits(exported(), state)
    commit(actor=(actor := linear()), critic=linear())
    assert "v2:" in ckptsafe("-C", "out", "export", "v2", "-o", "w.safetensors", status=1).stderr
    assert_same_bits(exported("v2:actor.pt"), actor)


@pytest.mark.parametrize("dtype", [torch.complex32, torch.complex128], ids=str)
def test_what_cannot_be_exported_is_refused_with_its_cause_and_nothing_is_written(dtype):
    commit(model={"weight": torch.ones(2, dtype=dtype)})
    refusal = ckptsafe("-C", "out", "export", "v1", "-o", "w.safetensors", status=1)
    assert "'weight'" in refusal.stderr and "no such type" in refusal.stderr
    commit(model={"epoch": 1})
    assert (
        "no weights"
        in ckptsafe("-C", "out", "export", "v2", "-o", "w.safetensors", status=1).stderr
    )
    np.savez("out/model.npz", weight=np.ones(9, "c16"))
    commit()
    ckptsafe("-C", "out", "export", "v3", "-o", "w.safetensors", status=1)
    ckptsafe("-C", "out", "export", "v1", status=2)
    assert os.listdir() == ["out"]


def test_it_replaces_an_earlier_export_and_no_other_file():
    commit(model=linear())
    ckptsafe("-C", "out", "pack")
    os.chmod("out/model.pt", 0o600)
    torch.save(linear(), "out/model.pt")
    commit()
    assert exported("v1")["bias"].tolist() != exported("v2")["bias"].tolist()
    assert os.stat("w.safetensors").st_mode & 0o077 == 0
    Path("mine").write_text("precious")
    ckptsafe("-C", "out", "export", "v1", "-o", "mine", status=1)
    assert Path("mine").read_text() == "precious"
    assert report("out", "export", "v1", "-o", "mine", "--force")["tensors"] == 2
