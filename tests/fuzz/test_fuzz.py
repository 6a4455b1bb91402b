"""A short, seeded run of each libFuzzer target, from seeds that the real writers make.

FUZZ_SECONDS makes each run last that long instead. A finding is left in the test's folder.
"""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from support import BUILD, ROOT, checkpoints, ckptsafe, protected, python, run
from support.spools import Spool

FORMATS = """torch-zip torch-legacy torch-dcp torch-tar torchscript safetensors pickle joblib npy
    npz hdf5 keras gguf mxnet json""".split()

# Patterns for the files of tests/fixtures/formats.
REAL_FILES = """xgboost.* lightgbm.* catboost.* flax.* *.onnx *.nemo sb3* gromacs.* lammps.*
    protocol-* zlib* bz2* xz* zstd* lz4*""".split()

SAVES = """
    import os, sys, numpy
    for step in range(int(sys.argv[1]), int(sys.argv[2])):
        os.makedirs(f"out/checkpoint-{step}")
        numpy.save(f"out/checkpoint-{step}/model.npy", numpy.arange(300, dtype="f4") + step / 99)
        os.symlink(f"checkpoint-{step}/model.npy", f"out/last-{step}.pt")
    unfinished = open("out/optimizer.pt", "wb")
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def fuzz(user):
    """As an ordinary user, in memory: a target writes wherever a fault in the product lets it."""
    if os.geteuid() == 0:
        run("mount", "-t", "tmpfs", "-o", "size=256m", "fuzz", user.home)

    def fuzz(target, seeds, runs):
        program = shutil.copy(BUILD / "fuzz" / f"fuzz_{target}", user.home)
        (user.home / "corpus").mkdir()
        for number, seed in enumerate(seeds):
            (user.home / "corpus" / f"seed-{number}").write_bytes(seed)
        user.own(user.home)
        seconds = os.environ.get("FUZZ_SECONDS")
        length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
        limits = ["-timeout=60", "-malloc_limit_mb=256", "-max_len=16384"]
        done = user.run(program, *length, *limits, "corpus", timeout=None, status=None)
        for finding in user.home.glob("*-" + "?" * 40):
            shutil.copy(finding, ".")
        assert done.returncode == 0 and "\nDone " in done.stderr, done.stderr[-6000:]

    return fuzz


@pytest.fixture
def store():
    """With packs, a tag, a rollback, a pruned version, and the log of a writer that died."""

    def save(first, end):
        steps = python(SAVES, first, end)
        protected(*steps, env={"CKPTSAFE_KEEPER": "off"}, status=-signal.SIGKILL)

    save(1, 4)
    for command in ("pack", "tag good v2", "rollback v2", "prune --keep 2"):
        ckptsafe("-C", "out", *command.split())
    save(4, 6)
    return Path("out/.ckptsafe")


def test_the_parser_of_a_remote_manifest_keeps_its_contract(fuzz):
    digits = "0123456789abcdef" * 2
    lines = [
        "manifest format=1",
        f"pack name={digits} size=300 public=1",
        f"home hash={digits}",
        f"pack name={digits}.r{digits} size=5000000",
        "ledger",
        f"history/0000000007-{digits}-512-{digits}",
    ]
    fuzz("manifest", ["\n".join(lines).encode()], runs=20_000)


@pytest.mark.parametrize("name", FORMATS)
def test_a_checkpoint_parser_keeps_its_contract(fuzz, name):
    fuzz("formats", checkpoints.by_format()[name], runs=4000)


@pytest.mark.parametrize("seeds", ["hdf5_layouts", "zips_of_checkpoints", "yaml_sidecars"])
def test_so_does_a_lister(fuzz, seeds):
    fuzz("formats", getattr(checkpoints, seeds)(), runs=3000)


@pytest.mark.parametrize("pattern", REAL_FILES)
def test_so_does_a_parser_of_another_library_s_files(fuzz, pattern):
    seeds = [path.read_bytes() for path in sorted(ROOT.glob(f"tests/fixtures/formats/{pattern}"))]
    assert seeds
    fuzz("formats", seeds, runs=700)


def test_so_does_the_reader_of_packs(fuzz, store):
    fuzz("pack", [path.read_bytes() for path in store.glob("packs/*")], runs=400)


def test_so_do_the_readers_of_the_ledger_and_the_logs(fuzz, store):
    def bodies(folder, store=store):
        lines = b"".join(path.read_bytes() for path in sorted(store.glob(f"{folder}/*")))
        return re.sub(rb"(?m)^\w{16} ((segment|follows) .*\n)?", b"", lines)

    ledger, log = bodies("ledger"), b"--\n" + bodies("logs")
    without_optimizer = bodies("ledger", ROOT / "tests/fixtures/store-2")
    without_optimizer += b"--\npruned versions=1,3\nkeep value=2\nmax-size value=100K\n"
    fuzz("store", [ledger, log, ledger + log, without_optimizer], runs=500)


def test_so_does_the_reader_of_a_spool_s_queue(fuzz):
    spool = Spool()
    protected(*python(SAVES, 1, 3), env=spool.env, status=-signal.SIGKILL)
    fuzz("queue", [re.sub(rb"(?m)^\w{16} ", b"", (spool.own / "queue").read_bytes())], runs=2000)
