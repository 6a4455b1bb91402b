"""`export --dtype` against torch's own Tensor.to()."""

import json

import pytest
import torch
from support import messages
from support.exports import assert_same_bits, commit, export, exported, last_export

EIGHT_BITS = [torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz]
SMALL = [torch.bfloat16, torch.float16, *EIGHT_BITS]


def every_value_of(dtype):
    codes = torch.arange(256**dtype.itemsize)
    return codes.to(torch.uint8 if dtype.itemsize == 1 else torch.int16).view(dtype)


def hard_cases(target, source):
    """Each tie between two values of `target`, or past its largest, with its neighbours."""
    values = every_value_of(target).double()
    values = values[values.isfinite()].unique()
    beyond = 2 * values[-1:] - values[-2:-1]
    values = torch.cat([-beyond, values, beyond])
    ties = ((values[1:] + values[:-1]) / 2).to(source)
    sides = [ties.nextafter(torch.full_like(ties, end)) for end in (-torch.inf, torch.inf)]
    return torch.cat([ties, *sides])


def test_each_type_is_rounded_to_each_as_torch_does():
    torch.manual_seed(0)
    state = {f"all of {dtype}.weight": every_value_of(dtype) for dtype in SMALL}
    for source, bits in (torch.float32, torch.int32), (torch.float64, torch.int64):
        state[f"{source} ties"] = torch.cat([hard_cases(target, source) for target in SMALL])
        limits = torch.iinfo(bits)
        noise = torch.randint(limits.min, limits.max, (50_000,), dtype=bits)
        state[f"{source} noise"] = noise.view(source)
    commit(model=state)
    for dtype in *SMALL, torch.float32, torch.float64:
        got = exported("v1", "--dtype", dtype)
        for name, tensor in state.items():
            wanted = tensor.to(dtype)
            # The bits of torch's own NaNs differ between its code paths.
            nan = wanted.double().isnan()
            assert torch.equal(got[name].double().isnan(), nan), (name, dtype)
            assert_same_bits({name: got[name][~nan]}, {name: wanted[~nan]})


SPELLINGS = {
    "bfloat16": "bf16 BF16 bfloat16 torch.bfloat16 jnp.bfloat16",
    "float16": "fp16 F16 half float16 torch.half np.float16",
    "float32": "fp32 f32 float single torch.float32",
    "float64": "fp64 double",
    "float8_e4m3fn": "fp8_e4m3 fp8-e4m3 F8_E4M3 e4m3fn torch.float8_e4m3fn",
    "float8_e5m2": "fp8_e5m2 e5m2",
}


def test_a_type_may_be_spelled_as_people_do():
    commit(model={"weight": torch.ones(2)})
    for name, spellings in SPELLINGS.items():
        for spelling in spellings.split():
            assert json.loads(export("v1", "--dtype", spelling, "--json").stdout)["dtype"] == name
    for wrong in "int8", "fp8", "", "fp8_half", "complex64":
        assert "expected bfloat16, float16" in export("v1", "--dtype", wrong, status=2).stderr


def test_what_is_no_real_float_is_never_cast():
    kept = {"steps": torch.tensor(2**40 + 1), "mask": torch.ones(3, dtype=torch.bool)}
    kept |= {"codes": torch.arange(3).byte(), "freqs": torch.randn(2, dtype=torch.complex64)}
    kept["scales"] = torch.arange(3).byte().view(torch.float8_e8m0fnu)
    commit(model=kept | {"weight": (weight := torch.randn(5, 3).t())})
    assert_same_bits(exported("v1", "--dtype", "half"), kept | {"weight": weight.half()})


@pytest.mark.parametrize(
    ("dtype", "became", "count"),
    [("float16", "Inf", 2), ("float8_e4m3fn", "448 or -448", 4), ("float8_e5m2fnuz", "NaN", 3)],
)
def test_values_that_do_not_fit_are_counted_in_a_warning(dtype, became, count):
    commit(model={"bias": torch.ones(2), "weight": torch.tensor([1, 500, 1e5, -1e5, -torch.inf])})
    done = export("v1", "--dtype", dtype, "--json")
    assert messages(done) == [
        f"ckptsafe: values that are too big for {dtype} became {became}, as in 'weight' "
        f"({count} in all)"
    ]
    assert json.loads(done.stdout)["overflows"] == count
    assert last_export()["weight"][0].item() == 1
    assert export("v1", "--dtype", "bf16").stderr == ""
