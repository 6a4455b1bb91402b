"""realpath, glob, nftw, fts, aio and openat2, whose own calls on files reach no wrapper."""

import errno
import os
import signal
import textwrap
from pathlib import Path

import pytest
from support import ROOT, ckptsafe, log, messages, need_tool, protected, run, snapshot
from support.saves import epoch_in, program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
KILLED = -signal.SIGKILL

CALLS = """
import ctypes, struct
libc, ways = ctypes.CDLL(None, use_errno=True), ctypes.CDLL(sys.argv[1])
libc.realpath.restype = libc.canonicalize_file_name.restype = ctypes.c_char_p
libc.__realpath_chk.restype = ctypes.c_char_p
long, buffer = ctypes.c_long, ctypes.create_string_buffer(4096)
FTW_PHYS, FTW_CHDIR, FTW_DEPTH, FTS_LOGICAL, FTS_NOCHDIR, FTS_PHYSICAL = 1, 4, 8, 2, 4, 16
NO_SYMLINKS, BENEATH, IN_ROOT = 4, 8, 16
SAVE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC

def openat2(path, flags=os.O_RDONLY, resolve=0, folder=-100, mode=None):
    mode = (0o644 if flags & os.O_CREAT else 0) if mode is None else mode
    how = struct.pack("3Q", flags, mode, resolve)
    fd = libc.syscall(long(437), long(folder), path, how, long(len(how)))
    return fd if fd >= 0 else -ctypes.get_errno()
"""
WALKS = {
    "ftw": "ways.walk_by_ftw(root)",
    "nftw": "ways.walk_by_nftw(root, FTW_PHYS)",
    "nftw, changing folder": "ways.walk_by_nftw(root, FTW_CHDIR)",
    "nftw, depth first": "ways.walk_by_nftw(root, FTW_DEPTH)",
    "fts": "ways.walk_by_fts(root, FTS_PHYSICAL, False)",
    "fts, staying": "ways.walk_by_fts(root, FTS_LOGICAL | FTS_NOCHDIR, False)",
}
CHILDREN = "ways.walk_by_fts(root, FTS_PHYSICAL, True)"
GLOB = "ways.walk_by_glob(root + b'/*')"
REAL_PATHS = [
    "libc.realpath(path, None)",
    "libc.realpath(path, buffer)",
    "libc.__realpath_chk(path, buffer, long(4096))",
    "libc.canonicalize_file_name(path)",
]


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """Runs a snippet that may use CALLS."""
    library = tmp_path_factory.mktemp("inner_calls") / "inner_calls.so"
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-iquote", ROOT / "common"]
    run(need_tool("cc"), *flags, Path(__file__).with_name("inner_calls.c"), "-o", library)

    def call(code, launch=protected, **options):
        return launch(*program(CALLS + textwrap.dedent(code), library), env=NO_KEEPER, **options)

    return call


def walked(call, walk, root, before="", **options):
    lines = call(f"{before}\nroot = b'{root}'; assert {walk} == 0", **options).stdout.splitlines()
    sizes = {path: int(size) for path, size in map(str.split, lines)}
    assert len(sizes) == len(lines)
    return sizes


def files_among(sizes):
    return {path for path, size in sizes.items() if size >= 0}


@pytest.fixture
def broken(call):
    """Step 4 has only its model. Returns the files that recovery leaves."""
    code = """
        for step in 1, 2, 3:
            save(f"runs/out/checkpoint-{step}/model.pt", step)
            save(f"runs/out/checkpoint-{step}/optimizer.pt", step)
        save("runs/out/checkpoint-4/model.pt", 4)
        file = half_save("runs/out/checkpoint-4/optimizer.pt", 4)
        die()
    """
    call(code, status=KILLED)
    names = "model.pt", "optimizer.pt"
    return {f"runs/out/checkpoint-{step}/{name}" for step in (1, 2, 3) for name in names}


@pytest.mark.parametrize(
    "walk, root",
    [
        *((walk, "runs/out") for walk in (WALKS["nftw, depth first"], CHILDREN)),
        *((walk, "runs") for name, walk in WALKS.items() if "depth" not in name),
        (GLOB, "runs/out/checkpoint-*"),
    ],
)
def test_a_walk_finds_a_broken_set_recovered(call, broken, walk, root):
    assert files_among(walked(call, walk, root)) == broken


@pytest.mark.parametrize(
    "missing",
    [
        "libc.realpath(path, None) is None",
        "openat2(path) == -2",
        "openat2(path, resolve=BENEATH) == -2",
    ],
)
def test_so_does_a_look_at_one_path(call, broken, missing):
    call(f"path = b'runs/out/checkpoint-4/model.pt'; assert {missing}")
    assert {f"runs/{path}" for path in snapshot("runs") if path.endswith(".pt")} == broken


SAVING = """
save("out/model.pt", 1)
files = half_save("out/model.pt", 2), half_save("out/new.pt", 2)
"""


@pytest.mark.parametrize("walk", [GLOB, *WALKS.values()])
def test_a_walk_shows_the_files_that_are_being_saved_and_nothing_of_ours(call, walk):
    sizes = walked(call, walk, "out", SAVING)
    assert sizes | {"out": -1} == {"out": -1, "out/model.pt": 10_000, "out/new.pt": 10_000}


def test_nor_does_a_list_of_children_show_anything_of_ours(call):
    assert set(walked(call, CHILDREN, "out", SAVING)) <= {"out", "out/model.pt", "out/new.pt"}


@pytest.mark.parametrize(
    "walk", ["ways.walk_by_glob(root)", "ways.walk_by_old_glob(root)", *WALKS.values()]
)
def test_a_walk_may_start_at_a_file_that_is_being_saved(call, walk):
    assert walked(call, walk, "out/new.pt", SAVING) == {"out/new.pt": 10_000}


@pytest.mark.parametrize("walk", [GLOB, CHILDREN, *WALKS.values()])
def test_a_walk_of_other_files_is_as_it_is_unprotected(call, walk):
    os.makedirs("tree/a/b/empty")
    Path("tree/a/model.pt").write_text("1")
    Path("tree/a/b/x.ckptsafe").write_text("22")
    Path("tree/link").symlink_to("a/b")
    plain = walked(call, walk, "tree", launch=run)
    assert len(plain) >= 2 and list(walked(call, walk, "tree").items()) == list(plain.items())


def test_a_walk_removes_a_folder_that_has_history(call):
    call("save('out/model.pt', 1); assert ways.remove_by_nftw(b'out') == 0")
    assert not Path("out").exists()


def test_the_real_path_of_a_file_that_is_being_saved_is_its_name(call):
    code = f"""{SAVING}
os.symlink("out/new.pt", "last.pt")
for path in b"out/model.pt", b"out/../out/new.pt", b"last.pt", b"/dev/fd/%d" % files[1].fileno():
    print(*(real.decode() for real in {{{", ".join(REAL_PATHS)}}}))
"""
    names = ["model.pt", "new.pt", "new.pt", "new.pt"]
    assert call(code).stdout.split() == [os.path.abspath(f"out/{name}") for name in names]


@pytest.mark.parametrize("resolve", ["0", "BENEATH | NO_SYMLINKS", "IN_ROOT"])
def test_a_save_by_openat2_is_protected(call, resolve):
    code = f"""
        save("out/model.pt", 1)
        root = os.open(".", os.O_RDONLY)
        path = b"/out/model.pt" if {resolve} == IN_ROOT else b"out/model.pt"
        fd = openat2(path, SAVE, {resolve}, root)
        os.write(fd, state(2))
        os.close(fd)
        os.write(openat2(path, SAVE, {resolve}, root), state(3)[:10_000])
        assert os.fstat(openat2(path, os.O_RDONLY, {resolve}, root)).st_size == 10_000
        die()
    """
    call(code, status=KILLED)
    assert epoch_in("out/model.pt") == 2
    assert [version["epoch"] for version in log("out")] == [2, 1]


def test_openat2_refuses_what_the_kernel_refuses(call):
    os.mkdir("out")
    Path("out/last.pt").symlink_to("../model.pt")
    Path("linked").symlink_to("out")
    code = """
        out = os.open("out", os.O_RDONLY)
        print(
            openat2(b"../model.pt", SAVE, BENEATH, out),
            openat2(b"last.pt", SAVE, BENEATH, out),
            openat2(b"out/last.pt", SAVE, NO_SYMLINKS),
            openat2(b"linked/model.pt", SAVE, NO_SYMLINKS),
            openat2(b"out/model.pt", SAVE | 1 << 40),
            openat2(b"out/model.pt", mode=0o644),
        )
    """
    errors = [errno.EXDEV] * 2 + [errno.ELOOP] * 2 + [errno.EINVAL] * 2
    assert [-int(word) for word in call(code).stdout.split()] == errors
    assert not list(Path().rglob("model.pt"))


ASYNC_WRITES = {
    "aio_write": "ways.write_by_aio(fd, data, long(len(data)), long(at), False)",
    "lio_listio": "ways.write_by_aio(fd, data, long(len(data)), long(at), True)",
    "io_submit": "ways.write_by_io_submit(fd, data, long(len(data)), long(at))",
}


@pytest.mark.parametrize("way", ASYNC_WRITES)
def test_history_has_the_bytes_that_aio_put_over_others(call, way):
    code = f"""
        save("out/model.pt", 1)
        fd, data, at = os.open("out/model.pt", SAVE), b"x" * 100, 5000
        os.write(fd, state(2))
        assert {ASYNC_WRITES[way]} == 100
        os.close(fd)
    """
    assert call(code).stderr == ""
    assert b"x" * 100 in Path("out/model.pt").read_bytes()
    ckptsafe("-C", "out", "verify")
    ckptsafe("-C", "out", "restore", "v2", "--to", "restored")
    assert snapshot("restored") == snapshot("out")


def test_a_save_that_aio_has_synced_survives_a_kill(call):
    code = f"""
        save("out/model.pt", 1)
        fd, data, at = os.open("out/model.pt", SAVE), state(2), 0
        assert {ASYNC_WRITES["aio_write"]} == len(data) and ways.sync_by_aio(fd) == 0
        die()
    """
    call(code, status=KILLED)
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/model.pt") == 2


@pytest.mark.parametrize("tries_again", [False, True])
def test_a_save_whose_aio_write_failed_replaces_nothing_unless_it_is_made_again(call, tries_again):
    """The file has its full size all the same, so no check could tell."""
    code = f"""
        import resource
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        save("out/model.pt", 1)
        fd, data, at = os.open("out/model.pt", SAVE), b"x" * 100, 15_000
        os.write(fd, state(2))
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (at, limits[1]))
        assert {ASYNC_WRITES["aio_write"]} == -1
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not {tries_again} or {ASYNC_WRITES["aio_write"]} == 100
        libc.close(fd)
    """
    assert len(messages(call(code))) == (not tries_again)
    assert epoch_in("out/model.pt") == 1 + tries_again
