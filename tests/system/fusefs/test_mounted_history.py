"""The history as folders, on a real FUSE mount."""

import ctypes.util
import errno
import fcntl
import hashlib
import mmap
import os
import random
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import (
    CKPTSAFE,
    MOUNT,
    SHIM,
    ckptsafe,
    log,
    need_root,
    protected,
    python,
    run,
    snapshot,
    start,
    wait_for,
)
from support.mounts import mount_points

HISTORY = Path("history")
NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}


def weights(seed, size=5_000_000):
    return b"weights" + random.Random(seed).randbytes(size)


def save(name, data, env=NO_KEEPER, folder="out"):
    """One protected run, and so one version."""
    Path("source").write_bytes(data)
    (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
    protected("cp", "source", Path(folder) / name, env=env)


def mount(*options, point=HISTORY):
    point.mkdir(exist_ok=True)
    ckptsafe("mount", *options, "out", point)


def error_of(function, *args):
    with pytest.raises(OSError) as caught:
        function(*args)
    return caught.value.errno


@pytest.fixture
def mounted():
    for seed in 1, 2, 3:
        save("model.pt", weights(seed))
    mount()


TRAIN = """
    import sys, torch
    for epoch, line in enumerate(sys.stdin, 1):
        state = {"epoch": epoch, "step": 50 * epoch, "w": torch.full((300_000,), float(line))}
        torch.save(state, "out/model.pt")
        print(flush=True)
"""


def test_the_tree_leads_to_each_version_by_all_its_names():
    import torch

    os.mkdir("out")
    protected(*python(TRAIN), input="1\n2\nnan\n")
    ckptsafe("-C", "out", "tag", "good", "v1")
    ckptsafe("-C", "out", "pack")
    mount()

    top = "epochs files last-finite latest log rollback steps tags versions"
    assert sorted(os.listdir(HISTORY)) == top.split()
    assert os.listdir(HISTORY / "epochs") == ["1", "2", "3"]
    assert os.listdir(HISTORY / "steps") == ["50", "100", "150"]
    assert os.listdir(HISTORY / "files/model.pt") == os.listdir(HISTORY / "versions")
    names = {"epochs/2": 2, "steps/150": 3, "tags/good": 1, "latest": 3, "last-finite": 2}
    for name, number in names.items():
        assert (HISTORY / name).resolve() == (HISTORY / f"versions/v{number}").resolve()
    assert torch.load(HISTORY / "epochs/2/model.pt", mmap=True)["w"].eq(2).all()
    assert torch.load(HISTORY / "files/model.pt/v1")["epoch"] == 1
    assert snapshot(HISTORY / "latest", modes=True) == snapshot("out", modes=True)
    assert (HISTORY / "latest/model.pt").stat().st_mtime_ns == os.stat("out/model.pt").st_mtime_ns
    ours, printed = (HISTORY / "log").read_text(), ckptsafe("-C", "out", "log").stdout
    assert [row.split()[0] for row in ours.splitlines()] == [
        row.split()[0] for row in printed.splitlines()
    ]
    for name in "versions/v4", "versions/v01", "epochs/9", "tags/bad", "latest/other.pt":
        assert not os.path.lexists(HISTORY / name)


@pytest.mark.parametrize("keeper", ["on", "off"])
def test_it_is_current_while_training_runs(keeper):
    import torch

    os.mkdir("out")
    with start(*python(TRAIN), env={"LD_PRELOAD": SHIM, "CKPTSAFE_KEEPER": keeper}) as training:
        for epoch in 1, 2, 3:
            print(epoch, file=training.stdin, flush=True)
            training.stdout.readline()
            if epoch == 1:
                mount()
            else:
                path = HISTORY / f"epochs/{epoch - 1}/model.pt"
                wait_for(path.exists, "the version before")
                assert torch.load(path)["w"][0] == epoch - 1
        training.communicate()
    wait_for(lambda: os.readlink(HISTORY / "latest") == "versions/v3", "the last version")


def test_a_new_mount_shows_the_last_save_though_another_process_holds_the_lease():
    save("model.pt", b"first")
    log("out")
    save("model.pt", b"second")
    HISTORY.mkdir()
    leases = Path("out/.ckptsafe/leases")
    with (leases / "ledger").open() as lease:
        fcntl.flock(lease, fcntl.LOCK_EX)
        with start(CKPTSAFE, "mount", "out", HISTORY) as mounting:
            waits = (leases / "wanted-ledger").exists
            wait_for(lambda: waits() or mounting.poll() is not None, "the mount's first step")
            fcntl.flock(lease, fcntl.LOCK_UN)
            assert mounting.wait() == 0
        fcntl.flock(lease, fcntl.LOCK_EX)
        assert (HISTORY / "latest/model.pt").read_bytes() == b"second"


def test_folders_odd_names_and_symlinks_are_those_of_their_version():
    odd = os.fsdecode(b"checkpoint-1/a b\n\xff.pt")
    save(odd, weights(0, 10))
    Path("source").write_bytes(weights(1, 10))
    script = 'cp source "$0" && ln -s "$0" out/last.ckpt'
    protected("sh", "-c", script, Path("out", odd).resolve(), env=NO_KEEPER)
    save(odd, weights(2, 10))
    mount()
    before = HISTORY / f"versions/v{log('out')[1]['version']}"
    assert (before / "last.ckpt").read_bytes() == weights(1, 10)
    assert (HISTORY / "latest" / odd).read_bytes() == weights(2, 10)
    assert len(os.listdir(HISTORY / "files" / odd)) == 3


def test_writing_a_ref_rolls_back_and_a_failure_fails_the_write(mounted):
    run("sh", "-c", "echo v1 > history/rollback")
    assert Path("out/model.pt").read_bytes() == weights(1)
    assert (HISTORY / "latest/model.pt").read_bytes() == weights(1)

    assert run("sh", "-c", "echo epoch=77 > history/rollback", status=None).returncode != 0
    assert "epoch=77" in (HISTORY / "rollback").read_text()
    assert error_of((HISTORY / "rollback").write_text, "v2\nv3\n") == errno.EINVAL
    assert Path("out/model.pt").read_bytes() == weights(1)


def test_nothing_else_can_be_changed(mounted):
    file = HISTORY / "versions/v1/model.pt"
    changes = [
        (file.write_bytes, b""),
        (file.unlink,),
        (file.chmod, 0o600),
        (os.truncate, file, 0),
        (file.rename, file.with_name("other.pt")),
        (file.with_name("new.pt").touch,),
        ((HISTORY / "tags/new").symlink_to, "../versions/v1"),
        ((HISTORY / "new").mkdir,),
    ]
    assert {error_of(*change) for change in changes} == {errno.EROFS}


def test_many_readers_get_the_right_bytes_while_the_store_is_packed(mounted):
    def read_about(seed):
        chance, expected = random.Random(seed), weights(1 + seed % 3)
        with (HISTORY / f"versions/v{1 + seed % 3}/model.pt").open("rb") as file:
            for _ in range(60):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                at, length = chance.randrange(len(expected)), chance.randrange(1 << 21)
                assert os.pread(file.fileno(), length, at) == expected[at : at + length]
            with mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ) as mapped:
                assert mapped[:] == expected

    with ThreadPoolExecutor(6) as pool, start(CKPTSAFE, "-C", "out", "pack") as packing:
        list(pool.map(read_about, range(6)))
        assert packing.wait() == 0


def cached_bytes(file):
    with mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE) as mapped:
        pages = ctypes.create_string_buffer(-(-len(mapped) // mmap.PAGESIZE))
        start = ctypes.byref(ctypes.c_char.from_buffer(mapped))
        assert ctypes.CDLL(None).mincore(start, ctypes.c_size_t(len(mapped)), pages) == 0
        del start
    return sum(page & 1 for page in pages.raw) * mmap.PAGESIZE


def test_a_big_file_is_cached_only_from_its_second_open_and_can_always_be_mapped(mounted):
    libfuse = ctypes.CDLL(ctypes.util.find_library("fuse3"))
    linux = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    direct = linux >= (6, 6) and libfuse.fuse_version() >= 314
    path = HISTORY / "versions/v1/model.pt"
    assert path.read_bytes() == weights(1)
    with path.open("rb") as file:
        assert (cached_bytes(file) == 0) == direct
        assert file.read() == weights(1)
        assert cached_bytes(file) >= len(weights(1))
    for number, flags in (2, mmap.MAP_SHARED), (3, mmap.MAP_PRIVATE):
        with (
            (HISTORY / f"versions/v{number}/model.pt").open("rb") as file,
            mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ) as mapped,
        ):
            assert mapped[:] == weights(number)


def test_a_read_across_many_small_tensors_gets_the_right_bytes():
    state = "{i: torch.randn(200 + i) for i in range(2000)}"
    Path("out").mkdir()
    protected(*python(f"import torch; torch.save({state}, 'out/model.pt')"), env=NO_KEEPER)
    ckptsafe("-C", "out", "pack")
    mount()
    for _ in "direct", "cached":
        assert (HISTORY / "latest/model.pt").read_bytes() == Path("out/model.pt").read_bytes()


def test_damage_is_an_error_and_spares_the_other_versions(mounted):
    ckptsafe("-C", "out", "pack")
    with min(Path("out/.ckptsafe/packs").iterdir()).open("r+b") as pack:
        pack.seek(2_000_000)
        pack.write(b"damage")
    assert error_of((HISTORY / "versions/v1/model.pt").read_bytes) == errno.EIO
    assert (HISTORY / "versions/v3/model.pt").read_bytes() == weights(3)


def test_an_unprotected_overwrite_of_a_linked_live_file_is_never_served(filesystem):
    os.symlink(filesystem("tmpfs", 64), "out")
    save("model.pt", weights(1))
    mount()
    with (HISTORY / "versions/v1/model.pt").open("rb") as file:
        Path("out/model.pt").write_bytes(weights(2))
        assert error_of(file.read) == errno.EIO


def test_an_open_file_of_a_pruned_version_reads_right_or_fails(mounted):
    ckptsafe("-C", "out", "pack")
    with (HISTORY / "versions/v1/model.pt").open("rb") as file:
        ckptsafe("-C", "out", "prune", "--keep", "1")
        try:
            assert file.read() == weights(1)
        except OSError as error:
            assert error.errno == errno.EIO
    assert "v1" not in os.listdir(HISTORY / "versions")
    assert (HISTORY / "latest/model.pt").read_bytes() == weights(3)


def test_a_directory_that_was_wiped_and_begun_anew_shows_its_new_bytes(mounted):
    assert (HISTORY / "versions/v1/model.pt").read_bytes() == weights(1)
    shutil.rmtree("out")
    save("model.pt", weights(9))
    wait_for((HISTORY / "versions/v1").exists, "the new version")
    assert (HISTORY / "versions/v1/model.pt").read_bytes() == weights(9)


def test_it_can_lie_inside_the_directory_that_it_shows():
    save("model.pt", weights(1))
    inside = Path("out/history")
    mount(point=inside)
    save("model.pt", weights(2))
    wait_for((inside / "versions/v2").exists, "the second version")
    (inside / "rollback").write_text("v1\n")
    assert Path("out/model.pt").read_bytes() == weights(1)
    assert {file["path"] for version in log("out") for file in version["files"]} == {"model.pt"}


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


def test_a_mount_for_all_users_shows_each_only_what_they_could_read(user):
    need_root()
    os.chdir(user.home)
    save("open.pt", b"open")
    protected("sh", "-c", "umask 077 && cp source out/secret.pt", env=NO_KEEPER)
    HISTORY.mkdir()
    run(MOUNT, "out", HISTORY, "-o", "rw,dev,suid,nofail,allow_other")  # as mount(8) calls it
    assert user.run("cat", "history/latest/open.pt").stdout == "open"
    for denied in (
        "cat history/latest/secret.pt",
        "cat history/files/secret.pt/*",
        ">history/rollback",
    ):
        assert "denied" in user.run("sh", "-c", denied, status=None).stderr


def test_a_busy_mount_stays_unless_the_unmount_is_lazy(mounted):
    with (HISTORY / "versions/v1/model.pt").open("rb") as file:
        assert "busy" in ckptsafe("unmount", HISTORY, status=1).stderr
        ckptsafe("unmount", "--lazy", HISTORY)
        assert hashlib.sha256(file.read()).digest() == hashlib.sha256(weights(1)).digest()
    assert os.listdir(HISTORY) == []


def test_a_mount_whose_program_was_killed_is_named_and_can_be_cleared():
    save("model.pt", b"weights")
    HISTORY.mkdir()
    with start(CKPTSAFE, "mount", "-f", "out", HISTORY) as server:
        wait_for((HISTORY / "log").exists, "the mount")
        server.send_signal(signal.SIGKILL)
        server.wait()
    assert "unmount" in ckptsafe("mount", "out", HISTORY, status=1).stderr
    ckptsafe("unmount", f"{HISTORY}/")
    mount()


def test_unmount_leaves_other_filesystems_alone(filesystem):
    other = filesystem("tmpfs")
    assert "no history is mounted" in ckptsafe("unmount", other, status=1).stderr
    assert other in mount_points()


def test_without_the_mount_program_the_error_says_what_to_install():
    save("model.pt", b"weights")
    HISTORY.mkdir()
    alone = shutil.copy(CKPTSAFE, ".")
    said = run(alone, "mount", "out", HISTORY, env={"PATH": "/nonexistent"}, status=1).stderr
    assert "ckptsafe-mount" in said and "libfuse3-dev" in said
