"""Changes to a big file cost history little room."""

from pathlib import Path

import pytest
from support import ckptsafe, log, messages, protected, run, snapshot
from support.saves import program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
MIB = 1 << 20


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
