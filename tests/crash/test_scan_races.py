"""A save that lands while a command looks through the directory for unknown files."""

import shutil

from crash.rig import THOROUGH
from crash.rig.faults import SAVER, Fault, Meanwhile
from crash.rig.layouts import LAYOUTS, content_hash, source
from crash.rig.life import Life
from support import SHIM, start


def play(folder, fault_for):
    """Returns the command's calls, and the hashes that model.pt has had in history."""
    shutil.rmtree(folder, ignore_errors=True)
    life, path = Life(folder, LAYOUTS["one-file"], saves=0), folder / "model.pt"
    shutil.copy(source(path.name, 1), path)
    steps = "write", source("other.pt", 1), folder / "other.pt", "say", 1, "wait", "-"
    steps += "write", source(path.name, 2), path, "say", 2, "wait", "-"
    with start(SAVER, *steps, env=life.env | {"LD_PRELOAD": SHIM}) as job:

        def save():
            print(file=job.stdin, flush=True)
            assert job.stdout.readline() == "2\n"

        assert job.stdout.readline() == "1\n"
        done = life.command("log", fault=fault_for(save))
        job.communicate()
    files = [file for version in reversed(life.log()) for file in version["files"]]
    return done.calls, [file["xxh128"] for file in files if file["path"] == path.name]


def test_it_is_never_recorded_ahead_of_the_file_that_it_has_replaced(memory):
    calls, _ = play(memory / "out", lambda _: Fault(among="all"))
    looks = [call for call in calls if call.count and call.path.endswith("/model.pt")]
    assert looks
    for call in looks if THOROUGH else looks[:8]:
        _, hashes = play(
            memory / "out", lambda save, at=call.count: Meanwhile(at=at, among="all", event=save)
        )
        order = [[content_hash("model.pt", n) for n in (1, 2)].index(each) for each in hashes]
        assert order == sorted(order) and set(order) == {0, 1}, call
