"""The folders and symlinks of a mount."""

import os
from pathlib import Path

from support import ckptsafe, log, protected, python, report, snapshot, wait_for
from support.history_mount import HISTORY, NO_KEEPER, TRAIN, mount, save, weights
from support.long_runs import train


def test_the_tree_leads_to_each_version_by_all_its_names():
    import torch

    os.mkdir("out")
    protected(*python(TRAIN), input="1\n2\nnan\n")
    ckptsafe("-C", "out", "tag", "good", "v1")
    ckptsafe("-C", "out", "pack")
    mount()

    top = "epochs files last-finite last-good latest log report.html rollback steps tags versions"
    assert sorted(os.listdir(HISTORY)) == top.split()
    assert os.listdir(HISTORY / "epochs") == ["1", "2", "3"]
    assert os.listdir(HISTORY / "steps") == ["50", "100", "150"]
    assert os.listdir(HISTORY / "files/model.pt") == os.listdir(HISTORY / "versions")
    names = {"epochs/2": 2, "steps/150": 3, "tags/good": 1, "latest": 3, "last-finite": 2}
    for name, number in names.items():
        assert (HISTORY / name).resolve() == (HISTORY / f"versions/v{number}").resolve()
    assert torch.load(HISTORY / "epochs/2/model.pt", mmap=True)["w"].eq(2).all()
    assert torch.load(HISTORY / "files/model.pt/v1")["epoch"] == 1
    assert snapshot(HISTORY / "latest", modes=True) == snapshot("out", modes=True)
    assert (HISTORY / "latest/model.pt").stat().st_mtime_ns == os.stat("out/model.pt").st_mtime_ns
    ours, printed = (HISTORY / "log").read_text(), ckptsafe("-C", "out", "log").stdout
    assert [row.split()[0] for row in ours.splitlines()] == [
        row.split()[0] for row in printed.splitlines()
    ]
    for name in "versions/v4", "versions/v01", "epochs/9", "tags/bad", "latest/other.pt":
        assert not os.path.lexists(HISTORY / name)


def test_folders_odd_names_and_symlinks_are_those_of_their_version():
    odd = os.fsdecode(b"checkpoint-1/a b\n\xff.pt")
    save(odd, weights(0, 10))
    Path("source").write_bytes(weights(1, 10))
    script = 'cp source "$0" && ln -s "$0" out/last.ckpt'
    protected("sh", "-c", script, Path("out", odd).resolve(), env=NO_KEEPER)
    save(odd, weights(2, 10))
    mount()
    before = HISTORY / f"versions/v{log('out')[1]['version']}"
    assert (before / "last.ckpt").read_bytes() == weights(1, 10)
    assert (HISTORY / "latest" / odd).read_bytes() == weights(2, 10)
    assert len(os.listdir(HISTORY / "files" / odd)) == 3


def leads_to(name, number):
    """Waits for the symlink, and then holds it against the REF."""
    link, target = HISTORY / name, f"versions/v{number}"
    wait_for(lambda: link.is_symlink() and os.readlink(link) == target, f"{name} to be v{number}")
    assert report("out", "show", name)["version"] == number
    assert name in os.listdir(HISTORY)


def test_best_and_last_good_follow_saves_the_metric_and_tags_with_no_keeper():
    train("keep('out/model.safetensors', {'a': [math.nan], 'b': [math.nan]})")
    ckptsafe("-C", "out", "pack")
    mount()
    assert not {"best", "last-good"} & set(os.listdir(HISTORY))
    assert not os.path.lexists(HISTORY / "best") and not os.path.lexists(HISTORY / "last-good")

    train("epochs(2, [None] * 9)")
    leads_to("last-good", 10)
    leads_to("best", 10)
    train("epochs(11, [9, 80, 7000])")
    leads_to("last-finite", 13)
    leads_to("last-good", 10)
    ckptsafe("-C", "out", "config", "metric", "accuracy")
    assert os.readlink(HISTORY / "best") == "versions/v5"

    for name, number in ("best", 5), ("last-good", 5):
        (HISTORY / "rollback").write_text(name)
        assert snapshot("out") == snapshot(HISTORY / f"versions/v{number}")
    for name in "best", "last-good":
        ckptsafe("-C", "out", "tag", name, "v3")
        leads_to(name, 3)
