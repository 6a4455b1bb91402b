"""Several processes at one name see what they would see unprotected."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, protected, pyenv, run, start
from support.saves import epoch_in, program, wait_until_paused

PROTECTED = {"LD_PRELOAD": SHIM}
TARGET = Path("out/model.pt")


@pytest.fixture(params=["new", "replacing"])
def earlier(request):
    """Whether out/model.pt is there already."""
    os.mkdir("out")
    if request.param == "replacing":
        protected(*program("save('out/model.pt', 1)"))
    return request.param == "replacing"


@contextlib.contextmanager
def paused(code, *args, **options):
    """Runs a protected program up to its pause(), and at the end of the block to its end."""
    with start(*program(code, *args, **options), env=PROTECTED) as process:
        wait_until_paused(process)
        yield process
        assert process.communicate("\n")[1] == "" and process.returncode == 0


def race(codes, env=PROTECTED, **options):
    """Lets all programs go at once, and returns the first line of each while all still live."""
    with contextlib.ExitStack() as stack:
        racers = [
            stack.enter_context(start(*program("pause()\n" + code, **options), env=env))
            for code in codes
        ]
        for racer in racers:
            wait_until_paused(racer)
        for racer in racers:
            print(file=racer.stdin, flush=True)
        said = [racer.stdout.readline().strip() for racer in racers]
        for racer in racers:
            errors = racer.communicate("\n")[1]
            assert racer.returncode == 0, errors
        return said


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


LOCKS = {
    "flock": "fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)",
    "fcntl": "fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)",
    "lockf": "os.lockf(file.fileno(), os.F_TLOCK, 0)",
}


def locker(lock, mode, then="print('won', flush=True), sys.stdin.readline()"):
    return f"""
import fcntl
file = open("out/model.pt", "{mode}", 0)
try:
    {LOCKS[lock]}
except BlockingIOError:
    sys.exit(print("lost"))
{then}
file.write(state(7)), file.close()
"""


@pytest.mark.parametrize("mode", ["wb", "r+b", "ab"])
@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_on_a_file_that_is_being_saved_excludes(earlier, lock, mode):
    with paused(locker(lock, "wb", "pause()")):
        assert protected(*program(locker(lock, mode))).stdout == "lost\n"
    assert epoch_in(TARGET) == 7
    assert protected(*program(locker(lock, "r+b"))).stdout == "won\n"


@pytest.mark.parametrize("lock", ["flock", "fcntl"])
def test_one_of_many_racers_gets_the_lock(earlier, lock):
    assert sorted(race([locker(lock, "wb")] * 8)) == ["lost"] * 7 + ["won"]
    assert epoch_in(TARGET) == 7


def test_a_process_s_lock_outlasts_the_first_change_in_place(three_epochs):
    with paused(locker("fcntl", "r+b", "file.write(state(7)[:9]), file.seek(0), pause()")):
        assert run(*program(locker("fcntl", "r+b"))).stdout == "lost\n"


OPEN_HDF5 = """
import h5py
try:
    h5py.File("out/model.h5", sys.argv[1]).close()
except OSError as error:
    sys.exit(print("refused"))
"""


def with_h5py(code, *args):
    """As program(), but with the packages that -S would hide."""
    return [word for word in program(code, *args, interpreter=pyenv("tensorflow")) if word != "-S"]


@pytest.mark.parametrize("replacing", [False, True])
def test_hdf5_s_lock_keeps_other_writers_and_readers_out(replacing):
    os.mkdir("out")
    code = "import h5py\nwith h5py.File('out/model.h5', 'w') as file: file['a'] = [1]; pause()"
    if replacing:
        protected(*with_h5py(code))
    with start(*with_h5py(code.replace("[1]", "[2]")), env=PROTECTED) as writer:
        wait_until_paused(writer)
        for launch, mode in (protected, "w"), (protected, "a"), (protected, "r"), (run, "r"):
            done = launch(*with_h5py(OPEN_HDF5, mode))
            assert (done.stdout, done.stderr) == ("refused\n", ""), mode
        assert writer.communicate("\n")[1] == ""
    read = "import h5py; print(h5py.File('out/model.h5')['a'][0])"
    assert run(*with_h5py(read)).stdout == "2\n"
    assert [version["state"] for version in log("out")] == ["complete"] * (1 + replacing)


@pytest.mark.parametrize("removal", ["os.rmdir('out')", "os.mkdir('new'); os.rename('new', 'out')"])
def test_a_folder_with_another_s_save_under_way_is_not_empty(removal):
    os.mkdir("out")
    with paused("file = half_save('out/model.pt', 2); pause(); file.write(state(2)[10_000:])"):
        assert "Directory not empty" in protected(*program(removal), status=1).stderr
    assert epoch_in(TARGET) == 2


def test_what_a_dead_writer_left_does_not_keep_a_folder():
    os.mkdir("out")
    protected(*program("file = half_save('out/model.pt', 2); die()"), status=-signal.SIGKILL)
    protected(*program("os.rmdir('out')"))
    assert not Path("out").exists()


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
