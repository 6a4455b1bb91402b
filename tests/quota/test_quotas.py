"""Each of scenes.py's stories, under each kind of quota. One guest plays all of a filesystem's."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from quota import scenes
from support import BUILD, CKPTSAFE, SHIM, need_tool, start

HERE = Path(__file__).parent


def play_in_guest(scratch, filesystem):
    """Returns each scene's failure, or None, by its name."""
    for folder in "bin", "lib":
        (scratch / folder).mkdir()
    for program in CKPTSAFE, SHIM:
        shutil.copy(program, scratch / "bin")
    for file in "guest_init", "scenes.py":
        shutil.copy(HERE / file, scratch)
    (scratch / "lib/modules").symlink_to("/usr/lib/uml/modules")
    (scratch / "asked").write_text(json.dumps([filesystem, os.environ.get("QUOTA_SCENES", "")]))
    kernel = need_tool("linux.uml"), "mem=1G", "rootfstype=hostfs", "ro", "con=null"
    options = f"init={scratch}/guest_init", f"uml_dir={scratch}", "umid=g", "con0=null,fd:1"
    with start(*kernel, *options, env={"LD_PRELOAD": BUILD / "wide_registers.so"}) as guest:
        try:
            console = guest.communicate(timeout=900)
        finally:
            if guest.poll() is None:
                os.killpg(guest.pid, signal.SIGKILL)
    output = scratch / "output"
    print(output.read_text() if output.exists() else console)
    return json.loads((scratch / "results").read_text())


@pytest.mark.parametrize("filesystem", scenes.FILESYSTEMS)
def test_history_never_costs_a_run_under_a_quota(tmp_path_factory, filesystem):
    results = play_in_guest(tmp_path_factory.mktemp("guest"), filesystem)
    assert results
    assert {name: failure for name, failure in results.items() if failure} == {}
