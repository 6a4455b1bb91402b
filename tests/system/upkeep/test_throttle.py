"""How the keeper spares a training that is busy on the processors, and still keeps up with it."""

import fcntl
import os
import re
import struct
from pathlib import Path

import pytest
from support import CKPTSAFE, SHIM, ckptsafe, need_root, protected, start, wait_for
from support.saves import program, wait_until_paused

RESTS_A_MINUTE = 600


@pytest.fixture
def crowded():
    """A prefix for commands that are to find no processor idle."""
    need_root()
    os.mkdir("out")
    Path("never-idle").write_text("cpu  1 0 0 0 0\n")
    return "unshare", "--mount", "sh", "-c", 'mount --bind never-idle /proc/stat && "$@"', "sh"


def test_a_keeper_rests_on_crowded_processors_and_gives_way_to_a_command(crowded):
    many_seconds_of_rest = "truncate", "-s", "1G", "out/model.pt"
    protected(*many_seconds_of_rest, env={"CKPTSAFE_KEEPER": "off"})
    ckptsafe("-C", "out", "log")
    rests = "strace", "-e", "trace=nanosleep,clock_nanosleep"
    with start(*crowded, *rests, CKPTSAFE, "-C", "out", "keeper", "--upkeep") as keeper:
        assert "nanosleep" in keeper.stderr.readline()
        assert "packed 1 file" in ckptsafe("-C", "out", "pack").stdout
        assert keeper.wait() == os.EX_TEMPFAIL


def test_a_command_that_comes_while_the_keeper_asks_if_it_is_wanted_is_noticed(tmp_path):
    protected(*program("save('out/model.pt', 1)"), env={"CKPTSAFE_KEEPER": "off"})
    ckptsafe("-C", "out", "log")
    leases = tmp_path / "out/.ckptsafe/leases"

    def is_wanted():
        with open(leases / "wanted-packing", "w") as probe:
            try:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def waits(process):
        return re.search(rf"-> FLOCK .* {process.pid} ", Path("/proc/locks").read_text())

    with open(leases / "packing", "w") as lease, open(leases / "wanted-packing", "w") as asking:
        fcntl.flock(lease, fcntl.LOCK_EX)
        fcntl.flock(asking, fcntl.LOCK_EX)
        with start(CKPTSAFE, "-C", "out", "pack") as command:
            wait_for(lambda: waits(command), "the command to wait")
            fcntl.flock(asking, fcntl.LOCK_UN)
            wait_for(is_wanted, "the command to say that it waits")
            fcntl.flock(lease, fcntl.LOCK_UN)
            assert command.wait() == 0


def owing_days_of_rest():
    """A prefix under which a process has worked for hours, and any sleep takes a millisecond."""
    hours, millisecond = struct.pack("ll", 10_000, 0).hex(), struct.pack("ll", 0, 10**6).hex()
    return (
        *("strace", "-f", "-o", "trace", "-e", "trace=execve,clock_gettime,clock_nanosleep"),
        *("-e", f"inject=clock_gettime:poke_exit=@arg2={hours}"),
        *("-e", f"inject=clock_nanosleep:poke_enter=@arg3={millisecond}"),
    )


def rests_of_the_first_upkeep():
    trace = Path("trace").read_text()
    child = re.search(r"^(\d+) +execve.*--upkeep", trace, re.MULTILINE)
    return len(re.findall(rf"^{child[1]} +clock_nanosleep", trace, re.MULTILINE)) if child else 0


@pytest.mark.parametrize("then", ["save('out/model.pt', 2); commit(); pause()", "sys.exit()"])
def test_a_keeper_rests_past_a_minute_only_until_the_next_version_or_the_end(crowded, then):
    code = f"""
        def commit():
            subprocess.run([{str(CKPTSAFE)!r}, "-C", "out", "commit"], stdout=subprocess.DEVNULL)
        save("out/model.pt", 1)
        commit()
        pause()
        {then}
    """
    shim = "env", f"LD_PRELOAD={SHIM}"
    with start(*crowded, *owing_days_of_rest(), *shim, *program(code)) as training:
        wait_until_paused(training)
        wait_for(lambda: rests_of_the_first_upkeep() > 2 * RESTS_A_MINUTE, "two minutes of rest")
        (first,) = Path("out/.ckptsafe/loose").iterdir()
        print(file=training.stdin, flush=True)
        wait_for(lambda: not first.exists(), "the keeper to pack")
