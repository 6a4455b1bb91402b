"""A folder is empty unless a living process is saving in it."""

import os
import signal
from pathlib import Path

import pytest
from support import protected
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
