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


BUFFERED = """
def save(epoch, weight, unused=math.nan, name="model.pt"):
    arrays = {"w": np.full(8, weight, "f4"), "unused": np.full(64, unused, "f4")}
    with open("out/" + name, "wb") as file:
        pickle.dump({"epoch": epoch, **arrays}, file, 4)
"""


def diverged(code):
    train(BUFFERED + code, env={"CKPTSAFE_KEEPER": "off"})
    ckptsafe("-C", "out", "pack")
    return [version["diverged"] for version in reversed(log("out"))]


def test_a_buffer_that_always_held_nans_hides_no_divergence():
    assert diverged("save(1, 1); save(2, 2)") == [False, False]
    assert "NOT FINITE" not in ckptsafe("-C", "out", "status").stdout
    assert diverged("save(3, 3); save(4, math.nan)")[2:] == [False, True]
    assert not any(version["finite"] for version in log("out"))
    assert report("out", "show", "last-finite")["epoch"] == 3
    assert "old NaN" in ckptsafe("-C", "out", "log").stdout


def test_a_run_that_diverged_before_its_first_save_is_not_excused():
    assert diverged("save(1, math.nan); save(2, math.nan)") == [True, True]
    assert diverged("save(1, 1); save(2, math.nan)")[2:] == [False, True]


def test_a_buffer_that_was_filled_may_not_go_back_to_nans():
    assert diverged("save(1, 1); save(2, 2, 0); save(3, 3)") == [False, False, True]


def test_a_new_name_for_the_same_model_is_judged_by_the_save_before_it():
    diverged("save(1, 1)")
    diverged("save(2, 2, name='best.pt')")
    assert diverged("save(3, math.nan, 0, name='final.pt')") == [False, False, True]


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
    train("save(1, 1); np.savez('out/model.npz', w=np.ones(1, '>f4')); save(2, 1)")
    protected(*program("open('out/model.pt', 'wb').write(b'no known format' * 99)"))
    ckptsafe("-C", "out", "pack")
    assert [version["finite"] for version in log("out")] == [None, True, None]
