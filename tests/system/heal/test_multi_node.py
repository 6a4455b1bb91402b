"""`ckptsafe run --heal` under launchers: it works on one node, and otherwise refuses."""

import os
import shlex
from pathlib import Path

import pytest
from support import CKPTSAFE, ckptsafe, start
from support.diverging import NO_KEEPER, live, training


def heal_with_launchers_that_only_answer(command, env=None, status=0):
    for name in "torchrun deepspeed accelerate mpirun srun python".split():
        Path(name).write_text("#!/bin/sh\necho ran\n")
        Path(name).chmod(0o755)
    env = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"} | (env or {})
    return ckptsafe("run", "--heal", 1, "--", *shlex.split(command), env=env, status=status)


@pytest.mark.parametrize(
    "command, env",
    [
        ("python train.py", {"SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0}),
        ("python train.py", {"OMPI_COMM_WORLD_SIZE": 4}),
        ("python train.py", {"WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "RANK": 1}),
        ("torchrun --nnodes 2 train.py", {}),
        ("torchrun train.py", {"PET_NNODES": 2}),
        ("env A=1 python -m torch.distributed.run --nnodes=1:4 train.py", {}),
        ("./deepspeed -H hosts train.py", {}),
        ("accelerate launch --num_machines 2 train.py", {}),
        ("mpirun --host a,b python train.py", {}),
        ("srun python train.py", {}),
    ],
)
def test_ranks_that_it_could_not_stop_are_refused_up_front(command, env):
    done = heal_with_launchers_that_only_answer(command, env, status=2)
    assert "--heal cannot stop" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "command, env",
    [
        ("torchrun --nnodes=1 --nproc-per-node 8 train.py --nnodes 50", {}),
        ("python train.py --launcher srun", {"SLURM_PROCID": 0, "SLURM_JOB_NUM_NODES": 1}),
        ("mpirun -n 4 --host localhost:4 python train.py", {}),
    ],
)
def test_a_launch_on_this_node_is_not_refused(command, env):
    assert heal_with_launchers_that_only_answer(command, env).stdout == "ran\n"


RANK_0 = "env", "RANK=0", "WORLD_SIZE=2"


@pytest.mark.parametrize("launch", ["LOCAL_WORLD_SIZE=1", "MASTER_ADDR=node-1.invalid"])
def test_ranks_on_other_nodes_that_a_script_hides_are_left_to_run(launch):
    code = "train(5, bad_from=4); input(); print('finished')"
    command = CKPTSAFE, "run", "--heal", 1, "--", *RANK_0, launch, *training(code)
    with start(*command, env=NO_KEEPER) as wrapper:
        assert any("will not be stopped" in line for line in wrapper.stderr)
        output, said = wrapper.communicate("\n")
    assert output.endswith("finished\n") and "gave up: " in said.splitlines()[-1]
    assert (wrapper.returncode, live()) == (125, (5, False))


@pytest.mark.parametrize("launch", ["LOCAL_WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1"])
def test_ranks_that_are_all_on_this_node_are_healed(launch):
    code = training("train(5, bad_from=None if ATTEMPT else 4)")
    done = ckptsafe("run", "--heal", 1, "--", *RANK_0, launch, *code, env=NO_KEEPER)
    assert "attempt 1 from 3" in done.stdout
