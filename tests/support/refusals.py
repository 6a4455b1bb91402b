"""Bad input gets one message, a hint and the right exit status, and changes nothing."""

from . import CKPTSAFE, messages, run, snapshot

FAILED, WRONG_CALL = 1, 2


def refused(*args, status=FAILED, prefix=()):
    """Runs a command that must be refused, and returns what it said."""
    before = snapshot(".")
    done = run(*prefix, CKPTSAFE, *args, status=status)
    assert done.stdout == ""
    assert len([line for line in messages(done) if "hint: " not in line]) == 1, done.stderr
    assert "hint: " in done.stderr
    assert snapshot(".") == before
    return done.stderr
