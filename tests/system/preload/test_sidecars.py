"""Small texts beside a checkpoint: they go back with it, before a resume can read them."""

import json
import os
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, protected, run
from support.saves import epoch_in, program

KILLED_BETWEEN_FILES = """
    name, renamed = sys.argv[1], sys.argv[2] == "renamed"
    for epoch in range(1, 5):
        save(f"out/net-{epoch}.pt", epoch)
        with open("out/draft.tmp" if renamed else f"out/{name}", "w") as file:
            file.write(f"net-{epoch}.pt")
        if renamed:
            os.rename("out/draft.tmp", f"out/{name}")
        if epoch == 4:
            die()
        save(f"out/optimizer-{epoch}.pt", epoch)
"""


@pytest.mark.parametrize("how", ["rewritten", "renamed"])
@pytest.mark.parametrize("name", ["where.json", "where.txt", "where.yaml", "newest_save"])
def test_a_resume_that_starts_with_a_small_text_finds_it_recovered(name, how):
    protected(*program(KILLED_BETWEEN_FILES, name, how), status=-9)
    assert Path("out", name).read_text() == "net-4.pt"
    assert protected("cat", f"out/{name}").stdout == "net-3.pt"
    assert not os.path.exists("out/net-4.pt")
    assert epoch_in("out/net-3.pt") == 3


def test_a_resume_that_starts_with_a_text_in_a_step_folder_does_not_find_a_broken_one():
    code = """
        for step in range(1, 5):
            save(f"out/step_{step}/net.pt", step)
            with open(f"out/step_{step}/where.json", "w") as file:
                file.write("{}")
            if step == 4:
                die()
            save(f"out/step_{step}/optimizer.pt", step)
    """
    protected(*program(code), status=-9)
    assert protected(*program("print(os.path.exists('out/step_4/where.json'))")).stdout == "False\n"


def test_a_folder_of_texts_is_asked_for_its_store_once_and_not_for_each_text():
    os.mkdir("labels")
    texts = [Path(f"labels/{number}.json") for number in range(200)]
    for text in texts:
        text.write_text("{}")
    run("strace", "-o", "trace", "-ttt", "-E", f"LD_PRELOAD={SHIM}", "cat", *texts)
    calls = Path("trace").read_text().splitlines()
    seconds_touched = int(float(calls[-1].split()[0]) - float(calls[0].split()[0])) + 2
    assert 1 <= sum("labels/.ckptsafe" in call for call in calls) <= seconds_touched


DUMP_FAILS = """
    import json
    for epoch in range(1, 5):
        save({net!r}.format(epoch), epoch)
        with open({notes!r}.format(epoch), "w") as file:
            try:
                json.dump({{"epoch": epoch, "loss": 0.5 if epoch < 4 else b"no number"}}, file)
            except TypeError:
                sys.exit({status})
"""


def test_a_json_file_that_an_exception_cut_short_goes_back_with_its_checkpoint():
    code = DUMP_FAILS.format(net="out/net.pt", notes="out/state.json", status=1)
    protected(*program(code), status=1)
    assert json.loads(protected("cat", "out/state.json").stdout)["epoch"] == 3
    assert epoch_in("out/net.pt") == 3


def test_a_json_file_cut_short_under_a_new_name_leaves_with_its_checkpoint():
    code = DUMP_FAILS.format(net="out/net-{}.pt", notes="out/state-{}.json", status=1)
    protected(*program(code), status=1)
    assert "the save of 'state-4.json' failed" in ckptsafe("-C", "out", "recover").stderr
    assert sorted(path.name for path in Path("out").glob("*-[34].*")) == [
        "net-3.pt",
        "state-3.json",
    ]


def test_a_json_file_that_ends_early_undoes_nothing_after_a_good_ending():
    protected(*program(DUMP_FAILS.format(net="out/net.pt", notes="out/state.json", status=0)))
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/net.pt") == 4


ROTATES_FIRST = """
    first, last = map(int, sys.argv[1:])
    if first > 1:
        load(f"out/net-{first - 1}.pt")
    for epoch in range(first, last + 1):
        if epoch > 1:
            os.remove(f"out/state-{epoch - 1}.json")
            os.remove(f"out/net-{epoch - 1}.pt")
        if epoch == 4:
            unfinished = half_save("out/net-4.pt", 4)
            die()
        save(f"out/net-{epoch}.pt", epoch)
        with open(f"out/state-{epoch}.json", "w") as file:
            file.write("{}")
"""


@pytest.mark.parametrize("resumed", [False, True])
def test_a_numbered_sidecar_that_rotation_deleted_returns_with_its_checkpoint(resumed):
    if resumed:
        protected(*program(ROTATES_FIRST, "1", "3"))
    protected(*program(ROTATES_FIRST, "4" if resumed else "1", "4"), status=-9)
    ckptsafe("-C", "out", "recover")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["net-3.pt", "state-3.json"]


def test_a_sidecar_that_the_next_job_rewrites_before_any_save_stays_whole_in_history():
    write = "open('out/scores.json', 'w').write(str(epoch))"
    quiet = {"CKPTSAFE_KEEPER": "off"}
    protected(*program(f"for epoch in 1, 2: save('out/model.pt', epoch); {write}"), env=quiet)
    protected(*program(f"epoch = 3; {write}"), env=quiet)
    ckptsafe("-C", "out", "restore", "epoch=2", "--to", "old")
    assert Path("old/scores.json").read_text() == "2"
