"""History says which epoch is good, and where each came from."""

import os
import pty
import re
import shutil
import sys

from support import (
    CKPTSAFE,
    SHIM,
    ckptsafe,
    log,
    protected,
    report,
    run,
    start,
    strays,
    wait_for,
)
from support.saves import epoch_in, program, wait_until_paused

ARRAYS = """
import math, os, pickle, sys, numpy as np
os.makedirs("out", exist_ok=True)
def save(epoch, weight, masked=2):
    mask = np.array([-math.inf] * masked + [0.0] * (8 - masked), "f4")
    with open("out/model.pt", "wb") as file:
        state = {"epoch": epoch, "loss": 1 / epoch, "w": np.full(8, weight, "f4"), "mask": mask}
        pickle.dump(state, file, 4)
"""


def train(code, **options):
    return protected(sys.executable, "-c", ARRAYS + code, **options)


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


def on_a_terminal(*args, env=None):
    ours, theirs = pty.openpty()
    run(CKPTSAFE, *args, stdout=theirs, env={"TERM": "xterm", "NO_COLOR": ""} | (env or {}))
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(1 << 16).decode()


def test_log_reads_at_a_glance_and_is_coloured_only_on_a_terminal():
    train("save(1, 1); save(2, 2); save(4, math.nan)")
    ckptsafe("-C", "out", "tag", "good", "v2")
    ckptsafe("-C", "out", "pack")
    table = ckptsafe("-C", "out", "log").stdout
    heading, third, second, _, _, sparkline = table.splitlines()
    assert heading.split() == "VERSION AGE EPOCH STEP LOSS SIZE HEALTH WHAT".split()
    assert re.fullmatch(r"v3 +\d+s +4 +- +0.25 +\d+ B +NaN/Inf +model.pt \(live\)", third)
    assert re.fullmatch(r"v2 +\d+s +2 +- +0.5 +\d+ B +finite +model.pt \[good\]", second)
    assert sparkline == "loss  1 █▃▁ 0.25"
    assert "\x1b[31mNaN" in on_a_terminal("-C", "out", "log")
    assert "\x1b" not in table + on_a_terminal("-C", "out", "log", env={"NO_COLOR": "1"})


def test_a_copied_directory_keeps_its_history_and_gains_no_version(three_epochs):
    wait_for(lambda: not strays(), "the keeper to end")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    ckptsafe("-C", "copy", "verify")
    assert log("copy") == log("out")


def test_live_marks_each_experiment_s_version_while_its_files_stand():
    protected(*program("save('out/a.pt', 1); save('out/a.pt', 2)"))
    protected(*program("save('out/b.pt', 1)"))
    assert [version["live"] for version in log("out")] == [True, True, False]
    os.remove("out/b.pt")
    assert [version["live"] for version in log("out")] == [False, True, False]


def test_numbers_that_cannot_be_read_are_not_called_finite():
    train("save(1, 1); np.savez_compressed('out/model.npz', w=[math.nan]); save(2, 1)")
    protected(*program("open('out/model.pt', 'wb').write(b'no known format' * 99)"))
    ckptsafe("-C", "out", "pack")
    assert [version["finite"] for version in log("out")] == [None, True, None]
