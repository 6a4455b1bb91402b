"""Calls and allocations that fail in a job that has a spool, and in its drainer."""

import os
import re

import pytest
from crash.rig import THOROUGH
from crash.rig.faults import Fault, Starve, faults_for
from crash.rig.scenes import choose
from crash.rig.spooled import SpooledStage, try_all

LAYOUTS = (
    ["own-temp", "step-folder", "unseen-rename", "temp-folder"] if THOROUGH else ["temp-folder"]
)
# A drainer rests for a second after an error, so even the soak takes a sample.
EACH = int(os.environ.get("CRASH_SPOOL_FAILURES", 200 if THOROUGH else 2))


def check_after(stage, fault):
    """Every promise holds once the fault has passed, or a warning has said which does not."""
    life, done = stage.play(fault)
    assert done.returncode in (0, 1) and (done.returncode == 0 or done.stderr), done.stderr
    overtakes = re.search("saves go direct|does not drain|is not drained", done.stderr)
    overtakes = overtakes or (done.returncode and not life.spool.own.exists())
    if not overtakes:
        life.check_order()
    said = done.stderr + life.command("drain", fault=Fault()).stderr
    if overtakes or re.search("history (misses|may lack|has no copy)", said):
        life.command("recover", fault=Fault())
        life.check_whole()
        assert life.live_files()
    else:
        life.check()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("victim", ["job", "drainer"])
def test_no_failing_call_costs_a_save_that_had_returned(memory, victim, layout):
    stage = SpooledStage(memory, layout, victim)
    faults = [fault for call in stage.calls("all") for fault in faults_for(call)]
    try_all(choose(faults, EACH, victim, layout), lambda fault: check_after(stage, fault))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("victim", ["job", "drainer"])
def test_nor_does_a_failing_allocation(memory, victim, layout):
    stage = SpooledStage(memory, layout, victim)
    count = int(re.findall(r"allocations: (\d+)", stage.play(Starve(0))[1].stderr)[-1])
    faults = [Starve(at + 1, for_good) for at in range(count) for for_good in (False, True)]
    try_all(choose(faults, EACH // 2, victim, layout), lambda fault: check_after(stage, fault))
