"""The examples, as real processes under `ckptsafe run`, with a network of loopback alone."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support import BUILD, OFFLINE, ROOT, ckptsafe, log, need_root, run

EXAMPLES = ROOT / "examples"
SETTINGS = {
    "PATH": f"{BUILD}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    "HF_HUB_OFFLINE": 1,
    "HF_HUB_DISABLE_TELEMETRY": 1,
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": 1,
}


def documented_command(script):
    """The `ckptsafe run` line of an example's docstring."""
    line = re.search(r"^ *(ckptsafe run .*)", (EXAMPLES / script).read_text(), re.MULTILINE)[1]
    return [EXAMPLES / word if word == script else word for word in shlex.split(line)]


@pytest.mark.parametrize(
    "script, field, saved, resumed",
    [
        ("with_trainer.py", "step", [10, 20, 30], "checkpoint-10"),
        ("with_lightning.py", "epoch", [0, 1, 2, 3, 4, 5], "epoch 0"),
        ("with_torchrun.py", "epoch", [1, 2, 3, 4, 5, 6], "epoch 1"),
    ],
)
def test_an_example_trains_and_resumes_from_a_rollback(script, field, saved, resumed):
    run(*OFFLINE, *documented_command(script), env=SETTINGS)
    assert [version[field] for version in log("out")] == saved[::-1]

    ckptsafe("-C", "out", "rollback", f"{field}={saved[0]}")

    assert (
        f"resumed from {resumed}\n"
        in run(*OFFLINE, *documented_command(script), env=SETTINGS).stdout
    )
    assert log("out")[0][field] == saved[-1]


# The first allocation trains until it is told that time is up; the second only resumes.
JOB = f"""
[ -z "$SLURM_RESTART_COUNT" ] && epochs=100000 || epochs=0
exec python {EXAMPLES}/train.py --epochs $epochs
"""

SUBMIT_AND_INTERRUPT = f"""
job=$(sbatch --parsable --output job.log {EXAMPLES}/requeue.sbatch sh -c "$0")
until grep -qs '^epoch 4' job.log; do sleep 0.1; done
scancel --batch --signal=USR1 "$job"
until scontrol show job "$job" | grep -q 'JobState=COMPLETED'; do sleep 0.1; done
"""


def test_the_slurm_job_requeues_itself_and_resumes_from_the_last_whole_epoch():
    need_root()
    own_pids = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    cluster = [*OFFLINE, *own_pids, Path(__file__).with_name("slurm.sh")]
    run(*cluster, "sh", "-ec", SUBMIT_AND_INTERRUPT, JOB, env=SETTINGS)

    output = Path("job.log").read_text()
    last_begun = int(re.findall(r"^epoch (\d+)", output, re.MULTILINE)[-1])
    resumed = int(re.search(r"resumed from epoch (\d+)", output)[1])
    assert resumed in (last_begun - 1, last_begun)
    assert "checkpoints kept in" in output  # `run` lived to finish, as a drain needs
