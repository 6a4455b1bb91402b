"""A rank without the shim is named once, and its launch's checkpoints are never undone for it."""

import os
import shlex
from pathlib import Path

import pytest
from support import ckptsafe, messages, report, snapshot, wait_for
from support.saves import epoch_in, program
from support.shard_ranks import torchrun

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}


def launch(ranks, unprotected=None, name="a", env=NO_KEEPER):
    return [ranks.start(torchrun(n, launch=name) | env, protect=n != unprotected) for n in (0, 1)]


def save_all(both, pattern, *steps):
    for step in steps:
        for number, rank in enumerate(both):
            rank.save(pattern.format(step=step, rank=number), step)


def notices():
    return report("out", "status")["notices"]


@pytest.mark.parametrize("unprotected", [0, 1])
def test_the_protected_rank_says_once_whose_file_has_no_log(ranks, unprotected):
    both = launch(ranks, unprotected, env={})
    save_all(both, "out/step_{step}/model_rank{rank}.pt", 1, 2, 3)
    told = Path("out/.ckptsafe/host-notices")

    def shown_at_a_save():
        both[1 - unprotected].save("out/best.pt", 1)
        return any(" shown " in file.read_text() for file in told.glob("*"))

    wait_for(shown_at_a_save, "the notice")
    (line,) = "".join(rank.leave() for rank in both).splitlines()
    assert f"'step_1/model_rank{unprotected}.pt'" in line and "ckptsafe run" in line
    assert notices() == [line.removeprefix("ckptsafe: ")]


def test_run_says_it_if_the_launch_ended_too_soon_to():
    def rank(number, code):
        return shlex.join(["env", f"RANK={number}", *code])

    other = rank(1, ["LD_PRELOAD=", *program("save('out/model_rank1.pt', 1)")])
    first = rank(0, program("os.system(sys.argv[1]); save('out/model_rank0.pt', 1)", other))
    done = ckptsafe("run", "--run=x", "--", "sh", "-c", first, env={"WORLD_SIZE": 2})
    assert sum("'model_rank1.pt' appeared" in line for line in messages(done)) == 1


@pytest.mark.parametrize(
    "pattern", ["out/model_rank{rank}.pt", "out/step_{step}/model_rank{rank}.pt"]
)
def test_a_kill_undoes_nothing_though_earlier_launches_logged_both_shards(ranks, pattern):
    earlier = launch(ranks)
    save_all(earlier, pattern, 1, 2, 3)
    for rank in earlier:
        rank.leave()
    both = launch(ranks, 1, "b")
    save_all(both, pattern, 4)
    both[0].kill()
    before = snapshot("out")
    assert messages(ckptsafe("-C", "out", "recover")) == []
    assert snapshot("out") == before
    assert len(notices()) == 1


@pytest.mark.parametrize(
    "protected_part, other_part",
    [
        ("save('out/step_1/__1_0.distcp', 1)", ["step_1/__0_0.distcp", "step_1/.metadata"]),
        ("os.makedirs('out/checkpoint-2')", ["checkpoint-2/model.pt"]),
    ],
    ids=["the layout's last file", "all but the folder"],
)
def test_a_kill_undoes_nothing_of_what_an_unprotected_rank_0_wrote(
    ranks, protected_part, other_part
):
    both = launch(ranks, 0)
    both[1].save("out/checkpoint-1/model.pt", 1)
    both[1].do(protected_part)
    for name in other_part:
        both[0].save(f"out/{name}", 1)
    both[1].kill()
    before = snapshot("out")
    assert messages(ckptsafe("-C", "out", "recover")) == []
    assert snapshot("out") == before


def test_a_rank_that_died_before_its_shard_is_not_called_unprotected(ranks):
    for name in "ab":
        both = launch(ranks, name=name)
        save_all(both if name == "a" else both[:1], "out/model_rank{rank}.pt", ord(name))
        for rank in both:
            rank.kill()
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/model_rank0.pt") == ord("a")
    assert notices() == []


def test_old_shards_and_other_programs_files_raise_no_alarm(ranks):
    stranger = ranks.start({}, protect=False)
    stranger.save("out/model_rank1.pt", 1)
    os.utime("out/model_rank1.pt", (1e9, 1e9))
    both = launch(ranks)
    for step in 2, 3:
        both[0].save("out/model_rank0.pt", step)
        stranger.save("out/export.pt", step)
    assert [rank.leave() for rank in both] == ["", ""]
    assert notices() == []
