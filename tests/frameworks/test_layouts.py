"""Whole checkpoints that lack the last file of the layout that they resemble."""

import signal

import pytest
from support import ckptsafe, log, messages, snapshot

ACCELERATE = """
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
net = torch.nn.Linear(4, 4)
accelerator.prepare(net, torch.optim.Adam(net.parameters()))
for step in range(1, count + 1):
    accelerator.save_state(f"out/checkpoint-{500 * step}")
"""

DCP = """
import torch.distributed as dist, torch.distributed.checkpoint as dcp

other = os.fork()
store = f"file://{os.getcwd()}/meeting"
dist.init_process_group("gloo", store, rank=0 if other else 1, world_size=2)
os.environ.update(RANK=str(dist.get_rank()), WORLD_SIZE="2")
for step in range(1, count + 1):
    state = {f"w{dist.get_rank()}": torch.full((9,), step)}
    dcp.save(state, checkpoint_id=FOLDER, use_collectives=False)
    dist.barrier()
if other:
    os.waitpid(other, 0)
"""


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "code, absent",
    [
        (ACCELERATE, "trainer_state.json"),
        (DCP.replace("FOLDER", "f'out/step_{step}'"), ".metadata"),
        (DCP.replace("FOLDER", "'out'"), ".metadata"),
    ],
    ids=["accelerate under Trainer's name", "DCP without collectives", "the same, in one folder"],
)
def test_a_kill_just_after_such_a_checkpoint_undoes_nothing(launchers, code, absent, count):
    whole = f"import os, torch\ncount = {count}\n{code}\nos.kill(os.getpid(), 9)"
    launchers.get("torch", True).run(whole, status=-signal.SIGKILL)
    before = snapshot("out")
    assert before and not [name for name in before if str(name).split("/")[-1] == absent]
    assert messages(ckptsafe("-C", "out", "recover")) == []
    assert snapshot("out") == before
    assert [version["state"] for version in log("out")] == ["complete"] * count
