"""`ckptsafe show`."""

import os

from support import ckptsafe, report, run
from support.saves import program


def git(*args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return run("git", *identity, *args).stdout.strip()


def test_show_tells_that_the_bytes_are_as_saved_and_the_code_has_changed(tmp_path):
    source = tmp_path / "train.py"
    source.write_text("width = 8")
    git("init", "-q"), git("add", source), git("commit", "-qm", "first")
    first = git("rev-parse", "HEAD")
    job = {"SLURM_JOB_ID": 77, "RANK": 3, "WANDB_API_KEY": "in-the-environment"}
    flags = ["--hub-token", "on-the-line", "--lr=0.1"]
    ckptsafe("run", "--", *program("save('out/model.pt', 1)", *flags), env=job)
    git("commit", "--allow-empty", "-qm", "second"), git("pack-refs", "--all")
    source.write_text("width = 16")
    ckptsafe("run", "--", *program("save('out/model.pt', 2)"))

    old, new = (report("out", "show", ref)["origin"] for ref in ("v1", "v2"))
    assert (old["git_commit"], old["git_dirty"]) == (first, False)
    assert (new["git_commit"], new["git_dirty"]) == (git("rev-parse", "HEAD"), True)
    assert (old["host"], old["rank"], old["job"]) == (os.uname().nodename, 3, "77")
    assert old["command"].endswith("--hub-token REDACTED --lr=0.1")
    assert f"{first} (clean)" in ckptsafe("-C", "out", "show", "v1").stdout
    run("grep", "-rqE", "in-the-environment|on-the-line", "out/.ckptsafe", status=1)
    assert ".ckptsafe" not in git("status", "--porcelain", "-uall")
    ckptsafe("-C", "out", "verify")
