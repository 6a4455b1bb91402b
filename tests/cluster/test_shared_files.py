"""One rank creates a file, and all write into it while it is open, as MPI-IO does."""

import contextlib
import itertools
import os

import pytest
from support import (
    CKPTSAFE,
    OFFLINE,
    ckptsafe,
    log,
    messages,
    need_root,
    need_tool,
    run,
    start,
    xxh128,
)
from support.saves import epoch_in

HDF5 = """
import h5py
from mpi4py import MPI

ranks = MPI.COMM_WORLD
for epoch in 1, 2, 3:
    with h5py.File("out/model.h5", "w", driver="mpio", comm=ranks) as file:
        weights = file.create_dataset("w", (ranks.size, 50_000), "f4", track_times=False)
        weights[ranks.rank] = 10 * epoch + ranks.rank
    ranks.Barrier()
    if ranks.rank == 0:
        with open("out/model.h5", "rb") as saved, open(f"{epoch}.log", "wb") as copy:
            copy.write(saved.read())
    ranks.Barrier()
"""


def save_with_hdf5(folder, library, *prefix):
    """Returns what ckptsafe said, and the hashes of the file after each epoch."""
    mpirun = [*OFFLINE, need_tool("mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", 2]
    mpirun += ["--mca", "io", library, "--mca", "btl", "self,vader"]
    os.makedirs(f"{folder}/out")
    done = run(*mpirun, *prefix, "/usr/bin/python3", "-c", HDF5, cwd=folder)
    return messages(done), [xxh128(f"{folder}/{epoch}.log") for epoch in (1, 2, 3)]


def test_parallel_hdf5_leaves_the_same_files_and_one_version_of_each():
    _, plain = save_with_hdf5("plain", "ompio")
    for library in "ompio", "romio321":
        said, hashes = save_with_hdf5(library, library, CKPTSAFE, "run", "--")
        assert hashes == plain
        assert [line for line in said if "3 checkpoints kept" not in line] == []
        assert [each["files"][0]["xxh128"] for each in log(f"{library}/out")] == plain[::-1]
        ckptsafe("-C", f"{library}/out", "verify")


@pytest.fixture(params=["containers on one disk", "mounts of a shared filesystem"])
def two_hosts(request, tmp_path):
    """The prefix of a command on each, which starts in that host's view of the same folder."""
    need_root()
    os.makedirs("disk/out")
    with contextlib.ExitStack() as stack:
        prefixes = []
        for name in "ab":
            view = tmp_path / ("disk" if "disk" in request.param else name)
            if not view.exists():
                view.mkdir()
                uncached = "attr_timeout=0,entry_timeout=0,direct_io"
                run(need_tool("bindfs"), "-o", uncached, "disk", view)
            namespaces = "unshare --pid --fork --mount-proc --kill-child".split()
            init = stack.enter_context(start(*namespaces, "bash", "-c", "echo; read -r"))
            init.stdout.readline()
            own = f"/proc/{init.pid}/ns"
            enter = ["nsenter", f"--pid={own}/pid_for_children", f"--mount={own}/mnt"]
            prefixes.append([*enter, f"--wd={view}"])
        yield prefixes


def test_ranks_on_two_hosts_write_one_file_whoever_closes_it_first(ranks, two_hosts):
    launch = {"PMIX_NAMESPACE": "job", "OMPI_COMM_WORLD_SIZE": 2, "CKPTSAFE_TIMEOUT": 6}
    both = [ranks.start(launch | {"PMIX_RANK": n}, host) for n, host in enumerate(two_hosts)]
    halves = ["state({})[:10_000], 0", "state({})[10_000:], 10_000"]
    ways = itertools.product(["os.O_EXCL", "os.O_TRUNC", "0"], [(0, 1), (1, 0)])
    path, command = "out/model.pt", [*two_hosts[0], CKPTSAFE, "-C", "out"]
    for epoch, (creation, order) in enumerate(ways, 1):
        if epoch == 2:
            both[0].do(f"os.unlink({path!r})")
        both[0].do(f"fd = os.open({path!r}, os.O_RDWR | os.O_CREAT | {creation})")
        both[1].do(f"fd = os.open({path!r}, os.O_RDWR)")
        both[0].do("os.ftruncate(fd, 0)")
        for number in order:
            both[number].do(f"os.pwrite(fd, {halves[number].format(epoch)}); os.close(fd)")
            if number == order[0] == 1:  # a fold between the closes makes no version of half a file
                run(*command, "log")
        assert epoch_in(f"disk/{path}") == epoch
    assert [rank.leave() for rank in both] == ["", ""]
    assert "nothing" in run(*command, "recover").stdout
    run(*command, "verify")
    versions = [(each["epoch"], each["state"]) for each in log("disk/out")]
    assert versions[::-1] == [(epoch, "complete") for epoch in range(1, 7)]


def test_a_shared_file_that_its_ranks_never_finish_goes_back(ranks):
    launch = {"PMIX_NAMESPACE": "job", "OMPI_COMM_WORLD_SIZE": 2, "CKPTSAFE_KEEPER": "off"}
    both = [ranks.start(launch | {"PMIX_RANK": number}) for number in (0, 1)]
    both[0].save("out/epoch-1.pt", 1)
    both[0].do("fd = os.open('out/epoch-2.pt', os.O_RDWR | os.O_CREAT | os.O_EXCL)")
    both[1].do("fd = os.open('out/epoch-2.pt', os.O_RDWR)")
    both[0].do("os.pwrite(fd, state(2)[:10_000], 0); os.close(fd)")
    for rank in both:
        rank.kill()
    ckptsafe("-C", "out", "recover")
    assert [name for name in os.listdir("out") if name.endswith(".pt")] == ["epoch-1.pt"]
