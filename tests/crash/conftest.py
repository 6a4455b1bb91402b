import collections
import contextlib

import pytest

pytest.register_assert_rewrite("crash.rig")

from crash.rig import TALLY  # noqa: E402
from crash.rig.disk import disks as own_disks  # noqa: E402


@pytest.fixture
def disks(tmp_path):
    """disks(*kinds) mounts an ext4, xfs or btrfs for each, whose power can be cut."""
    with contextlib.ExitStack() as stack:
        yield lambda *kinds: stack.enter_context(own_disks(tmp_path, *kinds))


@pytest.fixture
def disk(disks):
    return lambda kind: disks(kind)[0]


@pytest.fixture
def memory(filesystem):
    """A tmpfs, for tests in which an fsync need only be called."""
    return filesystem("tmpfs", 512)


@pytest.fixture(autouse=True)
def tally(record_property):
    TALLY.clear()
    yield
    record_property("tally", dict(TALLY))


def pytest_terminal_summary(terminalreporter):
    total = collections.Counter()
    for teardown in terminalreporter.getreports(""):
        total.update(dict(teardown.user_properties).get("tally", {}))
    for kind, count in sorted((+total).items()):
        terminalreporter.write_line(f"{count:,} {kind}")
