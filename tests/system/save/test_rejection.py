"""A save that fails or is killed replaces nothing."""

import os
import signal
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, messages, protected, python, run, snapshot, start
from support.saves import epoch_in, program, wait_until_paused

both_formats = pytest.mark.parametrize("form", ["zip", "legacy"])

TORCH = """
import os, signal, sys, threading, torch

def save(state, target="out/model.pt"):
    torch.save(state, target, _use_new_zipfile_serialization=sys.argv[1] == "zip")

def state(epoch, size=5000):
    return {"epoch": epoch, **{name: torch.full((size,), float(epoch)) for name in "abc"}}

def interrupt_between_tensors():
    keys = set()
    def on_line(frame, event, arg):
        keys.add(frame.f_locals.get("key"))
        if len(keys - {None}) == 2:
            sys.settrace(None)
            os.kill(os.getpid(), signal.SIGINT)
        return on_line
    savers = ("_save", "_legacy_save")
    sys.settrace(lambda frame, event, arg: on_line if frame.f_code.co_name in savers else None)
"""


@pytest.fixture
def good(torch_run, form):
    """Saves a good out/model.pt, and returns the directory's snapshot."""
    os.mkdir("out")
    assert torch_run(TORCH + "save(state(1))", form).stderr == ""
    return snapshot("out")


def assert_rejected(done, before):
    assert snapshot("out") == before
    assert any("model.pt" in line for line in messages(done)), done.stderr
    assert [version["epoch"] for version in log("out") if version["state"] == "complete"] == [1]


@both_formats
@pytest.mark.parametrize("target", ["'out/model.pt'", "open('out/model.pt', 'wb')"])
def test_an_unpicklable_state_keeps_the_good_file(torch_run, form, good, target):
    code = f"try: save((threading.Lock(), 3), {target})\nexcept TypeError as error: print(error)"
    done = torch_run(TORCH + code, form)
    assert done.stdout == "cannot pickle '_thread.lock' object\n"
    assert_rejected(done, good)


@both_formats
def test_the_same_failure_destroys_an_unprotected_file(form, good):
    done = run(*python(TORCH + "save((threading.Lock(), 3))", form), status=1)
    assert "TypeError" in done.stderr
    assert snapshot("out") != good


@both_formats
def test_a_bare_preload_keeps_the_program_s_own_exception(form, good):
    done = protected(*python(TORCH + "save((threading.Lock(), 3))", form), status=1)
    assert done.stderr.count("Traceback") == 1
    assert "TypeError: cannot pickle '_thread.lock' object" in done.stderr
    assert_rejected(done, good)


@both_formats
def test_ctrl_c_between_two_tensors_keeps_the_good_file(torch_run, form, good):
    done = torch_run(TORCH + "interrupt_between_tensors(); save(state(2))", form, status=1)
    assert "KeyboardInterrupt" in done.stderr
    assert_rejected(done, good)


@both_formats
@pytest.mark.parametrize("then, survivor", [("sys.exit(0)", 7), ("pass", 2)])
def test_a_ctrl_c_handler_may_save_to_the_half_written_path(torch_run, form, good, then, survivor):
    code = f"""
def handler(*_):
    save(state(7))
    {then}
signal.signal(signal.SIGINT, handler)
interrupt_between_tensors()
save(state(2))
"""
    done = torch_run(TORCH + code, form)
    loaded = torch_run(
        TORCH + "print(*torch.load('out/model.pt', weights_only=False)['c'].unique().tolist())"
    )
    assert float(loaded.stdout) == survivor
    assert bool(messages(done)) == (survivor == 7)
    assert {1, 7, survivor} <= {version["epoch"] for version in log("out")}


@both_formats
@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_a_full_disk_keeps_the_good_file(torch_run, filesystem, monkeypatch, form, kind):
    monkeypatch.chdir(filesystem(kind, 16))
    os.mkdir("out")
    torch_run(TORCH + "save(state(1))", form)
    before = snapshot("out")

    done = torch_run(TORCH + "save(state(2, size=2_000_000))", form, status=1)
    assert "RuntimeError" in done.stderr or "OSError" in done.stderr
    assert_rejected(done, before)

    torch_run(TORCH + "save(state(3, size=500_000))", form)
    assert log("out")[0]["epoch"] == 3


def test_a_full_disk_that_numpy_does_not_notice_is_reported(filesystem, monkeypatch):
    monkeypatch.chdir(filesystem("tmpfs", 4))
    # Unprotected, so that there is no history that could make room.
    run(*python("import numpy; numpy.save('model.npy', numpy.arange(10))"))
    before = snapshot(".")
    code = """
        import numpy, os
        with open("model.npy", "wb") as file:
            room = os.statvfs(".")
            numpy.save(file, numpy.ones(room.f_bavail * room.f_frsize + 100, "u1"))
    """
    done = protected(*python(code), status=None)
    assert snapshot(".") == before
    assert any("model.npy" in line for line in messages(done))


@both_formats
@pytest.mark.parametrize("name", ["model.pt", "new.pt"])
def test_sigkill_inside_torch_save_changes_no_name(torch_run, form, good, name):
    code = f"""
signal.signal(signal.SIGINT, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
interrupt_between_tensors()
save(state(2), "out/{name}")
"""
    torch_run(TORCH + code, form, status=-signal.SIGKILL)
    assert snapshot("out") == good
    ckptsafe("-C", "out", "recover")
    assert snapshot("out") == good
    assert sorted(os.listdir("out")) == [".ckptsafe", "model.pt"]


def test_others_see_the_old_file_during_a_save_and_after_a_kill(three_epochs):
    code = "files = half_save('out/model.pt', 4), half_save('out/new.pt', 4); pause()"
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        assert epoch_in("out/model.pt") == 3
        assert not Path("out/new.pt").exists()
        writer.kill()
    assert epoch_in("out/model.pt") == 3
    assert not Path("out/new.pt").exists()


def test_a_failed_first_save_leaves_no_file():
    done = protected(*program("half_save('model.pt', 1).close()"))
    assert snapshot(".") == {}
    assert any("model.pt" in line for line in messages(done))


def test_an_empty_file_fails_only_over_a_known_format(three_epochs):
    protected(*program("for name in 'model', 'marker': open(f'out/{name}.pt', 'wb').close()"))
    assert epoch_in("out/model.pt") == 3
    assert Path("out/marker.pt").read_bytes() == b""
