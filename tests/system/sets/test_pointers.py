"""A file that names a checkpoint goes back with it."""

import json
import os
from pathlib import Path

import pytest
from support import ckptsafe
from support.trainers import KILLED, listing, train

# For each kind of pointer, the code that aims it at `name`, and how to read it.
POINTERS = {
    "text": (
        "write('run/resume_from.txt', name + '\\n')",
        lambda: Path("run/resume_from.txt").read_text().strip(),
    ),
    "json": (
        "write('run/where.json', json.dumps({'path': name}))",
        lambda: json.loads(Path("run/where.json").read_text())["path"],
    ),
    "symlink": (
        "os.symlink(name, 'run/next'), os.replace('run/next', 'run/current.pt')",
        lambda: os.readlink("run/current.pt"),
    ),
}


def pointing_trainer(aim, killed_at=None):
    return f"""
        for epoch in range(1, 5):
            work()
            name = f"net_{{epoch}}.pt"
            save("run/" + name, epoch)
            {aim}
            if epoch == {killed_at}:
                die()
            save(f"run/optimizer_{{epoch}}.pt", epoch)
    """


@pytest.mark.parametrize("kind", POINTERS)
def test_recovery_takes_a_pointer_back_with_its_target(kind):
    aim, read = POINTERS[kind]
    train(pointing_trainer(aim, killed_at=4), status=KILLED)
    assert read() == "net_4.pt"
    assert "net_4.pt" not in listing("run")
    assert read() == "net_3.pt"


@pytest.mark.parametrize("kind", POINTERS)
def test_rollback_takes_a_pointer_back_with_its_target(kind):
    aim, read = POINTERS[kind]
    train(pointing_trainer(aim))
    ckptsafe("-C", "run", "rollback", "epoch=2")
    assert read() == "net_2.pt"
    assert not Path("run/net_3.pt").exists()
