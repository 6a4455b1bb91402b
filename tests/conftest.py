"""Every test runs in its own empty folder, and leaves no daemon or mount behind."""

import contextlib
import ctypes
import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import end_strays, mounts, strays  # noqa: E402
from support.shard_ranks import Ranks  # noqa: E402
from support.user import User  # noqa: E402

PR_SET_CHILD_SUBREAPER = 36


def pytest_configure():
    mounts.enter_private_namespace()
    # A shell ignores Ctrl-C in its background jobs, and our programs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


@pytest.fixture(scope="session", autouse=True)
def _tidy_session(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))  # the index of histories
    yield
    end_strays()
    mounts.unmount_below(tmp_path_factory.getbasetemp())


@pytest.fixture(autouse=True)
def _tidy_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    of_wider_fixtures = strays()
    yield
    end_strays(spare=of_wider_fixtures)
    mounts.unmount_below(tmp_path)


@pytest.fixture
def filesystem(tmp_path):
    """filesystem(kind, megabytes) mounts a new tmpfs, ext4, xfs (300 up) or btrfs (120 up)."""

    def make(kind="tmpfs", megabytes=16, name=None):
        return mounts.make_filesystem(tmp_path / (name or kind), kind, megabytes)

    return make


@pytest.fixture
def user(tmp_path):
    """An ordinary user (support.user.User) who may use FUSE."""
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ckptsafe-user-")))
        if os.geteuid() == 0:
            stack.enter_context(mounts.fuse_for_everyone(tmp_path / "devices"))
        stack.callback(mounts.unmount_below, home)
        stack.callback(end_strays, spare=strays())
        yield User(home)


@pytest.fixture
def ranks():
    """Starts ranks (support.shard_ranks.Ranks), and ends them with the test."""
    with Ranks() as started:
        yield started
