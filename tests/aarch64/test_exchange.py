"""A store is the same on both architectures."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, snapshot, strays, wait_for

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
FIXTURES = sorted(path.name for path in (ROOT / "tests/fixtures").glob("store-*"))


def assert_restores(machine, epochs):
    machine.ckptsafe("verify")
    for epoch in epochs:
        shutil.rmtree("restored", ignore_errors=True)
        machine.ckptsafe("restore", f"epoch={epoch}", "--to", "restored")
        assert snapshot("restored") == snapshot(str(epoch))


@pytest.mark.parametrize("names", [("x86_64", "aarch64"), ("aarch64", "x86_64")], ids="-".join)
def test_what_one_has_packed_the_other_restores_and_carries_on(request, epochs, names):
    first, second = map(request.getfixturevalue, names)
    for epoch in 1, 2, 3:
        first.save(epochs[epoch], env=NO_KEEPER)
    first.ckptsafe("pack")
    store = Path("out/.ckptsafe")
    packed = sum(path.stat().st_size for path in store.glob("packs/*"))
    raw = sum(source.stat().st_size for epoch in (1, 2, 3) for source, _ in epochs[epoch])
    assert not list(store.glob("loose/*")) and 0 < packed < 0.85 * raw
    for _, live in epochs[3]:
        Path(live).unlink()
    assert_restores(second, [1, 2, 3])

    second.save(epochs[4], env=NO_KEEPER)
    second.ckptsafe("pack")
    assert_restores(first, [4])


@pytest.mark.parametrize("fixture", FIXTURES)
def test_a_released_store_reads_the_same_on_both(x86_64, aarch64, fixture):
    def read_by(machine):
        shutil.copytree(ROOT / "tests/fixtures" / fixture, "out/.ckptsafe")
        machine.ckptsafe("verify")
        versions = [
            (version["version"], version["epoch"], version["tags"], version["optimizer_dropped"])
            for version in machine.report("log")
        ]
        for number, *_, dropped in versions:
            if dropped:
                machine.ckptsafe("export", f"v{number}", "-o", f"out/{number}.safetensors")
            else:
                machine.ckptsafe("restore", f"v{number}", "--to", f"out/{number}")
        files = snapshot("out")
        wait_for(lambda: not strays(), "any keeper to end")
        shutil.rmtree("out")
        return versions, files

    versions, files = read_by(aarch64)
    assert len(files) >= len(versions) >= 5
    assert (versions, files) == read_by(x86_64)
