"""Writers, readers and the drainer at the same time. Also run with the TSan build's drainer."""

import contextlib

import pytest
from crash.rig import THOROUGH
from crash.rig.faults import HANG, SAVER
from crash.rig.layouts import SPOOLED_LAYOUTS, content_hash, number_of, source
from support import BUILD, SHIM, ckptsafe, log, protected, run, start
from support.spools import Spool

ROUNDS = 40 if THOROUGH else 8
WAYS = {
    "model.pt": "one-file",
    "optimizer.pt": "own-temp",
    "model.0.safetensors": "unseen-rename",
    "model.1.safetensors": "unseen-rename",
}


def steps_for(folder, name, numbers):
    put = SPOOLED_LAYOUTS[WAYS[name]].put
    return [step for number in numbers for step in put(source(name, number), folder / name)]


@pytest.mark.parametrize("drainer", ["plain", "tsan"])
def test_a_reader_never_finds_a_name_missing_torn_or_older(memory, tmp_path, drainer):
    folder, spool = memory / "out", Spool(memory / "spool", held=drainer == "tsan")
    folder.mkdir()
    env = spool.env | {"LD_PRELOAD": SHIM, "CKPTSAFE_KEEP": 9999}
    for name in WAYS:
        protected(SAVER, *steps_for(folder, name, [1]), env=env)
    with contextlib.ExitStack() as stack:

        def begin(*steps):
            return stack.enter_context(start(SAVER, *steps, env=env))

        readers = [begin("follow", folder / name) for name in WAYS]
        writers = [begin(*steps_for(folder, name, range(2, ROUNDS + 1))) for name in WAYS]
        while drainer == "tsan" and any(writer.poll() is None for writer in writers):
            program = "setarch", "-R", BUILD / "tsan/ckptsafe"  # see test_concurrency.py
            options = {"TSAN_OPTIONS": f"log_path={tmp_path}/race"}
            run(*program, "keeper", "--spool", spool.dir, env=spool.env | options)
        assert [(writer.wait(HANG), writer.stderr.read()) for writer in writers] == [(0, "")] * 4
        spool.command("-C", folder, "drain")
        assert [(*reader.communicate(""), reader.wait()) for reader in readers] == [("", "", 0)] * 4
    assert [path.read_text() for path in tmp_path.glob("race.*")] == []
    assert [number_of(folder / name) for name in WAYS] == [ROUNDS] * 4
    ckptsafe("-C", folder, "verify")
    stored = {
        (file["path"], file["xxh128"]) for version in log(folder) for file in version["files"]
    }
    assert {(name, content_hash(name, n + 1)) for name in WAYS for n in range(ROUNDS)} <= stored
    assert spool.names_in("stale") == []
