"""Failed saves, leftovers and removed runs stay for a week, and no longer."""

import os
import time
from pathlib import Path

import pytest
from support import ckptsafe, protected, report
from support.big_saves import train

DAY = 86400


def age(paths, days):
    paths = list(paths)
    assert paths
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def extras():
    patterns = "out/.ckptsafe/aside/*pt", "out/.ckptsafe/leftovers/*", "runs/.ckptsafe-removed/*"
    return [path for pattern in patterns for path in Path().glob(pattern)]


@pytest.fixture
def one_of_each(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    train("for step in 1, 2: big(f'out/checkpoint-{step}/model.pt', step, 9000)")
    Path("out/checkpoint-2/train.log").write_text("only here")
    age([Path("out/checkpoint-2")], 30)
    ckptsafe("-C", "out", "rollback", "v1")
    train("half_save('out/checkpoint-1/model.pt', 3).close(); big('runs/gone/model.pt', 1, 9000)")
    protected("rm", "-r", "runs/gone")
    assert len(extras()) == 3


@pytest.mark.parametrize("days, left", [(6, 3), (8, 0)])
def test_those_of_finished_runs_expire_when_any_job_saves(one_of_each, days, left):
    age(extras(), days)
    age(Path("state").rglob(".swept"), 2)
    train("big('elsewhere/deep/down/below/model.pt', 1, 9000)")
    assert len(extras()) == left
    assert len(report("out", "log")) == 3


def test_leftovers_count_from_the_rollback_also_if_an_earlier_release_made_them(one_of_each):
    ckptsafe("-C", "out", "pack")
    assert len(extras()) == 3
    age(Path("out/.ckptsafe/leftovers").iterdir(), 30)
    os.unlink("out/.ckptsafe/leftovers-dated")
    ckptsafe("-C", "out", "pack")
    assert len(extras()) == 3
