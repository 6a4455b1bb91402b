"""scenes.py's stories, on a kernel's NFS server with two clients. One guest plays each list."""

import shutil
import sys
from pathlib import Path

import pytest
from guest.boot import play_in_guest
from support import ROOT

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", ["3", "4.2"])
def test_two_clients_with_default_mount_options(tmp_path_factory, version):
    play_in_guest(tmp_path_factory.mktemp("guest"), HERE, version=version, python=None)


def test_torch_saves_and_resumes_with_dcp_across_two_clients(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("guest")
    shutil.copy(ROOT / "tests/cluster/ranks.py", scratch)
    play_in_guest(scratch, HERE, memory="2G", version="4.2", python=sys.executable)
