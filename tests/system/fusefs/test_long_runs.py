"""A mount's work does not grow with the run, and none of it makes a reader wait."""

import contextlib
import os
import sys
from pathlib import Path

import pytest
from support import MOUNT, ckptsafe, need_tool, run, start, wait_for
from support.history_mount import HISTORY, save, weights
from support.long_runs import long_history

FOLDERS = "epochs", "steps", "versions", "files", "files/last.safetensors"


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    """Mounts a directory with mount_probe.c preloaded, for the length of a `with`."""
    library = tmp_path_factory.mktemp("probe") / "probe.so"
    flags = ["-shared", "-fPIC", "-O1", "-fno-builtin", "-D_GNU_SOURCE"]
    run(need_tool("cc"), *flags, Path(__file__).with_name("mount_probe.c"), "-o", library)

    @contextlib.contextmanager
    def probed(directory, **files):
        HISTORY.mkdir(exist_ok=True)
        env = {f"PROBE_{key.upper()}": Path(path).absolute() for key, path in files.items()}
        with start(MOUNT, "-f", directory, HISTORY, env=env | {"LD_PRELOAD": library}) as mount:
            wait_for(lambda: os.path.ismount(HISTORY), "the mount")
            yield
            ckptsafe("unmount", HISTORY)
            assert mount.wait() == 0

    return probed


def calls_made():
    return int.from_bytes(Path("count").read_bytes(), sys.byteorder)


def calls_a_name(folder, versions):
    """For the listing, and for what `ls -l` then does with fifty names from all over it."""
    before = calls_made()
    names = os.listdir(folder)
    assert len(names) >= versions
    listed = calls_made()
    sample = names[:: len(names) // 50][:50]
    assert len(run("ls", "-ld", *(folder / name for name in sample)).stdout.splitlines()) == 50
    return (listed - before) / len(names), (calls_made() - listed) / 50


def test_with_10000_versions_a_name_of_a_long_listing_costs_what_it_does_with_100(
    filesystem, probed
):
    memory, costs = filesystem(megabytes=512), {}
    Path("count").write_bytes(bytes(8))
    for versions in 100, 10_000:
        names = "checkpoint-{}/model.safetensors", "last.safetensors"
        with probed(long_history(memory / f"out{versions}", versions, names), count="count"):
            assert os.readlink(HISTORY / f"epochs/{versions}") == f"../versions/v{versions}"
            assert os.readlink(HISTORY / "steps/350") == "../versions/v7"
            costs[versions] = {name: calls_a_name(HISTORY / name, versions) for name in FOLDERS}
    for name in FOLDERS:
        for short, long in zip(costs[100][name], costs[10_000][name], strict=True):
            assert 0 < long < 2 * short, costs


def test_all_can_be_read_while_a_fold_is_held_up(probed):
    save("model.pt", weights(1))
    ckptsafe("-C", "out", "tag", "first", "v1")
    with probed("out", hold="hold", free="free"):
        Path("hold").touch()
        Path("free").touch()
        save("model.pt", weights(2))
        wait_for(lambda: not Path("free").exists(), "the mount to be in the midst of its fold")

        def read(*argv):
            return run(*argv, timeout=60, text=False).stdout

        assert read("cat", HISTORY / "tags/first/model.pt") == weights(1)
        assert read("cat", HISTORY / "files/model.pt/v1") == weights(1)
        assert b"v1" in read("cat", HISTORY / "log")
        assert b"latest -> versions/v" in read("ls", "-lR", HISTORY)

        Path("hold").unlink()
        wait_for((HISTORY / "versions/v2").exists, "the fold to end")
        assert (HISTORY / "latest/model.pt").read_bytes() == weights(2)
