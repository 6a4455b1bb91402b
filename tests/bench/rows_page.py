"""Long listings in the mount, and the report of a long run and of a big model."""

import functools

from rig import interleave, timed
from rows_scale import FLAT, LINEAR, NO_KEEPER
from support import ckptsafe, mounts, protected, python, run
from support.browser import chromium
from support.long_runs import long_history

BIG = """
    import sys, numpy as np
    from safetensors.numpy import save
    path, epoch, mib = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    base, drift = np.random.default_rng(0).standard_normal((2, mib * 4096 + 64), "f4")
    weights = base + np.float32(epoch / 1000) * drift
    tensors = {f"w{i}": weights[i : i - 64].reshape(-1, 1024) * (i + 1) for i in range(64)}
    open(path, "wb").write(save(tensors, {"epoch": str(epoch)}))
"""
WORKS = {
    "ls": "`ls -l` of the mount's epochs/",
    "report": "`report`",
    "open": "opening its page",
    "pick": "a key that picks a version",
}


def make_report(directory):
    return timed(ckptsafe, "-C", directory, "report", "-o", directory.with_suffix(".html"))


def measure(browser, directory):
    point = directory.with_suffix(".mount")
    point.mkdir(exist_ok=True)
    ckptsafe("mount", directory, point)
    times = {"ls": timed(run, "ls", "-l", point / "epochs"), "report": make_report(directory)}
    ckptsafe("unmount", point)
    browser.open(directory.with_suffix(".html"))
    times["open"] = browser.value("performance.getEntriesByType('navigation')[0].duration") / 1e3
    browser.each("#chart", "e.focus()")
    times["pick"] = timed(browser.press, *["ArrowLeft"] * 20) / 20
    return times


def by_length(table, folder, rounds):
    memory = mounts.make_filesystem(folder / "memory", "tmpfs", 1024)
    with chromium() as browser:
        runs = {}
        for versions in 10_000, 1_000:
            made = long_history(memory / f"out{versions}", versions)
            ckptsafe("-C", made, "pack")
            run("cp", "-a", made, folder)
            runs[versions] = functools.partial(measure, browser, folder / made.name)
        run("umount", memory)
        results = interleave(rounds, runs)
    for step, work in WORKS.items():
        large, small = ([times[step] for times in results[name]] for name in runs)
        limit = LINEAR * (FLAT if step == "ls" else 1)  # it has no fixed part to hide noise in
        table.cost(f"{work}, 10,000 versions", large, "a tenth of that", small, limit)


def by_size(table, folder, rounds):
    runs = {}
    for mib in 256, 64:
        (directory := folder / f"model{mib}").mkdir()
        for epoch in range(20):
            protected(*python(BIG, directory / "model.safetensors", epoch, mib), env=NO_KEEPER)
            ckptsafe("-C", directory, "pack")
        runs[mib] = functools.partial(make_report, directory)
    results = interleave(rounds, runs)
    work = "`report`, 20 packed versions of 256 MiB"
    table.cost(work, results[256], "of 64 MiB", results[64], FLAT)


def page(table, folder, rounds):
    by_length(table, folder, max(1, rounds // 3))
    by_size(table, folder, max(1, rounds // 3))
