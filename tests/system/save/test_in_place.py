"""What a program wrote in place survives a kill, and small changes cost little."""

import os
import signal
from pathlib import Path

import pytest
from support import ckptsafe, log, messages, protected, pyenv, python, run, snapshot
from support.saves import program

MIB = 1 << 20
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


def test_hdf5_that_was_never_flushed_does_not_get_a_name():
    os.mkdir("out")
    hdf5_job("file = h5py.File('out/model.h5', 'w'); file['a'] = [1] * 9000; die()", status=KILLED)
    ckptsafe("-C", "out", "recover")
    assert snapshot("out") == {}


def room(path):
    return int(run("du", "-sB1", path).stdout.split()[0])


SMALL_CHANGES = {
    "write": "with open(path, 'r+b') as file: file.seek(n << 20), file.write(b'x' * 99)",
    "header": "with open(path, 'r+b') as file: file.write(b'%d' % n)",
    "append": "with open(path, 'ab') as file: file.write(b'x' * 99)",
    "shell": "os.system(f'head -c 99 /dev/zero >>{path}')",
    "mapping": "with open(path, 'r+b') as f, mmap.mmap(f.fileno(), 0) as m: m[n << 20] = n",
}
MOVED = """
io = dict(line.split(": ") for line in open("/proc/self/io"))
print(int(io["rchar"]) + int(io["wchar"]))
"""


@pytest.mark.parametrize("change", SMALL_CHANGES)
def test_small_changes_to_a_big_file_cost_one_copy_of_it(filesystem, monkeypatch, change):
    monkeypatch.chdir(filesystem("ext4", 1000))
    protected(
        *program("os.mkdir('out'); open('out/big.pt', 'wb').write(b'.' * (128 << 20))"),
        env=NO_KEEPER,
    )
    for n in range(4):
        code = f"import mmap; path, n = 'out/big.pt', {n}\n{SMALL_CHANGES[change]}{MOVED}"
        done = protected(*program(code), env=NO_KEEPER)
        assert ["history skips small changes" in line for line in messages(done)] == [True]
        assert n == 0 or int(done.stdout) < 8 * MIB
        assert len(log("out")) == 1
    assert room("out") < 260 * MIB

    ckptsafe("-C", "out", "commit")
    committed = snapshot("out")
    protected(*program("open('out/big.pt', 'r+b').write(b'later')"), env=NO_KEEPER)
    ckptsafe("-C", "out", "restore", "v2", "--to", "second")
    ckptsafe("-C", "out", "restore", "v1", "--to", "first")
    assert snapshot("second") == committed
    assert Path("first/big.pt").read_bytes() == b"." * (128 * MIB)


def test_small_changes_that_add_up_make_a_version():
    code = """
        open("big.pt", "wb").write(b"." * (16 << 20))
        for n in range(5):
            with open("big.pt", "r+b") as file:
                file.seek(n << 20), file.write(b"x" * (1 << 20))
    """
    protected(*program(code))
    assert len(log()) == 3


@pytest.mark.parametrize("packed", [False, True])
def test_copies_of_a_sparse_file_keep_its_holes(packed):
    code = """
        os.mkdir("out")
        with open("out/buffer.ckpt", "wb") as file:
            file.seek(100 << 20), file.write(b"middle"), file.truncate(256 << 20)
    """
    protected(*program(code), env=NO_KEEPER)
    first = snapshot("out")
    protected(*program("open('out/buffer.ckpt', 'r+b').write(b'start')"), env=NO_KEEPER)
    if packed:
        ckptsafe("-C", "out", "pack")
    ckptsafe("-C", "out", "restore", "v1", "--to", "copy")
    assert snapshot("copy") == first
    assert room("out") < 4 * MIB and room("copy") < 8 * MIB
