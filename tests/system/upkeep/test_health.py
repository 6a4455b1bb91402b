"""History says which epoch is good."""

import re
import sys

from support import SHIM, ckptsafe, log, protected, report, start, strays, wait_for
from support.array_saves import ARRAYS, train
from support.saves import epoch_in, program, wait_until_paused


def test_a_nan_or_a_new_inf_is_marked_and_a_mask_is_not():
    train("save(1, 1); save(2, 2, masked=1); save(3, 3, 3); save(4, math.inf); save(5, math.nan)")
    wait_for(lambda: not strays(), "the keeper to end")
    assert [version["finite"] for version in log("out")] == [False, False, False, True, True]
    assert re.search(r"v3 .*not finite.*'mask'", ckptsafe("-C", "out", "status").stdout)


def test_rollback_last_finite_undoes_a_divergence_even_without_a_keeper():
    code = "save(1, 1); save(2, 2); save(3, math.nan); save(4, math.nan)"
    train(code, env={"CKPTSAFE_KEEPER": "off"})
    assert epoch_in("out/model.pt") == 4
    ckptsafe("-C", "out", "rollback", "last-finite")
    assert epoch_in("out/model.pt") == 2
    assert log("out")[0]["finite"]


def test_the_last_finite_version_outlasts_keep():
    train("save(1, 1); save(2, 2)\nfor epoch in 3, 4, 5: save(epoch, math.nan)")
    ckptsafe("-C", "out", "prune", "--keep", "1")
    assert [version["epoch"] for version in log("out")] == [5, 2]


def test_the_training_itself_is_warned_of_a_nan():
    code = "save(1, 1); save(2, math.nan); print('paused', flush=True); input(); save(3, 1)"
    with start(sys.executable, "-c", ARRAYS + code, env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        wait_for(lambda: report("out", "status")["notices"], "the keeper's verdict")
        _, said = writer.communicate("\n")
    assert re.search(r"ckptsafe: v2 .* 8 NaN in 'w'", said)


def test_an_npz_that_loses_arrays_draws_a_warning():
    code = "np.savez('out/model.npz', a=1, b=2, c=3); np.savez('out/model.npz', a=1)"
    train(code, env={"CKPTSAFE_KEEPER": "off"})
    assert re.search(r"model.npz.* 1 array.* 3", ckptsafe("-C", "out", "pack").stderr)


def test_numbers_that_cannot_be_read_are_not_called_finite():
    train("save(1, 1); np.savez_compressed('out/model.npz', w=[math.nan]); save(2, 1)")
    protected(*program("open('out/model.pt', 'wb').write(b'no known format' * 99)"))
    ckptsafe("-C", "out", "pack")
    assert [version["finite"] for version in log("out")] == [None, True, None]
