"""The folders and symlinks of a mount."""

import os
from pathlib import Path

from support import ckptsafe, log, protected, python, snapshot
from support.history_mount import HISTORY, NO_KEEPER, TRAIN, mount, save, weights


def test_the_tree_leads_to_each_version_by_all_its_names():
    import torch

    os.mkdir("out")
    protected(*python(TRAIN), input="1\n2\nnan\n")
    ckptsafe("-C", "out", "tag", "good", "v1")
    ckptsafe("-C", "out", "pack")
    mount()

    top = "epochs files last-finite latest log rollback steps tags versions"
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
