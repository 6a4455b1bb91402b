"""History is never what fills the disk."""

import os

import pytest
from support import ckptsafe, protected
from support.big_saves import BIG, MIB, epochs, train
from support.saves import epoch_in, program

SIZE = 8 * MIB
# What each program needs unprotected, in saves.
PROGRAMS = {
    "overwrites": (1, "big(f'{out}/model.pt', epoch, size)"),
    "keeps all": (8, "big(f'{out}/model-{epoch}.pt', epoch, size)"),
    "rotates": (
        3,
        "big(f'{out}/model-{epoch}.pt', epoch, size); "
        "epoch > 2 and os.remove(f'{out}/model-{epoch - 2}.pt')",
    ),
    "renames a temp": (
        2,
        "big(f'{out}/model.pt.tmp', epoch, size); "
        "os.rename(f'{out}/model.pt.tmp', f'{out}/model.pt')",
    ),
}


@pytest.mark.parametrize("pause", [0, 0.3], ids=["back to back", "packed in between"])
@pytest.mark.parametrize("saves, step", PROGRAMS.values(), ids=PROGRAMS)
def test_a_run_that_fits_with_one_save_to_spare_finishes_protected(filesystem, saves, step, pause):
    out = filesystem("tmpfs", (saves + 1) * SIZE // MIB + 1) / "out"
    code = f"import time; out, size = sys.argv[1], {SIZE}\nfor epoch in range(1, 9): {step}"
    done = protected(*program(f"{BIG}{code}; time.sleep({pause})", out))
    assert "failed" not in done.stderr
    assert max(epoch_in(path) for path in out.glob("*.pt")) == 8
    assert epochs(out)[0] == 8
    ckptsafe("-C", out, "verify")


def test_thinning_is_loud_and_spares_the_second_newest_while_it_can(filesystem):
    out = filesystem("tmpfs", 12) / "out"
    done = train(f"for epoch in range(1, 31): big('{out}/model.pt', epoch)")
    assert "thinned" in done.stderr + ckptsafe("-C", out, "status").stdout
    assert epochs(out)[:2] == [30, 29] and len(epochs(out)) < 12
    room = os.statvfs(out)
    assert room.f_bavail * room.f_frsize >= MIB  # for the next save
