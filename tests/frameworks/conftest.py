import collections
import tempfile

import pytest
from frameworks.catalogue import ROWS, SLOW_ROWS, Launchers
from support import BUILD


def pytest_addoption(parser):
    parser.addoption(
        "--table",
        action="store_true",
        help="also kill each unprotected workload at every point, and print the table",
    )


@pytest.fixture(scope="session")
def launchers():
    with Launchers() as started:
        yield started


@pytest.fixture
def outside_temp(monkeypatch):
    """Works outside the system's temp folder, where a removed directory's store is not kept."""
    with tempfile.TemporaryDirectory(dir=BUILD, ignore_cleanup_errors=True) as folder:
        monkeypatch.chdir(folder)
        monkeypatch.setenv("TMPDIR", "/var/tmp")
        yield


def pytest_terminal_summary(terminalreporter, config):
    if not config.option.table:
        return
    cells = collections.defaultdict(dict)
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            facts = dict(report.user_properties)
            cells[facts["row"]] |= facts
    terminalreporter.write_line("| Program | Run | Protected | Unprotected |\n|---|---|---|---|")
    for row in ROWS + SLOW_ROWS:
        if row.name in cells:
            kills = [cells[row.name].get(column, "?") for column in ("Protected", "Unprotected")]
            terminalreporter.write_line(f"| {' | '.join([row.name, 'for real', *kills])} |")
