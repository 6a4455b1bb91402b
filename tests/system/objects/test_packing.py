"""Packing where only the real programs can show it: large files, full disks, poor filesystems."""

import json
import os
import random
import re
import shutil
from pathlib import Path

from support import CKPTSAFE, ckptsafe, need_root, need_tool, protected, run, start, xxh128

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
MIB = 1 << 20


def write_model(path, megabytes, version=0):
    """One tensor of noise, of which each version changes a few bytes in every chunk."""
    size = megabytes * MIB
    tensor = {"dtype": "F32", "shape": [size // 4], "data_offsets": [0, size]}
    header = json.dumps({"w": tensor}).encode()
    noise = random.Random(0).randbytes(MIB + megabytes)
    with open(path, "wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for shift in range(megabytes):
            block = bytearray(noise[shift : shift + MIB])
            block[::4096] = bytes([version]) * (MIB // 4096)
            file.write(block)


def save_models(folder, megabytes, count, pack=True):
    """Returns their hashes."""
    os.makedirs(folder, exist_ok=True)
    hashes = []
    for version in range(count):
        write_model("source", megabytes, version)
        hashes.append(xxh128("source"))
        protected("cp", "source", f"{folder}/model.safetensors", env=NO_KEEPER)
        if pack:
            ckptsafe("-C", folder, "pack")
    return hashes


def restored_hash(folder, ref):
    shutil.rmtree("copy", ignore_errors=True)
    ckptsafe("-C", folder, "restore", ref, "--to", "copy")
    return xxh128("copy/model.safetensors")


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


def test_a_reflinked_save_is_packed_from_the_live_file_which_is_in_memory(filesystem):
    out = filesystem("xfs", 300) / "out"
    older, live = save_models(out, 5, 2, pack=False)
    ckptsafe("-C", out, "log")
    done = run("strace", "-fy", "-s0", "-e", "trace=pread64", CKPTSAFE, "-C", out, "pack")
    assert f"/loose/{older}" in done.stderr
    assert f"/loose/{live}" not in done.stderr
    assert [restored_hash(out, ref) for ref in ("v1", "v2")] == [older, live]


def fetched_ahead(read_ahead_kb):
    """The (offset, length) that `restore` asks the kernel for, on a disk with that setting."""
    device = os.stat("out").st_dev
    setting = Path(f"bdi/{os.major(device)}:{os.minor(device)}/read_ahead_kb")
    setting.parent.mkdir(parents=True, exist_ok=True)
    setting.write_text(f"{read_ahead_kb}\n")
    disk = "unshare", "--mount", "sh", "-c", 'mount --bind bdi /sys/class/bdi && "$@"', "sh"
    restore = CKPTSAFE, "-C", "out", "restore", "v1", "--to", f"copy{read_ahead_kb}"
    two_threads = "taskset", "-c", min(os.sched_getaffinity(0))
    run(*two_threads, *disk, "strace", "-f", "-o", "trace", "-e", "trace=/fadvise", *restore)
    found = re.findall(r"(\d+), (\d+), POSIX_FADV_WILLNEED", Path("trace").read_text())
    return [(int(offset), int(length)) for offset, length in found]


def test_a_pack_is_read_ahead_in_small_pieces_unless_the_kernel_reads_enough():
    need_root()
    save_models("out", 24, 1)
    pieces = fetched_ahead(128)
    assert max(length for _, length in pieces) <= MIB
    assert all(
        any(start <= at < start + length for start, length in pieces)
        for at in range(4 * MIB, 24 * MIB, 4096)
    )
    assert fetched_ahead(4096) == []
