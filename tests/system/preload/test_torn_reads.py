"""A protected program is told when it reads what an unprotected one has left cut short."""

import os
import shlex

import pytest
from support import ckptsafe, messages, protected, run, start
from support.saves import epoch_in, program, wait_until_paused

READ_TWICE = "for _ in 1, 2: open(sys.argv[1], 'rb').read()"


def told(path):
    return messages(protected(*program(READ_TWICE, path)))


@pytest.mark.parametrize("size", [0, 5000])
@pytest.mark.parametrize("adopted", [False, True])
def test_one_line_gives_the_command_that_brings_the_whole_file_back(three_epochs, size, adopted):
    assert told("out/model.pt") == []
    os.truncate("out/model.pt", size)
    if adopted:
        ckptsafe("-C", "out", "status")
    (line,) = told("out/model.pt")
    ckptsafe(*shlex.split(line.rpartition(": ckptsafe ")[2]))
    assert epoch_in("out/model.pt") == 3 and told("out/model.pt") == []


def test_a_file_that_is_still_being_written_is_left_to_its_writer(three_epochs):
    code = "file = half_save('out/model.pt', 4); pause(); file.write(state(4)[10_000:])"
    with start(*program(code)) as writer:
        wait_until_paused(writer)
        assert len(told("out/model.pt")) == 1
        writer.communicate("\n")
    assert epoch_in("out/model.pt") == 4


def test_a_cut_file_with_a_new_number_points_to_the_one_before():
    protected(*program("for epoch in 1, 2: save(f'out/model_{epoch}.pt', epoch)"))
    run(*program("half_save('out/model_3.pt', 3)"))
    (line,) = told("out/model_3.pt")
    assert "'model_2.pt'" in line


def test_the_check_releases_no_lock_of_the_program(three_epochs):
    code = """
        import fcntl
        held = open("out/model.pt", "r+b")
        fcntl.lockf(held, fcntl.LOCK_EX)
        reading = open("out/model.pt", "rb")
        rival = "import fcntl; fcntl.lockf(open('out/model.pt'), fcntl.LOCK_SH | fcntl.LOCK_NB)"
        assert subprocess.run([sys.executable, "-c", rival], env={}).returncode == 1
    """
    protected(*program(code))
