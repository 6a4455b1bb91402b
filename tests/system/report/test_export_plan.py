"""`export --average`: which versions have a mean, and what it is."""

import json
import os
import resource

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support import CKPTSAFE, ckptsafe, messages, need_tool, run
from support.exports import assert_same_bits, commit, export, exported, last_export, linear
from support.large_models import write_model


def mean(states, dtype=None):
    """Summed in float64 from the oldest on, and rounded once."""
    return {
        name: (sum(state[name].double() for state in states) / len(states)).to(dtype or like.dtype)
        for name, like in states[-1].items()
    }


def history_of(*states):
    for state in states:
        commit(model=state)
    return [f"v{number}" for number in range(1, len(states) + 1)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_the_mean_is_rounded_once_whatever_the_order_of_the_refs(dtype):
    states = [{"weight": torch.randn(400, 400).to(dtype)} for _ in range(3)]
    refs = history_of(*states)
    assert_same_bits(exported(*refs, "--average"), mean(states))
    ckptsafe("-C", "out", "pack")
    assert_same_bits(exported(*refs[::-1], "--average"), mean(states))
    assert_same_bits(exported(*refs, "--average", "--dtype", "fp32"), mean(states, torch.float32))


def test_a_sum_that_the_type_cannot_hold_does_no_harm():
    refs = history_of(*({"weight": torch.tensor([60000, n]).half()} for n in (1, 2, 6)))
    assert export(*refs, "--average").stderr == ""
    assert last_export()["weight"].tolist() == [60000, 3]


def test_integers_and_booleans_are_the_newest_version_s_and_it_says_so():
    def state(number):
        kept = {"batches": torch.tensor(10 * number), "mask": torch.tensor([number == 2])}
        return kept | {"weight": torch.tensor([number + 0.0]), "z": torch.tensor([number + 1j])}

    history_of(state(1), state(2))
    done = export("v2", "v1", "--average", "--json")
    assert "so they are those of v2: 'batches' and more" in done.stderr
    assert json.loads(done.stdout) == {
        "version": 2,
        "versions": [1, 2],
        "to": "w.safetensors",
        "files": ["model.pt"],
        "tensors": 4,
        "bytes": 21,
        "dtype": None,
        "overflows": 0,
        "not_averaged": ["batches", "mask"],
    }
    halves = {"weight": torch.tensor([1.5]), "z": torch.tensor([1.5 + 1j])}
    assert_same_bits(last_export(), state(2) | halves)


MISFITS = {
    "shape": ({"weight": torch.ones(3, 2)}, "float32 [3, 2] in v2, and float32 [2, 3] in v1"),
    "rank": ({"bias": torch.ones(2, 1)}, "float32 [2, 1] in v2, and float32 [2] in v1"),
    "kind": ({"bias": torch.ones(2).long()}, "int64 [2] in v2, and float32 [2] in v1"),
    "extra": ({"gain": torch.ones(1)}, "'gain': it is float32 [1] in v2, and missing in v1"),
    "lost": ({"bias": None}, "'bias': it is float32 [2] in v1, and missing in v2"),
}


@pytest.mark.parametrize(("change", "said"), MISFITS.values(), ids=MISFITS)
def test_versions_that_differ_are_refused_and_nothing_is_written(change, said):
    refs = history_of(linear(), linear() | change)
    assert said in export(*refs, "--average", status=1).stderr
    assert os.listdir() == ["out"]


def test_versions_may_differ_in_wrapper_type_layout_shards_and_format():
    states = [{"weight": torch.randn(1100, 1000), "bias": torch.randn(3)} for _ in range(4)]
    commit(model={f"module._orig_mod.{name}": t for name, t in states[0].items()})
    states[1] = {name: tensor.bfloat16() for name, tensor in states[1].items()}
    commit(model={"state_dict": states[1], "epoch": 2})
    os.unlink("out/model.pt")
    for index, name in enumerate(states[2], 1):
        save_file({name: states[2][name]}, f"out/model-0000{index}-of-00002.safetensors")
    commit()
    commit(last={"model": states[3] | {"weight": states[3]["weight"].t().contiguous().t()}})
    assert_same_bits(exported("v1", "v2", "v3", "v4", "--average"), mean(states))


def test_compressed_arrays_are_averaged_too():
    os.mkdir("out")
    states = [{"weight": torch.randn(300, 500), "bias": torch.randn(())} for _ in range(2)]
    for state, save in zip(states, (np.savez_compressed, np.savez), strict=True):
        save("new.npz", weight=state["weight"].numpy(), bias=state["bias"].numpy())
        os.rename("new.npz", "out/model.npz")
        commit()
    assert_same_bits(exported("v1", "v2", "--average"), mean(states))


def test_tied_weights_count_under_whichever_name_a_version_has_them():
    first, second, third = (torch.randn(4, 3) for _ in range(3))
    commit(model={"embed.weight": first, "head.weight": first})
    os.unlink("out/model.pt")
    save_file({"embed.weight": second}, "out/model.safetensors")
    commit()
    commit(last={"embed.weight": third, "head.weight": third})
    wanted = mean([{"embed.weight": first}, {"embed.weight": second}])
    assert_same_bits(exported("v1", "v2", "--average"), wanted)
    (both,) = mean([{"": second}, {"": third}]).values()
    assert_same_bits(exported("v2", "v3", "--average"), {"embed.weight": both, "head.weight": both})


def test_several_refs_need_average_one_is_its_own_mean_and_a_repeated_one_weighs_more():
    states = [linear(), linear()]
    history_of(*states)
    assert "several with --average" in export("v1", "v2", status=2).stderr
    assert_same_bits(exported("v1", "--average"), states[0])
    done = export("v1", "v2", "latest", "--average")
    assert "v2 is named more than once" in done.stderr
    assert "the mean of v1, v2 and v2" in done.stdout
    assert_same_bits(last_export(), mean([*states, states[1]]))


def test_the_colon_of_best_metric_is_not_that_of_a_path():
    states = [linear() for _ in range(3)]
    history_of(*({"model": s, "val_loss": x} for s, x in zip(states, (3, 1, 2), strict=True)))
    for best in "best:val_loss", "best:model.pt", "best:val_loss:model.pt":
        assert_same_bits(exported(best, "latest", "--average"), mean(states[1:]))


def test_the_version_that_spoils_the_mean_is_named():
    refs = history_of(linear(), linear() | {"bias": torch.tensor([1, torch.nan])}, linear())
    said = messages(export(*refs, "--average"))
    assert said[-1] == "ckptsafe: v2 has NaNs or Infs, as in 'bias', and so has the mean"
    assert last_export()["bias"].isnan().tolist() == [False, True]


def test_versions_whose_optimizer_state_was_dropped_have_a_mean():
    states = [{"weight": torch.randn(100, 100)} for _ in range(3)]
    adam = {"state": {0: {"exp_avg": torch.randn(100, 100)}}, "param_groups": [{"lr": 1}]}
    refs = history_of(*({"state_dict": state, "optimizer_states": [adam]} for state in states))
    pruned = ckptsafe("-C", "out", "prune", "--keep-optimizer", "1", "--json")
    assert sorted(json.loads(pruned.stdout)["optimizer_dropped"]) == [1, 2]
    assert_same_bits(exported(*refs, "--average"), mean(states))


def test_many_versions_need_no_more_descriptors_than_one():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    states = [linear() for _ in range(30)]
    refs = history_of(*states[:15])
    ckptsafe("-C", "out", "pack")
    history_of(*states[15:])
    refs += [f"v{number}" for number in range(16, 31)]
    export(*refs, "--average", preexec_fn=few_descriptors)
    assert_same_bits(last_export(), mean(states))


def test_memory_does_not_grow_with_the_model(filesystem):
    """Both sizes fill the cache of chunks, which has 64 MiB."""

    def peak(megabytes):
        out = filesystem("tmpfs", 800, f"disk-{megabytes}")
        for version in 1, 2:
            (out / "model.safetensors").unlink(missing_ok=True)
            write_model(out / "model.safetensors", megabytes, version)
            ckptsafe("-C", out, "commit")
        command = CKPTSAFE, "-C", out, "export", "v1", "v2", "--average", "-o", out / "mean"
        return int(run(need_tool("time"), "-f", "%M", *command).stderr.split()[-1]) << 10

    assert peak(160) - peak(40) < 8 << 20
