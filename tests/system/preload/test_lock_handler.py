"""A lock on a file that is being saved excludes as it would unprotected."""

import os

import pytest
from support import log, protected, pyenv, run, start
from support.racers import PROTECTED, TARGET, paused, race
from support.saves import epoch_in, program, wait_until_paused

LOCKS = {
    "flock": "fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)",
    "fcntl": "fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)",
    "lockf": "os.lockf(file.fileno(), os.F_TLOCK, 0)",
}


def locker(lock, mode, then="print('won', flush=True), sys.stdin.readline()"):
    return f"""
import fcntl
file = open("out/model.pt", "{mode}", 0)
try:
    {LOCKS[lock]}
except BlockingIOError:
    sys.exit(print("lost"))
{then}
file.write(state(7)), file.close()
"""


@pytest.mark.parametrize("mode", ["wb", "r+b", "ab"])
@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_on_a_file_that_is_being_saved_excludes(earlier, lock, mode):
    with paused(locker(lock, "wb", "pause()")):
        assert protected(*program(locker(lock, mode))).stdout == "lost\n"
    assert epoch_in(TARGET) == 7
    assert protected(*program(locker(lock, "r+b"))).stdout == "won\n"


@pytest.mark.parametrize("lock", ["flock", "fcntl"])
def test_one_of_many_racers_gets_the_lock(earlier, lock):
    assert sorted(race([locker(lock, "wb")] * 8)) == ["lost"] * 7 + ["won"]
    assert epoch_in(TARGET) == 7


def test_a_process_s_lock_outlasts_the_first_change_in_place(three_epochs):
    with paused(locker("fcntl", "r+b", "file.write(state(7)[:9]), file.seek(0), pause()")):
        assert run(*program(locker("fcntl", "r+b"))).stdout == "lost\n"


OPEN_HDF5 = """
import h5py
try:
    h5py.File("out/model.h5", sys.argv[1]).close()
except OSError as error:
    sys.exit(print("refused"))
"""


def with_h5py(code, *args):
    """As program(), but with the packages that -S would hide."""
    return [word for word in program(code, *args, interpreter=pyenv("tensorflow")) if word != "-S"]


@pytest.mark.parametrize("replacing", [False, True])
def test_hdf5_s_lock_keeps_other_writers_and_readers_out(replacing):
    os.mkdir("out")
    code = "import h5py\nwith h5py.File('out/model.h5', 'w') as file: file['a'] = [1]; pause()"
    if replacing:
        protected(*with_h5py(code))
    with start(*with_h5py(code.replace("[1]", "[2]")), env=PROTECTED) as writer:
        wait_until_paused(writer)
        for launch, mode in (protected, "w"), (protected, "a"), (protected, "r"), (run, "r"):
            done = launch(*with_h5py(OPEN_HDF5, mode))
            assert (done.stdout, done.stderr) == ("refused\n", ""), mode
        assert writer.communicate("\n")[1] == ""
    read = "import h5py; print(h5py.File('out/model.h5')['a'][0])"
    assert run(*with_h5py(read)).stdout == "2\n"
    assert [version["state"] for version in log("out")] == ["complete"] * (1 + replacing)
