"""`ckptsafe mount`."""

import os
import shutil

from support import CKPTSAFE, ckptsafe, need_root, run
from support.history_mount import HISTORY, save
from support.refusals import FAILED, refused
from support.saves import epoch_in


def test_a_missing_mountpoint_is_named(three_epochs):
    assert "nowhere" in refused("mount", "out", "nowhere")


def test_a_busy_mountpoint_is_named(three_epochs):
    os.mkdir("history")
    ckptsafe("mount", "out", "history")
    done = ckptsafe("mount", "out", "history", status=FAILED)
    assert "history" in done.stderr and "hint: " in done.stderr
    assert epoch_in("history/latest/model.pt") == 3
    ckptsafe("unmount", "history")
    assert os.listdir("history") == []


def test_without_dev_fuse_only_the_mount_is_refused(three_epochs):
    need_root()
    os.mkdir("history")
    hide = "mount -t tmpfs none /dev && mknod -m 666 /dev/null c 1 3"
    no_fuse = ["unshare", "--mount", "sh", "-c", f'{hide} && exec "$@"', "sh"]
    assert "/dev/fuse" in refused("mount", "out", "history", prefix=no_fuse)
    run(*no_fuse, CKPTSAFE, "-C", "out", "rollback", "epoch=1")
    assert epoch_in("out/model.pt") == 1


def test_an_ordinary_user_mounts_rolls_back_and_unmounts(user):
    script = f"""
        mkdir out history
        for word in first second; do
            echo $word >source && LD_PRELOAD={user.copy_programs()} cp source out/model.pt
        done
        ckptsafe mount out history && cat history/versions/v2/model.pt
        echo v1 >history/rollback && cat out/model.pt
        ckptsafe unmount history && ls history
    """
    assert user.run("sh", "-ec", script).stdout == "second\nfirst\n"


def test_without_the_mount_program_the_error_says_what_to_install():
    save("model.pt", b"weights")
    HISTORY.mkdir()
    alone = shutil.copy(CKPTSAFE, ".")
    said = run(alone, "mount", "out", HISTORY, env={"PATH": "/nonexistent"}, status=1).stderr
    assert "ckptsafe-mount" in said and "libfuse3-dev" in said
