"""SIGKILL before every call of a job that has a spool, and of its drainer."""

import itertools

import pytest
from crash.rig import THOROUGH
from crash.rig.faults import Fault
from crash.rig.layouts import SPOOLED_LAYOUTS
from crash.rig.scenes import sample
from crash.rig.spooled import SpooledStage, try_all

LAYOUTS = list(SPOOLED_LAYOUTS) if THOROUGH else ["unseen-rename", "temp-folder"]
LAYOUTS_WITH_ORDER = [layout for layout in LAYOUTS if SPOOLED_LAYOUTS[layout].atomic]


def is_in_window(done):
    """Whether the last rename that was made is that of a placeholder."""
    made = [call for call in done.calls if call.result == 0]
    names = [call for call in made if call.name.startswith(("rename", "unlink"))]
    return bool(names) and names[-1].name == "rename" and "/.tmp" in names[-1].path


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("victim", ["job", "drainer"])
def test_a_kill_at_any_call_loses_nothing(memory, victim, layout):
    stage = SpooledStage(memory, layout, victim)

    def check(call):
        life, done = stage.play(Fault("kill", call.count))
        if life.layout.atomic:
            life.check_order()
        named = [path for path in life.placeholders() if not path.name.startswith(".tmp")]
        assert bool(named) == is_in_window(done)
        life.check(by_resuming=call.count % 2)
        assert life.placeholders() == []

    try_all(sample(stage.calls(), 3, victim, layout), check)


@pytest.mark.parametrize("layout", LAYOUTS_WITH_ORDER if THOROUGH else ["one-file"])
def test_neither_do_kills_of_the_drainers_that_follow(memory, layout):
    """Each is killed one call later than the one before, until one gets through."""
    stage = SpooledStage(memory, layout, "drainer")

    def check(call):
        life, _ = stage.play(Fault("kill", call.count))
        for at in itertools.count(1):
            if not life.drain(Fault("kill", at)).hit:
                break
            life.check_order()
        assert life.check_order() == life.begun
        life.check()

    try_all(sample(stage.calls()[::6], 1, layout), check)


@pytest.mark.parametrize("layout", LAYOUTS_WITH_ORDER)
@pytest.mark.parametrize("victim", ["job", "drainer"])
def test_without_the_spool_a_resume_gets_the_last_set_that_had_drained(memory, victim, layout):
    stage = SpooledStage(memory, layout, victim)

    def check(call):
        life, _ = stage.play(Fault("kill", call.count))
        life.lose_spool()
        life.check(by_resuming=call.count % 2)

    try_all(sample(stage.calls(), 1, victim, layout), check)
