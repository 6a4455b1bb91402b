"""Sets ckptsafe's verdicts on the runs of train.py against what really became of them.

usage: score.py BUILD FOLDER [-v]    With -v it lists each run that was misjudged.
"""

import json
import math
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

HEALTHY = ("steady", "noisy", "warm-up", "restarts", "decay", "overfit")
ROWS = (
    "diverged",
    "diverged: never reached NaN",
    "diverged: missed by the last save",
    "diverged: no alarm",
    "diverged: last-good is spoiled",
    "diverged: last-good is over 2 saves early",
    "came back",
    "came back: alarm",
    "came back: failed at the last save",
    "healthy",
    "healthy: alarm",
    "healthy: failed at any save",
    "set back",
    "set back: failed at the last save",
)


def shares_lost(truth):
    """For each checkpoint, how much was lost of what had been gained before the sabotage."""
    loss, onset = truth["loss"], truth["onset"]
    level = median(loss[onset - 2 : onset + 1])
    return [math.inf if math.isnan(each) else (each - level) / (loss[0] - level) for each in loss]


def findings(scenario, truth, letters, last_good):
    alarm, fails = "S" in letters or "N" in letters, letters[-1] != "."
    if scenario in HEALTHY:  # and even so it may have collapsed
        truth["onset"] = min(range(2, len(letters)), key=truth["loss"].__getitem__)
    lost = shares_lost(truth)
    if scenario in HEALTHY and median(lost[-3:]) < 0.5:
        return "healthy", {"alarm": alarm, "failed at any save": set(letters) != {"."}}
    if median(lost[-3:]) < 0.2:
        return "came back", {"alarm": alarm, "failed at the last save": fails}
    if median(lost[-3:]) < 0.5:
        return "set back", {"failed at the last save": fails}
    return "diverged", {
        "never reached NaN": "N" not in letters,
        "missed by the last save": not fails,
        "no alarm": not alarm,
        "last-good is spoiled": fails and last_good > truth["onset"] and lost[last_good] > 0.25,
        "last-good is over 2 saves early": last_good < truth["onset"] - 2,
    }


def main(build, folder, *flags):
    counts = defaultdict(Counter)
    for store in sorted(Path(folder).glob("*/*/.ckptsafe")):
        saved = store.parent
        truth = json.loads((saved.parent / "truth.json").read_text())
        subprocess.run([f"{build}/ckptsafe", "-C", saved, "status", "--check"], capture_output=True)
        letters, last_good = subprocess.check_output([f"{build}/replay", saved], text=True).split()
        assert len(letters) == len(truth["loss"]) - 1, saved
        fate, found = findings(saved.parent.name.split(".")[1], truth, letters, int(last_good))
        true = [what for what, holds in found.items() if holds]
        counts[saved.name].update([fate, *(f"{fate}: {what}" for what in true)])
        if flags and set(true) - {"never reached NaN"}:
            print(saved.parent.name, saved.name, letters, last_good, truth["onset"], fate, true)
    print("| Runs |", " | ".join(counts), "|")
    for row in ROWS:
        print("|", row, "|", " | ".join(str(each[row]) for each in counts.values()), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
