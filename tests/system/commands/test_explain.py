"""`ckptsafe explain`."""

import re
import signal
from pathlib import Path

import pytest
from support import ckptsafe, protected, report, snapshot
from support.pair_saves import PAIRS
from support.saves import program


@pytest.fixture
def cut_short():
    """As `pairs`, and then killed between the two files of epoch 5."""
    protected(*program(PAIRS + "    save('out/net.pt', 5), die()"), status=-signal.SIGKILL)


def explain(*args):
    return ckptsafe("-C", "out", "explain", *args).stdout


def roles(explanation):
    return [[role["role"] for role in each["roles"]] for each in explanation["experiments"]]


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
