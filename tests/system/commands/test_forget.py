"""`ckptsafe forget`."""

import os
import signal

import pytest
from support import SHIM, ckptsafe, log, protected, report, snapshot, start
from support.big_saves import fill_up, train
from support.saves import program, wait_until_paused


@pytest.mark.parametrize("answer", ["", "\n", "n\n", "yeah\n"])
def test_without_a_yes_nothing_goes(three_epochs, answer):
    asked = ckptsafe("-C", "out", "forget", input=answer, status=1)
    assert "3 versions" in asked.stderr and len(log("out")) == 3


@pytest.mark.parametrize("flags, answer", [([], "y\n"), ([], "YES\r\n"), (["--force"], "")])
def test_the_history_goes_and_the_live_files_stay(three_epochs, flags, answer):
    live = snapshot("out", modes=True)
    ckptsafe("-C", "out", "forget", *flags, input=answer)
    assert snapshot("out", modes=True, stores=True) == live
    protected(*program("save('out/model.pt', 4)"))
    assert [version["epoch"] for version in log("out")] == [4, 3]


def test_it_refuses_while_a_job_or_a_recovery_needs_the_history():
    code = "for e in 1, 2, 3: save('out/model.pt', e); save('out/optimizer.pt', e)\n"
    with start(
        *program(code + "save('out/model.pt', 4); pause()"), env={"LD_PRELOAD": SHIM}
    ) as job:
        wait_until_paused(job)
        assert "is saving" in ckptsafe("-C", "out", "forget", "--force", status=1).stderr
        job.send_signal(signal.SIGKILL)
    assert "recover" in ckptsafe("-C", "out", "forget", "--force", status=1).stderr
    ckptsafe("-C", "out", "recover")
    ckptsafe("-C", "out", "forget", "--force")


def test_a_removed_run_is_forgotten_by_the_name_that_it_had():
    train("for run in 'ab': big(f'runs/{run}/model.pt', 1)\nshutil.rmtree('runs')")
    assert report("runs/a", "forget", "--force")["freed_bytes"] > 1 << 20
    assert [os.path.relpath(row["path"]) for row in report(".", "ls")] == ["runs/b"]


@pytest.mark.parametrize("kind, megabytes", [("ext4", 16), ("xfs", 300)])
def test_it_works_with_not_a_block_to_spare(filesystem, kind, megabytes):
    out = filesystem(kind, megabytes) / "out"
    train(f"for epoch in 1, 2: big('{out}/model.pt', epoch)", env={"CKPTSAFE_KEEPER": "off"})
    fill_up(out.parent)
    ckptsafe("-C", out, "forget", "--force")
    assert os.listdir(out) == ["model.pt"]
