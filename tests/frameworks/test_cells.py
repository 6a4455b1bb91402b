"""The four claims of docs/frameworks.md, for every row of the catalogue, also with a spool."""

import itertools
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest
from frameworks.catalogue import REPLAYS, ROWS, SLOW_ROWS, WORKLOADS, reports, table_rows
from support import ckptsafe, log, messages, snapshot
from support.spools import tree

STEPS = 4
SPOOLED_IN_CI = "PyTorch", "safetensors", "Trainer", "accelerate", "DCP"
SPOOLED_IN_CI += ("Lightning, TMPDIR elsewhere",)  # as it is where the checkpoints' disk is slow
TIME_OR_ID = r"[0-9a-f]{32}|\d{8}_\d{6}|(?<=CKPT)[-+\d]+"


class Workload:
    def __init__(self, row, launchers, scratch):
        self.row, self.launchers, self.scratch = row, launchers, scratch

    def run(self, folder, last, *, protect=True, trip_point=0, status=0):
        os.makedirs(folder, exist_ok=True)
        return self.launchers.get(self.row.python, protect).run(
            WORKLOADS / f"with_{self.row.workload}.py",
            last,
            self.row.variant,
            cwd=folder,
            env={"TRIP_POINT": trip_point, "TMPDIR": self.scratch},
            status=status,
        )

    def ways_to_go_on(self):
        """For each step, what a run prints that resumes from it and ends as an unbroken one."""
        unbroken = reports(self.run("unbroken", STEPS, protect=False))
        assert [step for _, step, _ in unbroken] == list(range(1, STEPS + 1))
        resumes = {n: [("resumed", n, digest), *unbroken[n:]] for _, n, digest in unbroken}
        return {0: unbroken} | resumes

    def resumes_after_kills(self, step, protect=True):
        """Kills a run at each point of one checkpoint, and yields (where, the next run)."""
        for point in itertools.count(1):
            folder = f"killed-{point}"
            killed = self.run(folder, step, protect=protect, trip_point=point, status=None)
            if killed.returncode != -signal.SIGKILL:
                assert killed.returncode == 0 and point > 2, killed.stderr
                return
            where = re.search("tripwire: (.*)", killed.stderr)[1]
            yield where, self.run(folder, STEPS, protect=protect, status=None)


def pytest_generate_tests(metafunc):
    test, for_table = metafunc.function.__name__, metafunc.config.option.table
    rows = table_rows() if for_table else ROWS + SLOW_ROWS + REPLAYS
    if "without_the_shim" in test and not for_table:
        rows = [row for row in rows if not row.safe_alone]
    if "first_checkpoint" in test:
        rows = [row for row in rows if row.name in ("Trainer", "accelerate", "DCP")]
    cases = []
    for row in rows:
        marks = [pytest.mark.xdist_group(row.python)]
        is_long = row.name == "Orbax" and "kill_anywhere" in test
        if "spool" in test:
            is_long = "kill" in test or row.name not in SPOOLED_IN_CI or row.replayed
        if row in SLOW_ROWS or is_long or (row.replayed and re.search("kill|same_tree", test)):
            marks.append(pytest.mark.slow)
        name = f"{row.name}, replayed" if row.replayed else row.name
        cases.append(pytest.param(row, id=name, marks=marks))
    metafunc.parametrize("row", cases)


@pytest.fixture
def workload(row, launchers, tmp_path, record_property):
    record_property("row", row.name)
    parent = "/dev/shm" if row.far_tmpdir else tmp_path
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as scratch:
        assert (os.stat(scratch).st_dev != tmp_path.stat().st_dev) == row.far_tmpdir
        yield Workload(row, launchers, scratch)


def comparable(folder, varies):
    """The tree as (path, entry) pairs, less what differs from one unprotected run to the next."""
    pairs = set()
    for path, entry in snapshot(folder, modes=True).items():
        if varies and re.search(varies, path):
            # How many randomly named files Orbax writes depends on its threads' timing.
            pairs.add((re.sub(TIME_OR_ID, "VARIES", path), entry.split()[-1]))
        else:
            pairs.add((path, entry))
    return pairs


def test_a_protected_run_leaves_the_same_tree_and_output(workload):
    # Some files hold their own path, so both runs have the same.
    plain = workload.run("run", STEPS, protect=False)
    os.rename("run", "plain")
    protected = workload.run("run", STEPS)

    assert messages(protected) == []
    assert protected.stdout == plain.stdout
    assert comparable("run", workload.row.varies) == comparable("plain", workload.row.varies)
    assert {path.name for path in Path("run").rglob(".ckptsafe*")} == {".ckptsafe"}

    # The files whose bytes vary must still give the framework, without the shim, the same state.
    _, step, digest = reports(plain)[-1]
    assert reports(workload.run("run", STEPS + 1, protect=False))[0] == ("resumed", step, digest)


def test_each_checkpoint_is_one_version_with_its_step(workload):
    workload.run("run", STEPS)
    assert_one_version_each(workload)


def assert_one_version_each(workload):
    versions, saves = log("run/out")[::-1], workload.row.early_saves + STEPS
    assert [version["state"] for version in versions] == ["complete"] * saves
    if workload.row.counts:
        assert tuple(version[workload.row.counts] for version in versions) == workload.row.numbers
    else:
        assert {(version["epoch"], version["step"]) for version in versions} == {(None, None)}
    assert [path.parent for path in Path("run").rglob(".ckptsafe")] == [Path("run/out")]


def test_a_spool_changes_nothing_but_when_the_files_arrive(workload):
    plain = workload.run("run", STEPS, protect=False)
    os.rename("run", "plain")
    spooled = workload.run("run", STEPS, protect="spool")
    if workload.row.name in SPOOLED_IN_CI:
        assert [path for path in tree("run/out") if Path("run/out", path).is_file()] == []

    assert messages(spooled) + messages(workload.launchers.spool.drain()) == []
    assert spooled.stdout == plain.stdout
    assert comparable("run", workload.row.varies) == comparable("plain", workload.row.varies)
    assert {path.name for path in Path("run").rglob(".ckptsafe*")} == {".ckptsafe"}
    assert_one_version_each(workload)


def resumed_steps(workload, step, protect=True):
    """Yields (where the kill was, the step resumed from or None for a wrong resume, its output)."""
    ways = workload.ways_to_go_on()
    for where, done in workload.resumes_after_kills(step, protect):
        good = [n for n in (step - 1, step) if done.returncode == 0 and reports(done) == ways[n]]
        yield where, good[0] if good else None, done.stdout + done.stderr[-1500:]


def survived(steps):
    return f"{len(steps) - steps.count(None)}/{len(steps)}"


def assert_all_whole(results):
    wrong = [f"killed {where}:\n{output}" for where, step, output in results if step is None]
    assert not wrong, "\n".join(wrong)


def test_a_kill_anywhere_in_a_checkpoint_resumes_from_a_whole_one(workload, record_property):
    step = workload.row.kill_step
    results = list(resumed_steps(workload, step))
    record_property("Protected", survived([resumed for _, resumed, _ in results]))
    assert_all_whole(results)
    assert results[-1][1] == step, "a finished checkpoint was undone"


def test_a_kill_with_all_saves_in_the_spool_resumes_from_a_whole_one(workload):
    results = list(resumed_steps(workload, workload.row.kill_step, "spool"))
    workload.launchers.spool.drain()
    assert_all_whole(results)
    assert results[-1][1] == workload.row.kill_step, "a finished checkpoint was undone"


def test_a_kill_in_the_very_first_checkpoint_starts_afresh(workload):
    assert_all_whole(resumed_steps(workload, 1))


def test_without_the_shim_some_kill_breaks_the_resume(workload, request, record_property):
    results = (
        step for _, step, _ in resumed_steps(workload, workload.row.kill_step, protect=False)
    )
    if request.config.option.table:
        results = list(results)
        record_property("Unprotected", survived(results))
    assert (None in results) != workload.row.safe_alone


def test_auto_resume_continues_from_a_rollback(workload):
    workload.run("run", STEPS)
    row = workload.row
    second = f"{row.counts}={row.numbers[1]}" if row.counts else f"v{row.early_saves + 2}"
    ckptsafe("-C", "run/out", "rollback", second)
    assert reports(workload.run("run", STEPS)) == workload.ways_to_go_on()[2]
