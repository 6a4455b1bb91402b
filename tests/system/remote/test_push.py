"""A push may be cut anywhere, and leaves the remote with what history has."""

import itertools
import os
import shutil
from pathlib import Path

from support import ckptsafe, log, need_tool, snapshot, start, wait_for
from support.remotes import RCLONE, holds, save


def test_what_was_pruned_leaves_the_remote(folder):
    save(1, 2, 3)
    folder("push", "out")
    ckptsafe("-C", "out", "prune", "--keep", "1")
    folder("push", "out")
    assert snapshot(folder.root / "packs") == snapshot("out/.ckptsafe/packs")
    assert len(os.listdir(folder.root / "history")) == 1
    assert holds(folder.resumed(), 3)


def slow_push(remote):
    """A push of version 2 that is under way when the `with` begins."""
    save(1)
    remote("push", "out")
    save(2)
    env = remote.env | {"RCLONE_BWLIMIT": "10K"}
    return start(*remote.argv("out", "push"), env=env)


def test_a_server_that_dies_in_mid_push_is_left_usable_and_the_push_resumes(s3):
    with slow_push(s3) as push:
        wait_for(lambda: len(s3.packs()) == 2, "the upload to begin")
        s3.server.kill()
        s3.server.wait()
        assert push.wait() == 1 and "hint: " in push.stderr.read()
    s3.serve()
    assert holds(s3.resumed(), 1)
    s3("push", "out")
    assert holds(s3.resumed(), 2)


def test_a_push_that_is_killed_in_mid_file_resumes(folder):
    with slow_push(folder):
        wait_for(lambda: len(folder.packs()) == 2, "the upload to begin")
    assert holds(folder.resumed(), 1)
    folder("push", "out")
    assert holds(folder.resumed(), 2)


def test_a_push_may_stop_between_any_two_calls_of_rclone(folder):
    save(1, 2)
    folder("push", "out")
    shutil.copytree(folder.root, "first")
    save(3)
    ckptsafe("-C", "out", "prune", "--keep", "1")
    os.mkdir("bin")
    Path("bin/rclone").write_text(
        f'#!/bin/sh\necho >>calls && [ "$(wc -l <calls)" -le "$ALLOWED" ] && '
        f'exec {need_tool("rclone")} "$@"\n'
    )
    os.chmod("bin/rclone", 0o755)
    for allowed in itertools.count(2):
        Path("calls").write_text("")
        shutil.rmtree(folder.root)
        shutil.copytree("first", folder.root)
        env = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}", "ALLOWED": allowed}
        done = folder("push", "out", env=env, status=None)
        new = folder.resumed()
        assert holds(new, 3) or (done.returncode == 1 and holds(new, 2))
        if done.returncode == 0:
            break


def test_the_keeper_pushes_each_version(folder):
    def has_arrived(step):
        new = f"machine{next(folder.pulls)}"
        pulled = folder("pull", new, status=None).returncode == 0
        return pulled and len(log(new)) >= step and holds(folder.resumed(), step)

    for step in 1, 2:
        save(step, env=RCLONE | {"CKPTSAFE_REMOTE": folder.name})
        wait_for(lambda step=step: has_arrived(step), "the keeper's push")
