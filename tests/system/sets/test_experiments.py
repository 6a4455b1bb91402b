"""An experiment is not a launch: one script makes several, and each rolls back by itself."""

import shlex

import pytest
from support import ckptsafe, log, protected, report, snapshot
from support.saves import epoch_in, program

# Pauses are evidence, so these programs spend time between their checkpoints as a trainer does.
SAVE_EACH_IN_TURN = """
    import time
    for path in sys.argv[1:]:
        for epoch in 1, 2, 3:
            time.sleep(0.03)
            save(path, epoch)
"""

# What torchrun gives a launch that names no rendezvous.
TORCHRUN_DEFAULTS = {
    "TORCHELASTIC_RUN_ID": "none",
    "MASTER_ADDR": "localhost",
    "MASTER_PORT": 29500,
    "RANK": 0,
    "WORLD_SIZE": 1,
}


def trainer(*paths):
    return program(SAVE_EACH_IN_TURN, *paths)


def one_process(paths):
    protected(*trainer(*paths))


def one_shell(paths):
    protected("sh", "-ec", "\n".join([*(shlex.join(trainer(path)) for path in paths), ":"]))


def separate_launches(paths):
    for path in paths:
        protected(*trainer(path))


def torchrun_launches(paths):
    for path in paths:
        protected(*trainer(path), env=TORCHRUN_DEFAULTS)


each_way_to_launch = pytest.mark.parametrize(
    "launch", [one_process, one_shell, separate_launches, torchrun_launches]
)


def epochs_in(paths):
    return [epoch_in(path) for path in paths]


def first_version_of(name):
    versions = reversed(log("out"))
    first = next(each for each in versions if name in [file["path"] for file in each["files"]])
    return f"v{first['version']}"


@each_way_to_launch
def test_experiments_in_sibling_folders_roll_back_apart(launch):
    paths = [f"out/{name}/net.pt" for name in ("narrow", "wide", "deep")]
    launch(paths)
    ckptsafe("-C", "out/wide", "rollback", "epoch=1")
    assert epochs_in(paths) == [3, 1, 3]


@each_way_to_launch
def test_experiments_in_one_folder_roll_back_apart(launch):
    paths = ["out/narrow.pt", "out/wide.pt", "out/deep.pt"]
    launch(paths)
    ckptsafe("-C", "out", "rollback", first_version_of("wide.pt"))
    assert epochs_in(paths) == [3, 1, 3]
    assert len({version["line"] for version in log("out")}) == 3


@each_way_to_launch
def test_a_numbered_folder_that_is_an_experiment_can_be_named(launch):
    paths = [f"out/{trial}/net.pt" for trial in (2, 3, 4)]
    launch(paths)
    assert [version["epoch"] for version in log("out/3")] == [3, 2, 1]
    ckptsafe("-C", "out/3", "rollback", "epoch=2")
    assert epochs_in(paths) == [3, 2, 3]


def test_a_numbered_folder_that_is_a_step_is_not_taken_for_an_experiment():
    protected(*program("for step in 2, 3, 4: save(f'out/{step}/net.pt', step)"))
    before = snapshot("out")
    refused = ckptsafe("-C", "out/3", "rollback", "epoch=2", status=1)
    assert "count as steps" in refused.stderr
    assert snapshot("out") == before


def test_files_that_one_process_saves_in_turn_are_one_experiment():
    code = "for epoch in 1, 2, 3: save('out/actor.pt', epoch), save('out/critic.pt', epoch)"
    protected(*program(code))
    assert len(report("out", "explain")["experiments"]) == 1
    ckptsafe("-C", "out", "rollback", "epoch=1")
    assert epochs_in(["out/actor.pt", "out/critic.pt"]) == [1, 1]


@each_way_to_launch
def test_a_finished_job_s_last_save_is_numbered_before_the_next_job_s(launch):
    launch(["out/narrow.pt", "out/wide.pt", "out/deep.pt"])
    assert [version["epoch"] for version in log("out")] == [3, 2, 1] * 3
