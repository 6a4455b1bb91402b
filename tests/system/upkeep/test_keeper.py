"""What the keeper does by itself, and when it ends."""

import os
from pathlib import Path

import pytest
from support import SHIM, report, start, strays, wait_for
from support.big_saves import BIG, epochs, train
from support.saves import program, wait_until_paused


@pytest.mark.parametrize("setting", [{"CKPTSAFE_KEEP": 3}, {"CKPTSAFE_MAX_SIZE": "3.5 MiB"}])
def test_the_keeper_prunes_by_the_settings(setting):
    train("for epoch in range(1, 11): big('out/model.pt', epoch)", env=setting)
    assert epochs() == [10, 9, 8]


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
