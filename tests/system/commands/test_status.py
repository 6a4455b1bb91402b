"""What `status` and the summary of `run` say of growth and room."""

import pytest
from support import ckptsafe, messages, report
from support.big_saves import BIG, MIB, train
from support.saves import program

GROWTH = {
    "history grows": ("model.pt", {}, 1),
    "live files grow too": ("model-{epoch}.pt", {}, 2),
    "a limit is reached": ("model.pt", {"CKPTSAFE_KEEP": "3"}, 0),
}


@pytest.mark.parametrize("name, env, mebibytes", GROWTH.values(), ids=GROWTH)
def test_growth_is_what_a_checkpoint_adds_to_the_disk(filesystem, name, env, mebibytes):
    out = filesystem("tmpfs", 64) / "out"
    train(f"for epoch in range(1, 7): big(f'{out}/{name}', epoch)", env=env)
    status = report(out, "status")
    assert status["growth_bytes"] == pytest.approx(mebibytes * MIB, rel=0.01)
    left = status["free_bytes"] // status["growth_bytes"] if mebibytes else None
    assert status["checkpoints_left"] == left
    assert (f"runs out after {left} more" in ckptsafe("-C", out, "status").stdout) == bool(left)


def test_run_sums_it_up():
    code = BIG + "for epoch in 1, 2, 3: big('out/model.pt', epoch)"
    (summary,) = messages(ckptsafe("run", "--", *program(code)))
    assert "1.0 MiB per checkpoint" in summary and "room runs out" in summary
