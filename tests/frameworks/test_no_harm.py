"""A program that works without the shim works with it, and leaves the same files."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from frameworks.catalogue import WORKLOADS
from support import OFFLINE, SHIM, log, protected, pyenv, run, snapshot
from support.saves import program
from support.spools import Spool

SEEDS = int(os.environ.get("NO_HARM_SEEDS", 200))
BATCH = 25
JEMALLOC = "libjemalloc.so.2"


def by_seed(output):
    return [part.splitlines() for part in re.split("^(?=seed)", output, flags=re.MULTILINE)[1:]]


@pytest.mark.parametrize("first", range(0, SEEDS, BATCH))
def test_random_operations_give_the_same_results_errors_and_tree(first):
    interpreter = pyenv("classic") if first // BATCH % 2 else sys.executable
    argv = [interpreter, WORKLOADS / "random_operations.py", first, first + BATCH - 1]
    os.mkdir("plain")
    os.mkdir("shimmed")
    plain, shimmed = run(*argv, cwd="plain"), protected(*argv, cwd="shimmed")

    for expected, got in zip(by_seed(plain.stdout), by_seed(shimmed.stdout), strict=True):
        for number, line in enumerate(expected):
            assert got[number] == line, "\n".join(expected[:number])
    assert snapshot("shimmed", modes=True) == snapshot("plain", modes=True)
    assert log(f"shimmed/seed-{first}-files")


@pytest.mark.parametrize(
    "seeds", [(0, 19), pytest.param((20, 149), marks=pytest.mark.slow)], ids=str
)
def test_random_operations_give_the_same_through_a_spool(seeds):
    argv = [sys.executable, WORKLOADS / "random_operations.py", *seeds]
    os.mkdir("plain")
    os.mkdir("spooled")
    spool = Spool()
    plain, spooled = run(*argv, cwd="plain"), protected(*argv, cwd="spooled", env=spool.env)
    spool.drain()

    compared = 0
    for expected, got in zip(by_seed(plain.stdout), by_seed(spooled.stdout), strict=True):
        pairs = zip(expected, got, strict=False)
        first = next(((line, other) for line, other in pairs if line != other), None)
        # A sequence knows an open file by its inode number, which changes when it drains.
        if first and first[0].endswith("-> skipped"):
            continue
        assert (first, len(got)) == (None, len(expected)), "\n".join(expected)
        folder = f"seed-{expected[0].split()[1]}-files"
        assert snapshot(f"spooled/{folder}", modes=True) == snapshot(f"plain/{folder}", modes=True)
        compared += 1
    assert compared > 0.9 * (seeds[1] - seeds[0])


def failures_of_cpython_s(suite, preload, folder):
    """Runs one of CPython's test modules, and returns the tests that failed."""
    folder.mkdir()
    settings = {"LD_PRELOAD": preload, "CKPTSAFE_INCLUDE": "*", "TMPDIR": folder}
    results = folder / "results.xml"
    argv = ["/usr/bin/python3", "-m", "test", suite, "--junit-xml", results]
    run(*OFFLINE, *argv, env=settings, cwd=folder, status=None)
    cases = list(ElementTree.parse(results).iter("testcase"))
    assert len(cases) > 100
    return {
        case.get("name"): problem.text
        for case in cases
        for problem in case
        if problem.tag in ("failure", "error")
    }


LONG_SUITES = [
    pytest.param(name, marks=pytest.mark.slow) for name in ("test_io", "test_subprocess")
]


@pytest.mark.parametrize("suite", ["test_os", "test_shutil", *LONG_SUITES])
def test_cpython_s_own_tests_pass_with_every_file_protected(suite, tmp_path):
    preloads = {"glibc": SHIM, "jemalloc": f"{SHIM} {JEMALLOC}"}
    with ThreadPoolExecutor() as pool:  # they mostly sleep
        runs = {
            name: pool.submit(failures_of_cpython_s, suite, preload, tmp_path / name)
            for name, preload in preloads.items()
        }
    assert {name: done.result() for name, done in runs.items()} == {"glibc": {}, "jemalloc": {}}


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_saves_work_with_jemalloc_preloaded(order):
    preload = " ".join([JEMALLOC, str(SHIM)][::order])
    code = "assert 'jemalloc' in open('/proc/self/maps').read(); save('model.pt', 1)"
    assert run(*program(code), env={"LD_PRELOAD": preload}).stderr == ""
    assert log()[0]["epoch"] == 1
