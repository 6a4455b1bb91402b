"""History keeps everything unless told otherwise, and is never what fills the disk."""

import os
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, protected, report, snapshot, start, strays, wait_for
from support.saves import epoch_in, program, wait_until_paused

MIB = 1 << 20
BIG = """
def big(path, epoch, size=1 << 20):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        pickle.dump({"epoch": epoch, "weights": os.urandom(size)}, file)
"""


def train(code, **options):
    done = protected(*program(BIG + code), **options)
    wait_for(lambda: not strays(), "the keeper to end")
    return done


def epochs(directory="out"):
    return [version["epoch"] for version in log(directory)]


@pytest.fixture
def ten_epochs():
    train("for epoch in range(1, 11): big('out/model.pt', epoch)")


@pytest.mark.parametrize(
    "flags, kept",
    [
        ("--keep 3", [10, 9, 8]),
        ("--keep-every 4", [10, 8, 4]),
        ("--keep 2 --keep-every 5", [10, 9, 5]),
        ("--max-size 3.5M", [10, 9, 8]),
        ("--max-size 1k", [10]),
    ],
)
def test_prune_keeps_what_is_asked_and_gives_the_rest_back(ten_epochs, flags, kept):
    live = snapshot("out")
    would = report("out", "prune", "--dry-run", *flags.split())["pruned"]
    assert len(log("out")) == 10
    assert report("out", "prune", *flags.split())["pruned"] == would
    assert epochs() == kept
    assert report("out", "status")["stored_bytes"] < (len(kept) + 0.5) * MIB
    assert snapshot("out") == live
    ckptsafe("-C", "out", "verify")


def test_a_tagged_version_outlasts_any_pruning_and_numbers_never_come_back(ten_epochs):
    ckptsafe("-C", "out", "tag", "good", "epoch=2")
    ckptsafe("-C", "out", "prune", "--max-size", "1")
    assert epochs() == [10, 2]
    assert "pruned" in ckptsafe("-C", "out", "rollback", "v5", status=1).stderr
    ckptsafe("-C", "out", "rollback", "good")
    assert epoch_in("out/model.pt") == 2
    assert [version["version"] for version in log("out")] == [11, 10, 2]


def test_a_file_that_a_kept_version_still_holds_outlasts_the_version_that_saved_it():
    train("big('out/best.pt', 1)\nfor epoch in range(1, 6): big('out/model.pt', epoch)")
    ckptsafe("-C", "out", "prune", "--keep", "1")
    ckptsafe("-C", "out", "restore", "latest", "--to", "copy")
    assert (epoch_in("copy/best.pt"), epoch_in("copy/model.pt")) == (1, 5)


def test_one_busy_experiment_does_not_push_out_another_s_history():
    train("for epoch in 1, 2, 3: big('out/a.pt', epoch)")
    train("for epoch in range(11, 16): big('out/b.pt', epoch)")
    ckptsafe("-C", "out", "prune", "--keep", "2")
    assert epochs() == [15, 14, 3, 2]


@pytest.mark.parametrize("setting", [{"CKPTSAFE_KEEP": 3}, {"CKPTSAFE_MAX_SIZE": "3.5 MiB"}])
def test_the_keeper_prunes_by_the_settings(setting):
    train("for epoch in range(1, 11): big('out/model.pt', epoch)", env=setting)
    assert epochs() == [10, 9, 8]


@pytest.mark.parametrize("flags", ["", "--keep 0", "--keep two", "--max-size 1,5GB"])
def test_prune_refuses_a_rule_that_it_cannot_read(three_epochs, flags):
    ckptsafe("-C", "out", "prune", *flags.split(), status=2)
    assert len(log("out")) == 3


SIZE = 8 * MIB
# What each program needs unprotected, in saves.
PROGRAMS = {
    "overwrites": (1, "big(f'{out}/model.pt', epoch, size)"),
    "keeps all": (8, "big(f'{out}/model-{epoch}.pt', epoch, size)"),
    "rotates": (
        3,
        "big(f'{out}/model-{epoch}.pt', epoch, size); "
        "epoch > 2 and os.remove(f'{out}/model-{epoch - 2}.pt')",
    ),
    "renames a temp": (
        2,
        "big(f'{out}/model.pt.tmp', epoch, size); "
        "os.rename(f'{out}/model.pt.tmp', f'{out}/model.pt')",
    ),
}


@pytest.mark.parametrize("pause", [0, 0.3], ids=["back to back", "packed in between"])
@pytest.mark.parametrize("saves, step", PROGRAMS.values(), ids=PROGRAMS)
def test_a_run_that_fits_with_one_save_to_spare_finishes_protected(filesystem, saves, step, pause):
    out = filesystem("tmpfs", (saves + 1) * SIZE // MIB + 1) / "out"
    code = f"import time; out, size = sys.argv[1], {SIZE}\nfor epoch in range(1, 9): {step}"
    done = protected(*program(f"{BIG}{code}; time.sleep({pause})", out))
    assert "failed" not in done.stderr
    assert max(epoch_in(path) for path in out.glob("*.pt")) == 8
    assert epochs(out)[0] == 8
    ckptsafe("-C", out, "verify")


def test_thinning_is_loud_and_spares_the_second_newest_while_it_can(filesystem):
    out = filesystem("tmpfs", 12) / "out"
    done = train(f"for epoch in range(1, 31): big('{out}/model.pt', epoch)")
    assert "thinned" in done.stderr + ckptsafe("-C", out, "status").stdout
    assert epochs(out)[:2] == [30, 29] and len(epochs(out)) < 12
    room = os.statvfs(out)
    assert room.f_bavail * room.f_frsize >= 3 * MIB


def test_the_keeper_seals_and_packs_while_the_writer_lives_and_ends_after_it():
    code = BIG + "big('out/model.pt', 1); big('out/model.pt', 2); pause()"
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        loose = Path("out/.ckptsafe/loose")
        wait_for(lambda: not any(loose.iterdir()), "both saves to be packed")
        assert os.stat("out/model.pt").st_nlink == 1
        assert report("out", "status")["keeper"]
    wait_for(lambda: not strays(), "the keeper to end")
    assert epochs() == [2, 1]


def test_a_sweep_over_many_directories_does_not_collect_keepers():
    code = """
        for trial in range(60): save(f"trial{trial}/model.pt", 1)
        pause(), save("trial0/model.pt", 2), pause()
    """
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        wait_for(lambda: not strays(), "the idle keepers to end")
        print(file=writer.stdin, flush=True)
        wait_until_paused(writer)
        wait_for(lambda: not any(Path("trial0/.ckptsafe/loose").iterdir()), "a new keeper to pack")
    assert (epochs("trial0"), epochs("trial59")) == ([2, 1], [1])
