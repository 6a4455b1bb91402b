"""A folder is empty unless a living process is saving in it."""

import os
import signal
from pathlib import Path

import pytest
from support import SHIM, log, messages, protected, start, wait_for
from support.big_saves import fill_up, train
from support.large_models import NO_KEEPER
from support.racers import TARGET, paused
from support.saves import epoch_in, program


@pytest.mark.parametrize("removal", ["os.rmdir('out')", "os.mkdir('new'); os.rename('new', 'out')"])
def test_a_folder_with_another_s_save_under_way_is_not_empty(removal):
    os.mkdir("out")
    with paused("file = half_save('out/model.pt', 2); pause(); file.write(state(2)[10_000:])"):
        assert "Directory not empty" in protected(*program(removal), status=1).stderr
    assert epoch_in(TARGET) == 2


def test_what_a_dead_writer_left_does_not_keep_a_folder():
    os.mkdir("out")
    protected(*program("file = half_save('out/model.pt', 2); die()"), status=-signal.SIGKILL)
    protected(*program("os.rmdir('out')"))
    assert not Path("out").exists()


def test_a_directory_goes_though_a_keeper_sweeps_the_empty_trash_away_meanwhile():
    train("big('out/model.pt', 1); os.remove('out/model.pt')")
    stop = "strace", "-o", os.devnull, "-P", os.getcwd(), "--inject=mkdirat:signal=STOP:when=1"
    with start(*stop, "-E", f"LD_PRELOAD={SHIM}", "rmdir", "out", env=NO_KEEPER) as removal:
        wait_for(Path(".ckptsafe-removed").exists, "the trash to be made")
        os.rmdir(".ckptsafe-removed")
        wait_for(lambda: os.killpg(removal.pid, signal.SIGCONT) or removal.poll() is not None)
        assert removal.returncode == 0, removal.stderr.read()
    assert not os.path.exists("out")
    protected("mkdir", "out")
    assert log("out")[-1]["epoch"] == 1


@pytest.mark.parametrize("kind, megabytes", [("ext4", 32), ("xfs", 300)])
def test_a_directory_goes_on_a_disk_with_no_room_for_the_trash(filesystem, kind, megabytes):
    disk = filesystem(kind, megabytes)
    train(f"big('{disk}/out/model.pt', 1); os.remove('{disk}/out/model.pt')")
    os.unlink(disk / "out/.ckptsafe/reserve")
    fill_up(disk)
    done = protected("rmdir", disk / "out")
    assert "history went with it" in messages(done)[-1] and not (disk / "out").exists()
