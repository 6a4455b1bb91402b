"""Several protected programs at one checkpoint, out/model.pt."""

import contextlib
from pathlib import Path

from support import SHIM, start
from support.saves import program, wait_until_paused

PROTECTED = {"LD_PRELOAD": SHIM}
TARGET = Path("out/model.pt")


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
