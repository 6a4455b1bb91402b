"""Made-up programs through the real shim, keeper and recovery."""

import json
import os
import pickle
import shlex
import sys
from pathlib import Path

import pytest
from programs.generator import make_program
from programs.oracle import FOLDER, GOOD, STATE, Oracle
from support import ckptsafe, log, messages, protected, python

PLAYER = Path(__file__).with_name("player.py")
PROGRAMS = int(os.environ.get("REAL_PROGRAMS", 60))
RESUME = """
    import os
    for folder, _, names in os.walk("out"):
        for name in names:
            os.path.exists(os.path.join(folder, name))
"""


def some_seeds():
    """Most programs end well, so every other one is picked for a death inside a checkpoint."""
    seeds = range(100 * PROGRAMS)
    good = [seed for seed in seeds if Oracle(make_program(seed)).kind() == GOOD]
    return good[: PROGRAMS // 2] + sorted(set(seeds) - set(good))[: PROGRAMS // 2]


def play(program):
    """The processes of one launch are run by one protected shell."""
    launches, calls = [[]], []
    for call in program.calls:
        calls.append(vars(call))
        if call.verb == "end":
            listing = Path(f"calls-{len(launches)}-{len(launches[-1])}").absolute()
            listing.write_text(json.dumps(calls))
            launches[-1].append(shlex.join([sys.executable, "-S", str(PLAYER), str(listing)]))
        if call.verb in ("process", "launch"):
            calls = []
            launches += [[]] * (call.verb == "launch")
    os.mkdir("out")
    for commands in launches:
        protected("sh", "-c", "; ".join([*commands, "true"]))


def held_by(path):
    if path.is_symlink():
        return os.readlink(path)
    if path.is_dir():
        return FOLDER
    data = path.read_bytes()
    try:
        return (pickle.loads if path.suffix == ".pt" else json.loads)(data)["held"]
    except (ValueError, pickle.UnpicklingError, EOFError):
        return data.decode(errors="replace")


def live_files(program):
    folders = {call.path for call in program.calls if call.verb == "mkdir"}
    found = {
        str(path.relative_to("out")): path
        for path in Path("out").rglob("*")
        if ".ckptsafe" not in str(path) and path.suffix != ".tmp"
    }
    held = {name: held_by(path) for name, path in found.items()}
    return {name: value for name, value in held.items() if value != FOLDER or name in folders}


def check_rollback_of_first_sibling(program):
    first, before = program.experiments[0], live_files(program)
    own = {call.path for call in first.calls}
    weights = first.path(first.weights, 1)
    folder = "out" if first.layout != "spread" else Path("out", weights).parent
    inside = str(Path("out", weights).relative_to(folder))
    oldest = min(v["version"] for v in log(folder) if inside in {f["path"] for f in v["files"]})
    ckptsafe("-C", folder, "rollback", f"v{oldest}")
    after = live_files(program)
    # Without training state, nothing proves that two directories hold one checkpoint.
    whole = first.layout != "spread" or set(first.members) & set(STATE)
    members = [name for name in first.members if ".json" not in name] if whole else [first.weights]
    assert {after[first.path(member, 1)] for member in members} == {1}
    assert {path: after.get(path) for path in before.keys() - own} == {
        path: before[path] for path in before.keys() - own
    }


@pytest.mark.parametrize("seed", some_seeds())
def test_recovery_and_rollback_do_what_the_program_meant(seed, filesystem, monkeypatch):
    monkeypatch.chdir(filesystem("tmpfs", 64))  # where no wait for the disk passes for training
    program = make_program(seed)
    play(program)
    before = live_files(program)
    said = messages(protected(*python(RESUME)))
    found = live_files(program)
    cut = program.calls[-2]
    if cut.verb == "cut" and cut.path.endswith(".json") and isinstance(found.get(cut.path), str):
        del found[cut.path]  # a sidecar's first save is made in place, as it is unprotected
    _, fault = Oracle(program).judge(found)
    assert not fault, f"{program.calls}\n{said}"
    assert any("to undo that: ckptsafe" in line for line in said) == (live_files(program) != before)
    if len(program.experiments) > 1:
        check_rollback_of_first_sibling(program)
