"""The AArch64 build at work."""

import pickle
import re
import signal
from pathlib import Path

from support import ROOT, messages, snapshot, start, strays, wait_for

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}


def test_the_unit_tests_pass(aarch64):
    sources = (ROOT / "tests/unit").rglob("*.c")
    count = sum(len(re.findall(r"(?m)^Test\(", path.read_text())) for path in sources)
    done = aarch64.run("unit-tests", "--jobs=1", timeout=None)
    assert f"Tested: {count} | Passing: {count} |" in done.stderr


def test_the_shim_s_entry_points_work(aarch64):
    Path("source").write_bytes(pickle.dumps({"epoch": 7, "weights": bytes(20_000)}))
    Path("out").mkdir()
    with open("source") as source:
        assert aarch64.protected("entry_points", "out/model.pt", stdin=source).stderr == ""
    assert Path("out/model.pt").read_bytes() == Path("source").read_bytes()
    assert aarch64.report("log")[0]["epoch"] == 7


def test_the_keeper_packs_the_saves_and_a_rollback_brings_one_back(aarch64, epochs):
    assert aarch64.save(epochs[1] + epochs[2] + epochs[3]).stderr == ""
    wait_for(lambda: not strays(), "the keeper to end", timeout=900)
    assert list(Path("out/.ckptsafe/packs").iterdir())
    assert snapshot("out") == snapshot("3")
    assert [version["epoch"] for version in aarch64.report("log")] == [3, 2, 1]
    aarch64.ckptsafe("rollback", "epoch=1")
    assert snapshot("out") == snapshot("1")


def test_a_living_writer_is_not_taken_for_dead(aarch64, epochs):
    pause = ["say", "saved", "wait", "-"]
    with aarch64.save(epochs[1], then=pause, env=NO_KEEPER, launch=start) as writer:
        assert writer.stdout.readline() == "saved\n"
        assert [each["pid"] for each in aarch64.report("status")["writers"]] == [writer.pid]


def test_a_cut_save_replaces_nothing(aarch64, epochs):
    Path("cut").write_bytes(Path("2/model.npz").read_bytes()[:-100])
    aarch64.save(epochs[1], env=NO_KEEPER)
    done = aarch64.save([("cut", "out/model.npz")], env=NO_KEEPER, status=None)
    assert len(messages(done)) == 1 and snapshot("out") == snapshot("1")


def test_a_resume_after_a_kill_in_mid_set_reads_the_last_whole_set(aarch64, epochs):
    model, optimizer = epochs[4]
    saves = [*epochs[1], *epochs[2], *epochs[3], model]
    kill = ["die", "-", "write", *optimizer]
    aarch64.save(saves, then=kill, env=NO_KEEPER, status=-signal.SIGKILL)
    assert snapshot("out")["model.npz"] == snapshot("4")["model.npz"]
    aarch64.save([("out/model.npz", "loaded.log")], env=NO_KEEPER)
    assert Path("loaded.log").read_bytes() == Path("3/model.npz").read_bytes()
    assert snapshot("out") == snapshot("3")
