"""Drained files stay in the spool while history needs them, so that it need not read them back."""

from pathlib import Path

import pytest
from support import ckptsafe, log, report, strays, wait_for, xxh128
from support.saves import wait_until_paused
from support.slow_mounts import slow_mount, wait_until_a_drain_begins
from support.spools import Spool

MIB = 1 << 20
SIZE = 8 * MIB
# Each save differs from the last in every chunk, and packs to about a half.
WEIGHTS = """
import json, random

def weights(path, epoch, size=8 << 20):
    data = bytearray(size)
    data[::4] = random.Random(0).randbytes(size // 4)
    data[1::4] = random.Random(epoch).randbytes(size // 4)
    head = json.dumps({"__metadata__": {"epoch": str(epoch)},
        "weight": {"dtype": "F32", "shape": [size // 4], "data_offsets": [0, size]}}).encode()
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(len(head).to_bytes(8, "little") + head + data)
"""
MODEL = "out/model.safetensors"
SAVES = {
    "by name": f"weights('{MODEL}', epoch)",
    "temp file": f"weights('{MODEL}.tmp', epoch); os.replace('{MODEL}.tmp', '{MODEL}')",
    "temp folder": """weights(f'out/tmp-checkpoint-{epoch}/model.safetensors', epoch)
    os.rename(f'out/tmp-checkpoint-{epoch}', f'out/checkpoint-{epoch}')""",
}


def packs(top="out"):
    return list(Path(top, ".ckptsafe/packs").glob("[!.]*"))


def is_packed(count, top="out"):
    return len(packs(top)) >= count and not list(Path(top, ".ckptsafe/loose").iterdir())


def resume(writer):
    writer.stdin.write("\n")
    writer.stdin.flush()


def wait_until_idle():
    wait_for(lambda: not strays(), "the keeper and the drainer to end")


@pytest.mark.parametrize("way", SAVES)
def test_a_save_crosses_the_network_once_and_is_never_read_back(way):
    spool = Spool(held=False)
    with slow_mount("out", "-o", "direct_io") as mount:
        spool.run(f"{WEIGHTS}\nfor epoch in 1, 2:\n    {SAVES[way]}")
        wait_until_idle()
        traffic = mount.traffic()
        assert is_packed(2)
        assert [version["finite"] for version in log("out")] == [True, True]
        ckptsafe("-C", "out", "verify")
    packed = sum(pack.stat().st_size for pack in packs("server"))
    # A new pack is read once, to check it.
    assert 2 * SIZE + packed <= traffic < 2 * SIZE + 2 * packed + MIB
    assert spool.names_in("copies") == []


def plant_copies(spool, contents):
    """As the drainer leaves them for a keeper."""
    (spool.own / "copies").mkdir(exist_ok=True)
    for name, content in contents.items():
        (spool.own / "copies" / name).write_bytes(content)


def test_packing_takes_its_bases_from_the_copy_of_the_save_before():
    spool, contents = Spool(), {}
    with slow_mount("out", "-o", "direct_io") as mount:
        for epoch in 1, 2:
            spool.run(f"{WEIGHTS}\nweights('{MODEL}', {epoch})")
            spool.drain()
            wait_until_idle()
            contents[xxh128(MODEL)] = Path(MODEL).read_bytes()
            plant_copies(spool, contents)
            before, earlier = mount.traffic(), packs()
            spool.command("-C", "out", "pack")
        (second,) = set(packs()) - set(earlier)
        assert second.stat().st_size < earlier[0].stat().st_size * 0.8
        assert mount.traffic() - before < 2 * second.stat().st_size + MIB


def test_a_copy_goes_once_the_next_save_is_packed_and_the_last_one_with_the_job():
    spool = Spool(held=False)
    code = "for epoch in 1, 2: save('out/model.pt', epoch); pause()"
    with slow_mount(), spool.start(code) as writer:
        for epoch in 1, 2:
            wait_until_paused(writer)
            wait_for(lambda count=epoch: is_packed(count), "the pack")
            wait_for(lambda: spool.names_in("copies") == [xxh128("out/model.pt")])
            resume(writer)
        wait_until_idle()
    assert spool.names_in("copies") == []


def test_a_damaged_copy_is_not_believed():
    spool = Spool()
    spool.run(f"{WEIGHTS}\nweights('{MODEL}', 1)")
    spool.drain()
    wait_until_idle()
    plant_copies(spool, {xxh128(MODEL): Path(MODEL).read_bytes()[:-4] + b"\0\0\xc0\x7f"})
    assert report("out", "pack", env=spool.env)["packed"] == 1
    assert log("out")[0]["finite"]
    ckptsafe("-C", "out", "verify")


def test_copies_give_way_to_a_save():
    spool = Spool(spool_max="12M")
    spool.run("save('out/first.pt', 1)")
    spool.drain()
    wait_until_idle()
    plant_copies(spool, {"0" * 32: bytes(SIZE)})
    spool.run(f"{WEIGHTS}\nweights('{MODEL}', 1)")
    assert (spool.names_in("copies"), spool.waiting()) == ([], ["model.safetensors"])


def test_without_a_keeper_a_drain_leaves_no_copy():
    spool = Spool()
    spool.run("save('out/model.pt', 1)")
    spool.drain()
    wait_until_idle()
    assert (spool.names_in("copies"), spool.waiting()) == ([], [])


def test_packing_rests_while_a_drain_is_under_way():
    spool, done = Spool(held=False), Path("server/model.safetensors")
    with slow_mount("far", "--write-rate=4M"):
        spool.run(f"{WEIGHTS}\nweights('far/model.safetensors', 1)")
        wait_until_a_drain_begins()
        small = {"CKPTSAFE_SPOOL_MAX": "1K", "CKPTSAFE_DIR": "out"}  # so that it goes direct
        spool.run(f"{WEIGHTS}\nweights('{MODEL}', 2, 1 << 20)", env=small)
        wait_for(packs, "the pack")
        assert done.exists()
