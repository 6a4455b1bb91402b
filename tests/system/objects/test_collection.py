"""Pruning packs on a full disk, and on a filesystem with few features."""

import os
import shutil

import pytest
from support import CKPTSAFE, ckptsafe, need_tool, report, run
from support.big_saves import MIB, epochs, fill_up, train
from support.large_models import NO_KEEPER, restored_hash, save_models


def test_pruning_a_base_on_a_full_disk_loses_nothing_and_finishes_once_there_is_room(filesystem):
    disk = filesystem("tmpfs", 64)
    hashes = save_models(disk / "out", 5, 2)
    run("sh", "-c", f"cat /dev/zero >{disk}/filler", status=1)
    ckptsafe("-C", disk / "out", "prune", "--keep", "1")
    assert restored_hash(disk / "out", "v2") == hashes[1]
    assert shutil.disk_usage(disk).free >= 4 * MIB  # the live file serves as history's copy
    os.unlink(disk / "filler")
    ckptsafe("-C", disk / "out", "pack")
    assert os.listdir(disk / "out/.ckptsafe/loose") == []
    assert report(disk / "out", "status")["stored_bytes"] < 5.2 * MIB
    assert restored_hash(disk / "out", "v2") == hashes[1]


@pytest.mark.parametrize("kind, megabytes", [("tmpfs", 32), ("ext4", 32), ("xfs", 300)])
def test_a_shared_pack_gives_back_its_room_though_there_is_none_to_rewrite_it(
    filesystem, kind, megabytes
):
    out = filesystem(kind, megabytes) / "out"
    train(f"for epoch in range(1, 11): big('{out}/model.pt', epoch)", env=NO_KEEPER)
    ckptsafe("-C", out, "pack")
    assert len(os.listdir(out / ".ckptsafe/packs")) == 1
    fill_up(out.parent)
    assert report(out, "prune", "--keep", "8")["freed_bytes"] > 1.9 * MIB
    assert epochs(out) == [10, 9, 8, 7, 6, 5, 4, 3]
    assert "sound" in ckptsafe("-C", out, "verify").stdout

    os.unlink(out.parent / "filler")
    ckptsafe("-C", out, "pack")
    for pack in (out / ".ckptsafe/packs").iterdir():
        assert pack.stat().st_blocks * 512 >= pack.stat().st_size
    ckptsafe("-C", out, "verify")


def test_packs_need_no_hard_links_and_no_rename_flags():
    os.mkdir("under")
    os.mkdir("over")
    run(need_tool("bindfs"), "under", "over")
    hashes = save_models("over/out", 1, 3)
    refuse_links = "strace", "-fo", "/dev/null", "-e", "inject=link,linkat:error=EPERM"
    run(*refuse_links, CKPTSAFE, "-C", "over/out", "prune", "--keep", "2")
    assert os.listdir("over/out/.ckptsafe/loose") == []
    assert [restored_hash("over/out", ref) for ref in ("v2", "v3")] == hashes[1:]
