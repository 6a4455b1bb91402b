"""Several processes at one name see what they would see unprotected."""

import contextlib
import os

import pytest
from support import ckptsafe, log, protected, run, start
from support.racers import PROTECTED, TARGET, paused, race
from support.saves import epoch_in, program, wait_until_paused

CLAIM = """
try:
    file = open("out/model.pt", "xb")
except FileExistsError:
    sys.exit(print("lost"))
print("won", flush=True), sys.stdin.readline(), file.write(state(7)), file.close()
"""


def test_one_of_many_racers_creates_a_file_exclusively():
    os.mkdir("out")
    assert sorted(race([CLAIM] * 12)) == ["lost"] * 11 + ["won"]
    assert [version["epoch"] for version in log("out")] == [7]


def test_one_of_many_tools_creates_a_file_exclusively():
    os.mkdir("out")
    code = """
tool = ["dd", "of=out/model.pt", "conv=excl", "status=none"]
print(subprocess.run(tool, input=state(7), capture_output=True).returncode)
"""
    assert sorted(race([code] * 8)) == ["0"] + ["1"] * 7
    assert epoch_in(TARGET) == 7


@pytest.mark.parametrize("mode, launch", [("xb", protected), ("xb", run), ("wb", protected)])
def test_a_file_that_is_being_saved_cannot_be_created_exclusively(mode, launch):
    os.mkdir("out")
    with paused(f"file = open('out/model.pt', '{mode}'); pause(); file.write(state(2))"):
        assert launch(*program(CLAIM)).stdout == "lost\n"
    assert epoch_in(TARGET) == 2


@pytest.mark.parametrize("ending", ["file.close()", "die()"])
def test_an_exclusive_first_save_that_fails_leaves_no_file(ending):
    os.mkdir("out")
    code = f"file = open('out/model.pt', 'xb', 0); file.write(state(1)[:9000]); {ending}"
    protected(*program(code), status=None)
    ckptsafe("-C", "out", "recover")
    assert not TARGET.exists()


def slice_writer(flags, part, before_close=""):
    return f"""
fd = os.open("out/model.pt", {flags}, 0o644)
os.pwrite(fd, state(5)[{part} * 7000 :][:7000], {part} * 7000)
{before_close}
os.close(fd)
"""


CREATE = "os.O_RDWR | os.O_CREAT | os.O_TRUNC"


def assert_whole_for_good():
    ckptsafe("-C", "out", "recover")
    assert TARGET.read_bytes() == run(*program("os.write(1, state(5))"), text=False).stdout
    assert log("out")[0]["epoch"] == 5
    ckptsafe("-C", "out", "verify")


@pytest.mark.parametrize("flags", ["os.O_RDWR", "os.O_WRONLY | os.O_CREAT"])
@pytest.mark.parametrize("creator_ends", ["first", "between", "last", "before the others open"])
def test_processes_write_slices_of_one_file(earlier, flags, creator_ends):
    if creator_ends == "before the others open":
        for part in range(3):
            protected(*program(slice_writer(flags if part else CREATE, part)))
        return assert_whole_for_good()
    with contextlib.ExitStack() as stack:
        ranks = []
        for part in range(3):
            code = slice_writer(flags if part else CREATE, part, "pause()")
            ranks.append(stack.enter_context(start(*program(code), env=PROTECTED)))
            wait_until_paused(ranks[-1])
        ranks.insert(["first", "between", "last"].index(creator_ends), ranks.pop(0))
        for rank in ranks:
            assert rank.communicate("\n")[1] == "" and rank.returncode == 0
            log("out")
    return assert_whole_for_good()


def test_racing_processes_that_all_create_the_file_write_slices_of_it():
    os.mkdir("out")
    race([slice_writer("os.O_WRONLY | os.O_CREAT", part) for part in range(3)])
    assert_whole_for_good()


@pytest.mark.parametrize("child_s", ["fd", "os.open('out/model.pt', os.O_WRONLY)"])
@pytest.mark.parametrize("parent_ends", ["first", "last"])
def test_a_forked_child_writes_its_slice(earlier, child_s, parent_ends):
    code = f"""
        fd, (wait, go) = os.open("out/model.pt", {CREATE}), os.pipe()
        os.pwrite(fd, state(5)[:9000], 0)
        if os.fork() == 0:
            own = {child_s}
            os.read(wait, 1), os.pwrite(own, state(5)[9000:], 9000), os._exit(0)
        steps = [lambda: os.close(fd), lambda: (os.write(go, b"."), os.wait())]
        for step in steps[:: {1 if parent_ends == "first" else -1}]:
            step()
    """
    protected(*program(code))
    assert_whole_for_good()


FIRST_GOES = {
    "Python": "python -c 'half_save(\"out/model.pt\", 5).close()'",
    "dd": "dd if=source of=out/model.pt bs=10000 count=1",
    "curl": "curl -sr 0-9999 -o out/model.pt file://$PWD/source",
}
SECOND_GOES = {
    "append": 'python -c \'open("out/model.pt", "ab").write(state(5)[10_000:])\'',
    "seek to the end": """python -c '
file = open("out/model.pt", "r+b"); file.seek(0, 2); file.write(state(5)[10_000:])'""",
    "ask for the size": """python -c '
have = os.path.getsize("out/model.pt") if os.path.exists("out/model.pt") else 0
open("out/model.pt", "ab").write(state(5)[have:])'""",
    "dd": "dd if=source of=out/model.pt bs=10000 skip=1 seek=1 conv=notrunc",
    "curl": "curl -sC - -o out/model.pt file://$PWD/source",
    "redirection": "tail -c +10001 source >>out/model.pt",
    "stat": "tail -c +$(($(stat -c %s out/model.pt || echo 0) + 1)) source >>out/model.pt",
}


def in_a_shell(script, shell="sh"):
    python, _, _, prelude = program("")
    function = 'python() { "$PYTHON" -Sc "$PRELUDE$2"; }'
    protected(shell, "-ec", f"{function}\n{script}", env={"PYTHON": python, "PRELUDE": prelude})


@pytest.mark.parametrize("second", SECOND_GOES)
@pytest.mark.parametrize("first", FIRST_GOES)
def test_a_file_that_is_written_in_two_goes_ends_up_whole(earlier, first, second):
    run(*program("save('source', 5)"))
    in_a_shell(FIRST_GOES[first])
    in_a_shell(SECOND_GOES[second])
    assert_whole_for_good()


@pytest.mark.parametrize("second", ["dd", "curl", "redirection", "stat"])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_so_it_does_after_a_redirection(earlier, shell, second):
    run(*program("save('source', 5)"))
    in_a_shell("head -c 10000 source >out/model.pt; :", shell)
    log("out")
    in_a_shell(SECOND_GOES[second] + "; :", shell)
    assert_whole_for_good()


@pytest.mark.parametrize("second", ["append", "seek to the end", "ask for the size"])
def test_so_it_does_in_one_process(earlier, second):
    in_a_shell(SECOND_GOES[second].replace("'", '\'half_save("out/model.pt", 5).close()\n', 1))
    assert_whole_for_good()


def test_so_it_does_after_an_exclusive_first_go():
    os.mkdir("out")
    protected(*program("open('out/model.pt', 'xb').write(state(5)[:10_000])"))
    in_a_shell(SECOND_GOES["append"])
    assert_whole_for_good()


def test_after_a_failed_save_the_next_run_sees_and_updates_the_good_file(three_epochs):
    protected(*program("half_save('out/model.pt', 4).close(); sys.exit(1)"), status=1)
    code = """
        assert os.path.getsize("out/model.pt") == len(state(3))
        with open("out/model.pt", "r+b") as file:
            file.write(state(5))
    """
    protected(*program(code))
    assert_whole_for_good()
