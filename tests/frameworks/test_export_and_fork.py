"""Real trainers load what was exported, and resume in a fork to the same weights, bit for bit."""

import sys
from pathlib import Path

import pytest
from support import CKPTSAFE, OFFLINE, SHIM, ckptsafe, log, run

WORKLOAD = Path(__file__).parent / "workloads/export_and_fork.py"


@pytest.mark.parametrize(
    "framework", ["trainer", pytest.param("lightning", marks=pytest.mark.slow)]
)
def test_an_export_loads_and_training_resumes_in_a_fork(framework):
    job = "env", f"LD_PRELOAD={SHIM}", sys.executable, WORKLOAD, framework, CKPTSAFE
    run(*OFFLINE, *job, env={"HF_HUB_OFFLINE": 1, "HF_HUB_DISABLE_TELEMETRY": 1})
    for directory in "out", "branch":
        saves = [version for version in log(directory) if version["kind"] == "save"]
        assert [version["step"] for version in saves] == [4, 3, 2, 1]
        assert len({version["line"] for version in saves}) == 1
        ckptsafe("-C", directory, "verify")
