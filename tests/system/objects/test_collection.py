"""Pruning packs on a full disk, and on a filesystem with few features."""

import os

from support import CKPTSAFE, ckptsafe, need_tool, run
from support.large_models import restored_hash, save_models


def test_pruning_a_base_on_a_full_disk_loses_nothing_and_finishes_once_there_is_room(filesystem):
    disk = filesystem("tmpfs", 64)
    hashes = save_models(disk / "out", 5, 2)
    run("sh", "-c", f"cat /dev/zero >{disk}/filler", status=1)
    ckptsafe("-C", disk / "out", "prune", "--keep", "1", status=None)
    assert restored_hash(disk / "out", "v2") == hashes[1]
    os.unlink(disk / "filler")
    ckptsafe("-C", disk / "out", "prune", "--keep", "1")
    base, *rest = sorted((disk / "out/.ckptsafe/packs").iterdir())
    assert base.stat().st_size < 1000 and len(rest) == 1  # the header, which both share
    assert restored_hash(disk / "out", "v2") == hashes[1]


def test_packs_need_no_hard_links_and_no_rename_flags():
    os.mkdir("under")
    os.mkdir("over")
    run(need_tool("bindfs"), "under", "over")
    hashes = save_models("over/out", 1, 3)
    refuse_links = "strace", "-fo", "/dev/null", "-e", "inject=link,linkat:error=EPERM"
    run(*refuse_links, CKPTSAFE, "-C", "over/out", "prune", "--keep", "2")
    assert os.listdir("over/out/.ckptsafe/loose") == []
    assert [restored_hash("over/out", ref) for ref in ("v2", "v3")] == hashes[1:]
