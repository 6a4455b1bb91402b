"""scenes.py's stories, under each kind of quota. One guest plays all of a filesystem's."""

from pathlib import Path

import pytest
from guest.boot import play_in_guest


@pytest.mark.parametrize("filesystem", ["ext4", "xfs", "nfs"])
def test_history_never_costs_a_run_under_a_quota(tmp_path_factory, filesystem):
    play_in_guest(tmp_path_factory.mktemp("guest"), Path(__file__).parent, filesystem=filesystem)
