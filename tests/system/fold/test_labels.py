"""Where a version's epoch, step and metric come from."""

import pytest
from support import ckptsafe, log, protected, run
from support.saves import program

WRITERS = """
import json
def put(path, data):
    os.makedirs(os.path.dirname("out/" + path), exist_ok=True)
    with open("out/" + path, "wb") as file:
        file.write(data.encode() if isinstance(data, str) else pickle.dumps(data))
def weights(path, **keys):
    put(path, {"w": os.urandom(2000), **keys})
"""


def labels(code):
    """The epoch and step of each version that the code saves, oldest first."""
    protected(*program(WRITERS + code), env={"CKPTSAFE_KEEPER": "off"})
    return [(version["epoch"], version["step"]) for version in reversed(log("out"))]


def epochs(*values):
    return [(value, None) for value in values]


def steps(*values):
    return [(None, value) for value in values]


@pytest.mark.parametrize(
    "pattern, numbers, expected",
    [
        ("resnet-152-train-224-{:04}.params", [1, 2, 3], epochs(1, 2, 3)),
        ("net-2-{}.pt", [1, 2, 3], epochs(1, 2, 3)),
        ("unet_256_epoch{}.pt", [7], epochs(7)),
        ("{}epoch.pth", [1, 2], epochs(1, 2)),
        ("model_{}.pt", [4, 9, 14], epochs(4, 9, 14)),
        ("model_{}.pt", [1, 2, 19, 3], epochs(1, 2, 19, 3)),
        ("model_{}.pt", [391, 782, 1173], steps(391, 782, 1173)),
        ("model_{:07}.pth", [4999, 9999], steps(4999, 9999)),
        ("rl_model_{}_steps.pt", [2048, 4096], steps(2048, 4096)),
        ("ep{0}-ba{0}00-rank0.pt", [1, 2], [(1, 100), (2, 200)]),
        ("epoch{}_batch32.pt", [1, 2], epochs(1, 2)),
        ("iter_{:07}/model.pt", [100], steps(100)),
        ("resnet_{}.pt", [50, 50, 50], epochs(None, None, None)),
        ("resnet_{}.pt", [18, 34, 50, 101], epochs(None, None, None, None)),
        ("model_{}_epochs.pt", [100, 100], epochs(None, None)),
        ("model_2026-01-31_10-{}.pt", [10, 11], epochs(None, None)),
        ("model_{}.pt", [1767261000, 1767261060], epochs(None, None)),
    ],
)
def test_a_number_in_a_name_counts_only_if_it_behaves_as_a_count(pattern, numbers, expected):
    assert labels(f"for n in {numbers}: weights({pattern!r}.format(n))") == expected


def test_the_newest_of_a_series_that_was_saved_unprotected_labels_its_adoption():
    code = "for n in 1, 2, 3: weights(f'net_{n}.pt'); os.utime(f'out/net_{n}.pt', (n, n))"
    run(*program(WRITERS + code))
    ckptsafe("-C", "out", "commit")
    assert log("out")[0]["epoch"] == 3


def test_a_name_gives_the_metric():
    assert labels("weights('name--val_loss=0.45-epoch=2-step=99.ckpt')") == [(2, 99)]
    assert log("out")[0]["metric"] == {"name": "val_loss", "value": 0.45}


@pytest.mark.parametrize(
    "name, text, expected",
    [
        ("STATE.JSON", '{"epoch": "3", "step": "70"}', (3, 70)),
        ("train_state.json", '\ufeff{"current_epoch": 3,\r\n"current_step": 70}', (3, 70)),
        ("CKPT.yaml", "# yamllint disable\nepoch: 3 # done\nmodel:\n  step: 9\n", (3, None)),
        ("hparams.yaml", "epoch: 90\n", (None, None)),
        ("epoch.txt", "3\n", (3, None)),
        ("counter.ckpt", "3", (3, None)),
        ("seed.txt", "3\n", (None, None)),
    ],
)
def test_a_sidecar_labels_its_checkpoint(name, text, expected):
    assert labels(f"weights('model.pt'); put({name!r}, {text!r})") == [expected]
