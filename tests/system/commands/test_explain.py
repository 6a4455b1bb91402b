"""`explain`, the REF `previous`, and rollback of single paths."""

import re
import signal
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, messages, protected, report, snapshot, start
from support.saves import epoch_in, program, wait_until_paused

PAIRS = """
    for epoch in range(1, 5):
        save("out/net.pt", epoch), save("out/optimizer.pt", epoch)
"""


@pytest.fixture
def pairs():
    """A model and its optimizer, saved at epochs 1 to 4."""
    protected(*program(PAIRS))


@pytest.fixture
def cut_short():
    """As `pairs`, and then killed between the two files of epoch 5."""
    protected(*program(PAIRS + "    save('out/net.pt', 5), die()"), status=-signal.SIGKILL)


def explain(*args):
    return ckptsafe("-C", "out", "explain", *args).stdout


def roles(explanation):
    return [[role["role"] for role in each["roles"]] for each in explanation["experiments"]]


def pair_epochs():
    return epoch_in("out/net.pt"), epoch_in("out/optimizer.pt")


def test_explain_shows_the_group_and_why_each_member_is_required(pairs):
    text = explain()
    assert "experiment 1: 4 versions" in text
    assert re.search(r"^ +optimizer\.pt +.*required: it is training state", text, re.MULTILINE)
    assert text.endswith("recovery would do nothing\n")


def test_explain_as_json_gives_each_reason_a_code(pairs):
    explanation = report("out", "explain")
    [experiment] = explanation["experiments"]
    [group] = experiment["groups"]
    needs = {member["role"]: member["need"]["code"] for member in group["members"]}
    assert needs == {"net.pt": "habit", "optimizer.pt": "state"}
    assert (experiment["versions"], experiment["latest"]) == (4, 4)
    assert explanation["recovery"]["groups"] == []


def test_explain_foretells_recovery_and_changes_nothing(cut_short):
    left = snapshot("out")
    assert re.search(r"recovery would undo .*lacks 'optimizer.pt'.*\n.* net\.pt\n", explain())
    [group] = report("out", "explain")["recovery"]["groups"]
    assert (group["verdict"], group["reason"]["code"]) == ("broken", "lacks-state")
    assert snapshot("out") == left

    ckptsafe("-C", "out", "recover")

    changed = [path for path, content in snapshot("out").items() if content != left[path]]
    assert [change["path"] for change in group["changes"]] == changed == ["net.pt"]
    assert explain().endswith("recovery would do nothing\n")


def test_explain_says_why_a_doubtful_checkpoint_would_stay():
    protected(*program(PAIRS + "    save('out/net.pt', 5)"))
    assert re.search(r"would leave alone .*lacks 'optimizer.pt'.*did not fail", explain())


def test_explain_names_what_is_not_protected(pairs):
    Path("out/notes.log").write_text("loss went down")
    assert re.search(r"not protected\n +notes\.log +\w", explain())
    explanation = report("out", "explain", "notes.log")
    assert [file["path"] for file in explanation["unprotected"]] == ["notes.log"]
    assert explanation["experiments"] == []


@pytest.mark.parametrize("call", ["-C out explain other.pt", "explain out/other.pt"])
def test_explain_with_a_path_keeps_to_that_file_s_experiment(pairs, call):
    protected(*program("for epoch in 1, 2, 3: save('out/other.pt', epoch)"))
    assert roles(report("out", "explain")) == [["net.pt", "optimizer.pt"], ["other.pt"]]
    text = ckptsafe(*call.split()).stdout
    assert "other.pt" in text and "net.pt" not in text


@pytest.mark.parametrize("path", ["absent.pt", "../elsewhere/net.pt"])
def test_explain_refuses_a_path_that_it_does_not_know(pairs, path):
    refused = ckptsafe("-C", "out", "explain", path, status=1)
    assert f"'{path}' is neither in" in refused.stderr
    assert refused.stdout == ""


def test_explain_prints_control_characters_in_names_as_text():
    stem = "a\x1b[31m\r\nb%s"
    code = """
        for epoch in range(1, 5):
            save(f"out/{sys.argv[1]}.pt", epoch)
            if epoch == 4:
                die()
            save(f"out/{sys.argv[1]}_optimizer.pt", epoch)
    """
    protected(*program(code, stem), status=-signal.SIGKILL)
    Path(f"out/{stem}.log").touch()

    text = ckptsafe("-C", "out", "explain", text=False).stdout.decode()
    refusal = ckptsafe("-C", "out", "explain", stem, status=1, text=False).stderr.decode()

    assert "recovery would undo" in text and "b%s.log" in text and "b%s" in refusal
    assert not re.search("[\x1b\r]|\nb%s", text + refusal)
    assert [file["path"] for file in report("out", "explain")["unprotected"]] == [f"{stem}.log"]


def test_previous_keeps_walking_back_until_there_is_no_earlier_save(three_epochs):
    for epoch in 2, 1:
        ckptsafe("-C", "out", "rollback", "previous")
        assert epoch_in("out/model.pt") == epoch
    refused = ckptsafe("-C", "out", "rollback", "previous", status=1)
    assert re.search(r"before|earlier", refused.stderr)
    assert epoch_in("out/model.pt") == 1


def test_previous_passes_over_the_saves_that_a_rollback_gave_up(three_epochs):
    ckptsafe("-C", "out", "rollback", "epoch=1")
    protected(*program("save('out/model.pt', load('out/model.pt') + 10)"))
    assert report("out", "show", "previous")["epoch"] == 1


def test_a_tag_named_previous_wins(three_epochs):
    ckptsafe("-C", "out", "tag", "previous", "v1")
    assert report("out", "show", "previous")["epoch"] == 1


@pytest.mark.parametrize("path", ["net.pt", "out/net.pt"])
def test_rollback_of_one_member_moves_only_that_and_warns_of_the_split(pairs, path):
    [warning] = messages(ckptsafe("-C", "out", "rollback", "epoch=2", "--", path))
    assert "splits a checkpoint: 'optimizer.pt'" in warning
    assert pair_epochs() == (2, 4)
    ckptsafe("-C", "out", "recover")
    assert pair_epochs() == (2, 4)


def test_rollback_of_a_whole_group_by_its_paths_leaves_the_rest_and_does_not_warn():
    protected(*program(PAIRS + "        save(f'out/snapshot_{epoch}.pt', epoch)"))
    done = ckptsafe("-C", "out", "rollback", "epoch=2", "--", "net.pt", "optimizer.pt")
    assert messages(done) == []
    assert pair_epochs() == (2, 2)
    assert epoch_in("out/snapshot_4.pt") == 4


def test_rollback_with_an_unknown_path_among_its_paths_changes_nothing(pairs):
    ckptsafe("-C", "out", "pack")  # or the keeper may fill in the log between the two readings
    before = snapshot("out"), log("out")
    refused = ckptsafe("-C", "out", "rollback", "v2", "--", "net.pt", "absent.pt", status=1)
    assert "neither v2 nor the live files have 'absent.pt'" in refused.stderr
    assert (snapshot("out"), log("out")) == before


@pytest.mark.parametrize("names", [["net.pt"], ["net.pt", "optimizer.pt"]], ids=["one", "pair"])
def test_log_sees_the_save_that_a_running_program_has_just_made(names):
    code = """
        for epoch in range(1, 6):
            for name in sys.argv[1:]:
                save("out/" + name, epoch)
            if epoch >= 3:
                pause()
    """
    with start(*program(code, *names), env={"LD_PRELOAD": SHIM}) as writer:
        for epoch in 3, 4, 5:
            wait_until_paused(writer)
            assert [version["epoch"] for version in log("out")] == list(range(epoch, 0, -1))
            print(file=writer.stdin, flush=True)
        assert writer.wait(timeout=60) == 0
