"""Prints the time and the peak memory of `export` at two model sizes, and the time of `fork`.

Each time is also given as a multiple of that of `cp` and `sync` for one version's file. The weights
are float32 noise that drifts, in tensors of 64 MiB, and are in the page cache.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from support import CKPTSAFE, ckptsafe, run

EXPORTS = {
    "plain": ["v3"],
    "`--dtype bf16`": ["v3", "--dtype", "bf16"],
    "`--average` of 3": ["v1", "v2", "v3", "--average"],
    "all transposed": ["v4"],
}


def save_versions(out, megabytes):
    state = {f"{i}.weight": torch.randn(4096, 4096) for i in range(megabytes // 64)}
    for version in 1, 2, 3, 4:
        for tensor in state.values():
            tensor.add_(torch.randn(4096), alpha=1e-4)
        (out / "model.pt").unlink(missing_ok=True)
        torch.save({n: t.t() if version == 4 else t for n, t in state.items()}, out / "model.pt")
        ckptsafe("-C", out, "commit")


def measure(target, *argv):
    """The least seconds of three runs, and the most MiB."""
    results = []
    for _ in range(3):
        run("rm", "-rf", target)
        run("sync", "--file-system", target.parent)
        began = time.monotonic()
        done = run("time", "-f", "%M", *argv, target, timeout=None)
        results.append((time.monotonic() - began, int(done.stderr.split()[-1]) // 1024))
    return min(seconds for seconds, _ in results), max(peak for _, peak in results)


def row(out, target):
    copying, _ = measure(target, "sh", "-c", 'cp "$0" "$1" && sync "$1"', out / "model.pt")
    commands = [*(["export", *args, "-o"] for args in EXPORTS.values()), ["fork", "v3"]]
    for command in commands:
        seconds, peak = measure(target, CKPTSAFE, "-C", out, *command)
        yield f"{seconds:.2f} s ({seconds / copying:.1f}×), {peak} MiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", default="/var/tmp", help="has 12G free")
    options = parser.parse_args()
    print(f"| Model | {' | '.join(EXPORTS)} | `fork` |\n" + "|---" * (len(EXPORTS) + 2) + "|")
    for megabytes in 128, 1024:
        with tempfile.TemporaryDirectory(prefix="ckptsafe-bench-", dir=options.scratch) as scratch:
            out, target = Path(scratch, "out"), Path(scratch, "target")
            out.mkdir()
            save_versions(out, megabytes)
            print(f"| {megabytes} MiB, loose | {' | '.join(row(out, target))} |", flush=True)
            ckptsafe("-C", out, "pack", timeout=None)
            print(f"| {megabytes} MiB, packed | {' | '.join(row(out, target))} |", flush=True)


if __name__ == "__main__":
    main()
