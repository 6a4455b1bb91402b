"""A spool is bounded: saves wait for it or go direct, and none fails or is skipped."""

import hashlib
import os
from pathlib import Path

import pytest
from support import SHIM, log, messages, need_root, need_tool, protected, run
from support.saves import epoch_in, program
from support.spools import Spool, tree

MIB = 1 << 20
BIG = """
import contextlib, glob

def big(epoch, megabytes):
    return pickle.dumps({"epoch": epoch, "weights": os.urandom(megabytes << 20)})

def save_big(path, data, piece=1 << 18):
    with open(path, "wb") as file:
        for at in range(0, len(data), piece):
            file.write(data[at : at + piece])

def in_spool():
    total = 0
    for path in glob.glob(os.environ["CKPTSAFE_SPOOL"] + "/.*/files/*"):
        with contextlib.suppress(FileNotFoundError):
            total += os.path.getsize(path)
    return total

os.makedirs("out", exist_ok=True)
"""


@pytest.mark.parametrize("bound", ["setting", "disk"])
def test_saves_that_outrun_the_drain_wait_and_all_reach_history(bound, filesystem):
    spool = Spool(spool_max="8M") if bound == "setting" else Spool(filesystem("tmpfs", 16))
    done = spool.run(
        BIG
        + """
for epoch in range(1, 13):
    save_big(f"out/epoch-{epoch}.pt", big(epoch, 2))
    print(len(glob.glob("out/*")) == epoch, in_spool() <= 8 << 20)
"""
    )
    assert (done.stdout, done.stderr) == ("True True\n" * 12, "")
    assert len(tree()) >= 9
    spool.drain()
    assert [version["epoch"] for version in log("out")] == list(range(12, 0, -1))


WAYS = {
    "in pieces": "save_big(path, data)",
    "in one write": "save_big(path, data, len(data))",
    "by a temp file": "save_big(path + '.tmp', data); os.replace(path + '.tmp', path)",
    "by sendfile": "save_big('source', data); shutil.copyfile('source', path)",
    "by cp": "save_big('source', data); subprocess.run(['cp', 'source', path], check=True)",
    "by stdio": """
libc = ctypes.CDLL(None); libc.fopen.restype = ctypes.c_void_p
file = ctypes.c_void_p(libc.fopen(path.encode(), b"wb"))
for at in range(0, len(data), 1000):
    libc.fwrite(data[at : at + 1000], 1, len(data[at : at + 1000]), file)
assert libc.fclose(file) == 0
""",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_save_that_is_bigger_than_the_spool_goes_direct_after_those_before_it(way, filesystem):
    spool = Spool(filesystem("tmpfs", 4))
    done = spool.run(
        BIG
        + f"""
import ctypes, hashlib
save("out/first.pt", 1); path, data = "out/model.pt", big(2, 10)
{WAYS[way]}
print(hashlib.md5(data).hexdigest())
"""
    )
    [line] = messages(done)
    assert line.endswith("as the spool cannot take it: it has too little room")
    spool.drain()
    assert (tree(), epoch_in("out/first.pt")) == (["first.pt", "model.pt"], 1)
    assert hashlib.md5(Path("out/model.pt").read_bytes()).hexdigest() == done.stdout.strip()


def test_history_has_the_unprotected_file_that_a_save_replaces_after_it_has_gone_direct():
    run(*program("save('out/model.pt', 1)"))
    spool = Spool(spool_max="2M")
    spool.run(BIG + "save_big('out/model.pt', big(2, 3))")
    assert [version["epoch"] for version in log("out")] == [2, 1]


def test_a_spool_that_someone_else_fills_in_mid_save_fails_no_save(filesystem):
    disk = filesystem("tmpfs", 32)
    done = Spool(disk).run(
        BIG
        + """
data = big(1, 6)
with open("out/model.pt", "wb", buffering=0) as file:
    file.write(data[:100_000])
    subprocess.run(f"cat /dev/zero > {sys.argv[1]}/filler", shell=True, capture_output=True)
    assert file.write(data[100_000:]) == len(data) - 100_000
save("out/next.pt", 2)
""",
        disk,
    )
    assert all("the spool cannot take it" in line for line in messages(done)), done.stderr
    assert (epoch_in("out/model.pt"), epoch_in("out/next.pt")) == (1, 2)


def test_a_save_waits_once_the_drain_is_ten_minutes_behind():
    spool = Spool()
    [faketime] = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    done = spool.run(
        """
        save("out/1.pt", 1); save("out/2.pt", 2)
        print(len(os.listdir(sys.argv[1])))
        os.environ["FAKETIME"] = "+11m"
        save("out/3.pt", 3)
        """,
        spool.own / "files",
        env={"FAKETIME": "+0", "FAKETIME_NO_CACHE": 1, "FAKETIME_DONT_FAKE_MONOTONIC": 1}
        | {"LD_PRELOAD": f"{SHIM}:{faketime}", "NO_FAKE_STAT": 1},
    )
    assert (done.stdout, tree()[:2]) == ("2\n", ["1.pt", "2.pt"])


def test_a_temp_file_of_no_telling_name_on_a_shared_disk_is_spooled_once_it_is_big():
    need_root()
    for folder in "server", "out":
        os.mkdir(folder)
    run(need_tool("bindfs"), "server", "out")
    spool = Spool()
    spool.run(
        BIG
        + """
import tempfile
for name, data in ("small.dat", b"here"), ("model.pt", big(1, 3)):
    fd, temp = tempfile.mkstemp(dir="out"); os.close(fd)
    save_big(temp, data); os.replace(temp, f"out/{name}")
assert load("out/model.pt") == 1 and sorted(os.listdir("out")) == ["model.pt", "small.dat"]
"""
    )
    assert sum(path.stat().st_size for path in Path("server").glob("[!.]*")) < MIB
    spool.drain()
    assert (tree(), epoch_in("out/model.pt")) == (["model.pt", "small.dat"], 1)


def test_a_program_without_a_spool_makes_no_call_for_one():
    trace = "strace", "-f", "-o", "calls"
    code = "save('out/a.pt', 1); os.listdir('out'); os.remove('out/a.pt')"
    protected(*trace, *program(code), env={"CKPTSAFE_KEEPER": "off"})
    calls = Path("calls").read_text()
    assert "out/.ckptsafe" in calls
    assert ".ckptsafe-spool" not in calls
