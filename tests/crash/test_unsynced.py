"""What a power cut can leave of saves with background sync: every name, but not every byte.

Real cuts meet these states only by chance, so here the test takes the bytes away."""

import itertools
import json
import os
import signal

import pytest
from crash.rig.disk import own_boot_id
from crash.rig.faults import SAVER
from crash.rig.layouts import LAYOUTS, OneFile, content, number_of, source
from crash.rig.life import Life
from support import protected


class Numbered(OneFile):
    """Keeps only its newest pair of files."""

    def paths(self, number):
        return [f"model.epoch-{number}.pt", f"optimizer.epoch-{number}.pt"]

    def steps(self, folder, number):
        earlier = self.paths(number - 1) if number > 1 else ()
        removals = [step for path in earlier for step in ("remove", folder / path)]
        return super().steps(folder, number) + removals

    def resumed_from(self, folder):
        numbers = [int(path.stem.rpartition("-")[2]) for path in folder.glob("*.pt")]
        return [folder / path for path in self.paths(max(numbers, default=0))]


RECIPES = {"numbered": Numbered()} | {
    name: LAYOUTS[name] for name in ("one-file", "three-files", "step-folder")
}
FILES = {"all": slice(None), "first": slice(1), "last": slice(-1, None)}


@pytest.fixture
def new_boot(tmp_path):
    with own_boot_id(tmp_path / "boot_id") as renew:
        yield renew


def run_and_die(life, steps):
    end = ("die", "-", "write", source("model.pt", 1), os.devnull)
    env = life.env | {"CKPTSAFE_SYNC": "background"}
    protected(SAVER, *steps, *end, env=env, status=-signal.SIGKILL)


def lose(folder, contents):
    """In the live files and in history alike."""
    found = [path for path in folder.rglob("*") if path.is_file() and path.read_bytes() in contents]
    assert found
    for path in found:
        os.truncate(path, 0)


def subsets(items):
    return [set(each) for size in items for each in itertools.combinations(items, size)]


@pytest.mark.parametrize("files", FILES.values(), ids=FILES)
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_resume_finds_the_newest_save_that_kept_its_bytes(memory, new_boot, recipe, files):
    layout = RECIPES[recipe]
    for count in range(1, 5):
        for torn in subsets(range(1, count + 1)):
            print(f"of {count} saves, {torn} are torn")
            life = Life(memory / f"out-{count}-{''.join(map(str, torn))}", layout)
            life.recover()
            run_and_die(life, life.save_steps(count))
            new_boot()
            lose(
                life.folder,
                {
                    content(os.path.basename(path), 3 + number)
                    for number in torn
                    for path in layout.paths(3 + number)[files]
                },
            )
            life.resumable = {3 + max(set(range(count + 1)) - torn)}
            life.check(whole=False, by_resuming=count % 2)


@pytest.mark.parametrize("torn", [True, False])
def test_checkpoints_deleted_for_a_final_model_return_if_that_is_lost(memory, new_boot, torn):
    life = Life(memory / "out", Numbered())
    life.recover()
    steps = ["write", source("model.pt", 9), life.folder / "final.pt"]
    for path in life.layout.paths(3):
        steps += ["remove", life.folder / path]
    run_and_die(life, steps)
    new_boot()
    if torn:
        lose(life.folder, {content("model.pt", 9)})
    life.recover()
    left = sorted(path.name for path in life.live_files())
    assert left == (life.layout.paths(3) if torn else ["final.pt"])
    assert not torn or number_of(life.folder / left[0]) == 3


def test_without_a_power_cut_an_earlier_checkpoint_stays_as_its_owner_has_left_it(memory):
    life = Life(memory / "out", LAYOUTS["step-folder"])
    life.recover()
    run_and_die(life, life.save_steps(2))
    (life.folder / "checkpoint-4/optimizer.pt").unlink()
    before = life.live_files()
    life.recover()
    assert set(life.live_files()) == set(before)


def test_recovery_says_why_it_takes_an_earlier_checkpoint_away(memory, new_boot):
    life = Life(memory / "out", LAYOUTS["step-folder"])
    life.recover()
    run_and_die(life, life.save_steps(2))
    new_boot()
    lose(life.folder, {content("optimizer.pt", 4)})
    said = life.recover().stderr
    assert "an earlier save" in said and "checkpoint-4/optimizer.pt" in said, said
    assert [path.name for path in life.folder.glob("checkpoint-*")] == ["checkpoint-5"]
    assert json.loads(life.command("show", "latest", "--json").stdout)["step"] == 5
    assert life.recover().stderr == ""
