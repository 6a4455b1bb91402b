"""Packing where only the real programs can show it: large files, and reflinks."""

import os
import shutil
from pathlib import Path

from support import CKPTSAFE, ckptsafe, need_tool, protected, run, start, xxh128
from support.large_models import MIB, NO_KEEPER, restored_hash, save_models, write_model


def peak_megabytes(*args):
    with start(need_tool("time"), "-f", "%M", CKPTSAFE, *args) as process:
        said = process.communicate()[1]
    assert process.returncode == 0, said
    return int(said.split()[-1]) // 1024


def test_a_file_of_several_packs_is_packed_pruned_and_read_in_bounded_memory():
    os.mkdir("out")
    for version in 0, 1:
        write_model("source", 300, version)
        protected("cp", "source", "out/model.safetensors", env=NO_KEEPER)
    assert peak_megabytes("-C", "out", "pack") < 256
    packs = list(Path("out/.ckptsafe/packs").iterdir())
    assert len(packs) >= 3 and sum(pack.stat().st_size for pack in packs) < 310 * MIB
    assert peak_megabytes("-C", "out", "prune", "--keep", "1") < 256
    assert peak_megabytes("-C", "out", "restore", "v2", "--to", "copy") < 256
    assert xxh128("copy/model.safetensors") == xxh128("source")
    shutil.rmtree("out")
    shutil.rmtree("copy")


def test_a_reflinked_save_is_packed_from_the_live_file_which_is_in_memory(filesystem):
    out = filesystem("xfs", 300) / "out"
    older, live = save_models(out, 5, 2, pack=False)
    ckptsafe("-C", out, "log")
    done = run("strace", "-fy", "-s0", "-e", "trace=pread64", CKPTSAFE, "-C", out, "pack")
    assert f"/loose/{older}" in done.stderr
    assert f"/loose/{live}" not in done.stderr
    assert [restored_hash(out, ref) for ref in ("v1", "v2")] == [older, live]
