"""Prints bytes on disk over raw bytes, for series of checkpoints in ckptsafe and in its peers."""

import argparse
import sys
import tempfile
from pathlib import Path

from archives import ARCHIVES, Ckptsafe
from rig import HERE, MIB, files_below
from support import ckptsafe, pyenv, run


def sizes(series, scratch):
    for kind in ARCHIVES.values():
        archive = kind(scratch / "archive", series)
        archive.take_in()
        yield archive.bytes_on_disk()
        if kind is Ckptsafe:
            ckptsafe("-C", archive.folder, "prune", "--keep-optimizer", "2", timeout=None)
            yield archive.bytes_on_disk()
    files = files_below(series)
    dtype = "bfloat16" if series.name == "bf16" else "float32"
    totals = [0, 0]
    for name in {path.name for path in files}:
        role = [path for path in files if path.name == name]
        answer = run(pyenv("zipnn"), HERE / "zipnn_sizes.py", dtype, *role).stdout.split()
        totals = [total + int(size) for total, size in zip(totals, answer[-2:], strict=True)]
    yield from totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="has SERIES/SAVE/FILE (default: run finetune.py)"
    )
    parser.add_argument("--scratch", default="/var/tmp", help="has 16G of room")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ckptsafe-bench-", dir=options.scratch) as scratch:
        folder = (options.folder or Path(scratch) / "series").resolve()
        if not options.folder:
            env = {"HF_HUB_DISABLE_TELEMETRY": 1}
            run(sys.executable, HERE / "finetune.py", folder, env=env, stderr=None, timeout=None)
        peers = "restic | borg | ZipNN | ZipNN, deltas"
        print(f"| Series | Raw | ckptsafe | keep-optimizer 2 | {peers} |")
        print("|---" * 8 + "|")
        for series in sorted(folder.iterdir()):
            raw = sum(path.stat().st_size for path in files_below(series))
            ratios = " | ".join(f"{size / raw:.3f}" for size in sizes(series, Path(scratch)))
            print(f"| {series.name} | {raw // MIB} MiB | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
