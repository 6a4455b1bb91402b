"""A mount's file `rollback`."""

import errno
from pathlib import Path

from support import run
from support.history_mount import HISTORY, error_of, weights


def test_writing_a_ref_rolls_back_and_a_failure_fails_the_write(mounted):
    run("sh", "-c", "echo v1 > history/rollback")
    assert Path("out/model.pt").read_bytes() == weights(1)
    assert (HISTORY / "latest/model.pt").read_bytes() == weights(1)

    assert run("sh", "-c", "echo epoch=77 > history/rollback", status=None).returncode != 0
    assert "epoch=77" in (HISTORY / "rollback").read_text()
    assert error_of((HISTORY / "rollback").write_text, "v2\nv3\n") == errno.EINVAL
    assert Path("out/model.pt").read_bytes() == weights(1)
