"""A large pack is synced while it grows, where the filesystem is local."""

import os
import re

from support import CKPTSAFE, ckptsafe, need_tool, run
from support.large_models import restored_hash, save_models


def test_a_pack_is_given_up_if_a_sync_failed_while_it_was_written(filesystem):
    out = filesystem("tmpfs", 256) / "out"
    [saved] = save_models(out, 20, 1, pack=False)
    fail_early_syncs = "strace", "-fo", "/dev/null", "-e", "inject=fdatasync:error=EIO"
    done = run(*fail_early_syncs, CKPTSAFE, "-C", out, "pack", status=1)
    assert "Input/output error" in done.stderr
    assert os.listdir(out / ".ckptsafe/packs") == []
    assert [name[:32] for name in os.listdir(out / ".ckptsafe/loose")] == [saved]
    ckptsafe("-C", out, "pack")
    assert os.listdir(out / ".ckptsafe/loose") == []
    assert restored_hash(out, "v1") == saved


def test_a_pack_on_fuse_is_synced_once():
    os.mkdir("under")
    os.mkdir("over")
    run(need_tool("bindfs"), "under", "over")
    save_models("over/out", 20, 1, pack=False)
    done = run("strace", "-fy", "-e", "trace=fsync,fdatasync", CKPTSAFE, "-C", "over/out", "pack")
    assert re.findall(r"(\w+)\(\d+<[^>]*/packs/\.", done.stderr) == ["fsync"]
