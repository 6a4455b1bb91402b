"""Boots the guest. It runs a suite's scenes.py, which may import its neighbours and inside.py."""

import json
import os
import shutil
import signal
from pathlib import Path

from support import BUILD, CKPTSAFE, SHIM, need_tool, start

HERE = Path(__file__).parent


def play_in_guest(scratch, suite, memory="1G", **asked):
    """Fails with the tracebacks of the scenes that fail. The pattern GUEST_SCENES picks some."""
    for folder in "bin", "lib":
        (scratch / folder).mkdir()
    for program in CKPTSAFE, SHIM:
        shutil.copy(program, scratch / "bin")
    for file in HERE / "init", HERE / "inside.py", *suite.glob("*.py"):
        shutil.copy(file, scratch)
    (scratch / "lib/modules").symlink_to("/usr/lib/uml/modules")
    only = os.environ.get("GUEST_SCENES", "")
    asked |= {"only": only, "thorough": "GUEST_THOROUGH" in os.environ}
    (scratch / "asked").write_text(json.dumps(asked))
    kernel = need_tool("linux.uml"), f"mem={memory}", "rootfstype=hostfs", "ro", "con=null"
    options = f"init={scratch}/init", f"uml_dir={scratch}", "umid=g", "con0=null,fd:1"
    with start(*kernel, *options, env={"LD_PRELOAD": BUILD / "wide_registers.so"}) as guest:
        try:
            console = guest.communicate(timeout=900)
        finally:
            if guest.poll() is None:
                os.killpg(guest.pid, signal.SIGKILL)
            output = scratch / "output"
            print(output.read_text() if output.exists() else "the guest wrote nothing")
    assert (scratch / "results").exists(), console
    results = json.loads((scratch / "results").read_text())
    assert results or only
    assert {name: failure for name, failure in results.items() if failure} == {}
