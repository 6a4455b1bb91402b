"""The ranks of one launch are one run, and other launches and restarts are kept apart from it."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from support import CKPTSAFE, OFFLINE, ckptsafe, need_root, protected, run
from support.saves import epoch_in, program
from support.shard_ranks import saves, torchrun

SHARDS = ["model_rank0.pt", "model_rank1.pt"]
NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}

# In the first attempt rank 1 dies before its third shard, and rank 0 hangs after its own.
RESTARTED = """
    import time

    def meet(name):
        open(f"{name}.{first}.{rank}.log", "w").close()
        while not os.path.exists(f"{name}.{first}.{1 - rank}.log"):
            time.sleep(0.01)

    rank = int(os.environ["RANK"])
    shard, first = f"out/model_rank{rank}.pt", not os.path.exists(f"start.True.{rank}.log")
    done = 0 if first else load(shard)
    os.write(1, f"count {os.environ['TORCHELASTIC_RESTART_COUNT']} from {done}\\n".encode())
    meet("start")
    for epoch in range(done + 1, 5):
        if not (first and epoch == 3 and rank == 1):
            save(shard, epoch)
        meet(epoch)
        if first and epoch == 3:
            die() if rank == 1 else signal.pause()
"""


def test_two_torchrun_nodes_restart_with_different_counts_and_stay_one_run():
    node = [CKPTSAFE, "run", "--", sys.executable, "-m", "torch.distributed.run", "--nnodes=2"]
    node += ["--max-restarts=1", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:29400"]
    node += ["--local-addr=127.0.0.1", "--no-python", *program(RESTARTED)]
    done = run(*OFFLINE, "sh", "-ec", '"$@" & "$@"; wait $!', "nodes", *node)
    resumed = sorted(re.findall(r"count (\d) from (\d)", done.stdout))
    assert resumed == [("0", "0"), ("0", "0"), ("0", "2"), ("1", "2")]
    whole, half = [("save", SHARDS)] * 2, SHARDS[:1]
    assert saves() == [*whole, ("incomplete", half), ("recovery", half), *whole]


def save_shards(launch, epoch, name="model"):
    for number, rank in enumerate(launch):
        rank.save(f"out/{name}_rank{number}.pt", epoch)


@pytest.mark.parametrize(
    "first, second",
    [
        (torchrun(0, restarts=0), torchrun(1, restarts=1)),
        (torchrun(0) | {"CKPTSAFE_RUN": "x"}, torchrun(1, restarts=1) | {"CKPTSAFE_RUN": "x"}),
        (torchrun(0, master="localhost"), torchrun(1, master="10.0.0.7")),
        (torchrun(0) | {"SLURM_JOB_ID": 7}, torchrun(1)),
    ],
    ids=["restart counts", "under a name", "the master's address", "only one under Slurm"],
)
def test_nodes_that_differ_in_a_variable_make_one_version(ranks, first, second):
    launch = [ranks.start(env | NO_KEEPER) for env in (first, second)]
    for epoch in 1, 2:
        save_shards(launch, epoch)
    assert [rank.leave() for rank in launch] == ["", ""]
    assert saves() == [("save", SHARDS)] * 2


@pytest.mark.parametrize("named", [{}, {"CKPTSAFE_RUN": "x"}], ids=["default", "named"])
def test_a_restart_s_shards_never_complete_the_set_of_a_rank_that_hangs_on(ranks, named):
    """The node of the old rank 0 has dropped out of the launch, but is still up."""
    old = [ranks.start(torchrun(number) | NO_KEEPER | named) for number in (0, 1)]
    for step in 1, 2:
        save_shards(old, step, f"step_{step}/model")
    old[0].save("out/step_3/model_rank0.pt", 3)
    old[1].leave()
    new = [
        ranks.start(torchrun(0, launch="b") | NO_KEEPER | named),
        ranks.start(torchrun(1, restarts=1) | NO_KEEPER | named),
    ]
    for number in 1, 0:
        new[number].save(f"out/step_3/model_rank{number}.pt", 33)
    for rank in (*new, old[0]):
        rank.leave()
    third = [f"step_3/{name}" for name in SHARDS]
    assert [files for _, files in saves()[2:]] == [third[:1], third]


def plain(rank, master):
    return {"MASTER_ADDR": master, "MASTER_PORT": 29500, "WORLD_SIZE": 2, "RANK": rank}


def on_one_node(rank, launch):
    """Two launches of one machine that differ only in their agents."""
    env = torchrun(rank, "localhost") | {"GROUP_RANK": 0, "LOCAL_WORLD_SIZE": 2}
    return env | {"TORCHELASTIC_ERROR_FILE": f"/tmp/none_{launch}/attempt_0/{rank}/error.json"}


def assert_apart(good, bad):
    """They save in turn, and `bad` dies between its shards."""
    for epoch in 1, 2, 3:
        for number in 0, 1:
            if (epoch, number) != (3, 1):
                bad[number].save(f"out/bad_rank{number}.pt", epoch)
            good[number].save(f"out/good_rank{number}.pt", epoch)
    for rank in bad:
        rank.kill()
    ckptsafe("-C", "out", "recover")
    live = {path.name: epoch_in(path) for path in Path("out").glob("*.pt")}
    assert live == {"bad_rank0.pt": 2, "bad_rank1.pt": 2, "good_rank0.pt": 3, "good_rank1.pt": 3}
    for rank in good:
        rank.leave()
    assert all(len({name.split("_")[0] for name in files}) == 1 for _, files in saves())


@pytest.mark.parametrize("variables", [torchrun, plain, on_one_node])
def test_launches_with_default_ids_that_run_at_once_stay_apart(ranks, variables):
    assert_apart(
        *([ranks.start(variables(n, where) | NO_KEEPER) for n in (0, 1)] for where in ("a", "b"))
    )


def test_localhost_is_another_place_on_each_host(ranks):
    need_root()
    launches = []
    for _ in range(2):
        master = ranks.start(plain(0, "localhost") | NO_KEEPER, ["unshare", "--net"])
        same_host = ["nsenter", "--net", "--target", master.process.pid]
        launches.append([master, ranks.start(plain(1, "localhost") | NO_KEEPER, same_host)])
    assert_apart(*launches)


def test_launches_in_turn_on_one_node_are_told_apart_by_their_agents():
    """DeepSpeed's variables. Were it one run, its numbered folders would be steps."""
    for trial in 1, 2:
        line = "MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=2 LOCAL_SIZE=2 CROSS_SIZE=1"
        starts = [
            f"{line} RANK={n} {shlex.join(program('save(sys.argv[1], 5)'))} out/{trial}/{name}"
            for n, name in enumerate(SHARDS)
        ]
        protected("sh", "-ec", "\n".join([*starts, ":"]), env=NO_KEEPER)
    assert "are experiments" in ckptsafe("-C", "out", "explain").stdout


def test_launches_in_turn_with_the_same_master_are_two_experiments(ranks):
    for name in "ab":
        launch = [ranks.start(torchrun(number, launch=name) | NO_KEEPER) for number in (0, 1)]
        for epoch in 1, 2:
            save_shards(launch, epoch, name)
        assert [rank.leave() for rank in launch] == ["", ""]
    assert saves() == [("save", [f"{name}_rank0.pt", f"{name}_rank1.pt"]) for name in "aabb"]
    ckptsafe("-C", "out", "rollback", "v1")
    assert [epoch_in(path) for path in sorted(Path("out").glob("*.pt"))] == [1, 1, 2, 2]
