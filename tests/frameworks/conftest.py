import collections
import tempfile

import pytest
from frameworks.catalogue import Launchers, table_rows
from support import BUILD
from support.spools import Spool


def pytest_addoption(parser):
    parser.addoption(
        "--table",
        action="store_true",
        help="also kill each unprotected workload at every point, and print the table",
    )


@pytest.fixture(scope="session")
def launchers(tmp_path_factory):
    with Launchers(Spool(tmp_path_factory.mktemp("spool"))) as started:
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
    for row in table_rows():
        if row.name in cells:
            kills = [cells[row.name].get(column, "?") for column in ("Protected", "Unprotected")]
            line = " | ".join([row.name, "replayed" if row.replayed else "for real", *kills])
            terminalreporter.write_line(f"| {line} |")
