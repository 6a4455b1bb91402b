"""What a program wrote in place survives a kill."""

import os
import signal
from pathlib import Path

import pytest
from support import ckptsafe, protected, pyenv, python, run, snapshot
from support.saves import program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
KILLED = -signal.SIGKILL

SURVIVORS = {
    "append": "file = open(path, 'ab', 0); file.write(state(4))",
    "append, cut": "file = open(path, 'ab', 0); file.write(state(4) + state(5)[:9000])",
    "append, cut and closed": "open(path, 'ab', 0).write(state(4)[:9000])",
    "append to a new file": "file = open('out/new.pt', 'ab', 0); file.write(state(4)[:9000])",
    "write at the end": "file = open(path, 'r+b', 0); file.seek(0, 2); file.write(state(4)[:9000])",
    "append by a shell": "subprocess.run(f'head -c 9000 >>{path}', shell=True, input=state(4))",
    "small update at the start": "file = open(path, 'r+b', 0); file.write(state(4)[:200])",
    "update in the middle": "file = open(path, 'r+b', 0); file.seek(999); file.write(b'x' * 9000)",
    "whole rewrite": "file = open(path, 'r+b', 0); file.write(state(4))",
    "mapping": "m = mmap.mmap(os.open(path, os.O_RDWR), 0); m[:9000] = state(4)[:9000]",
}


@pytest.mark.parametrize("change", SURVIVORS)
def test_a_change_in_place_survives_a_kill(three_epochs, change):
    before = snapshot("out")
    code = f"import mmap; path = 'out/model.pt'; {SURVIVORS[change]}; die()"
    protected(*program(code), status=KILLED)
    left = snapshot("out")
    ckptsafe("-C", "out", "recover")
    assert snapshot("out") == left != before
    ckptsafe("-C", "out", "verify")


def hdf5_job(code, launch=protected, **options):
    source = "import h5py, os; die = lambda: os.kill(os.getpid(), 9)\n" + code
    return launch(*python(source, interpreter=pyenv("tensorflow")), **options)


@pytest.mark.parametrize("flushes", [1, 3])
@pytest.mark.parametrize("mode, earlier", [("w", 0), ("x", 0), ("a", 0), ("a", 1), ("r+", 1)])
def test_flushed_hdf5_survives_a_kill(mode, earlier, flushes):
    os.mkdir("out")
    if earlier:
        hdf5_job("with h5py.File('out/model.h5', 'w') as file: file['earlier'] = [0]")
    code = f"""
file = h5py.File("out/model.h5", "{mode}")
for epoch in range({flushes}):
    file[str(epoch)] = [epoch] * 9000
    file.flush()
die()
"""
    hdf5_job(code, status=KILLED)
    assert Path("out/model.h5").exists() or flushes == 1
    ckptsafe("-C", "out", "recover")
    read = hdf5_job("print(len(h5py.File('out/model.h5')))", run)
    assert int(read.stdout) == earlier + flushes


def test_flushed_hdf5_with_a_user_block_survives_a_kill():
    os.mkdir("out")
    code = """
file = h5py.File("out/model.h5", "w", userblock_size=1024)
for epoch in range(3):
    file[str(epoch)] = [epoch] * 9000
    file.flush()
die()
"""
    hdf5_job(code, status=KILLED)
    ckptsafe("-C", "out", "recover")
    assert hdf5_job("print(len(h5py.File('out/model.h5')))", run).stdout == "3\n"


def test_hdf5_that_was_never_flushed_does_not_get_a_name():
    os.mkdir("out")
    hdf5_job("file = h5py.File('out/model.h5', 'w'); file['a'] = [1] * 9000; die()", status=KILLED)
    ckptsafe("-C", "out", "recover")
    assert snapshot("out") == {}
