"""Real trainings that diverge and are rescued, as docs/going-wrong.md tells it."""

import re
import sys
from pathlib import Path

import pytest
from support import CKPTSAFE, OFFLINE, ROOT, ckptsafe, log, messages, report, run
from support.diverging import live, training

SETTINGS = {
    "HF_HUB_OFFLINE": 1,
    "HF_HUB_DISABLE_TELEMETRY": 1,
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": 1,
}


def run_example(script, *options):
    command = sys.executable, ROOT / "examples" / script
    return run(*OFFLINE, CKPTSAFE, "run", *options, "--", *command, env=SETTINGS)


def losses(done):
    return [float(loss) for loss in re.findall(r"loss'?:? '?([\d.e-]+)", done.stdout)]


def test_a_plain_loop_that_never_reaches_nan_is_healed():
    done = run_example("diverging.py", "--heal", 3)
    assert "past a spike" in messages(done)[0]
    assert 8 <= int(re.search(r"resumed from epoch (\d+)", done.stdout)[1]) <= 15
    assert max(losses(done)) > 1 and losses(done)[-1] < 0.2
    assert log("out")[0]["epoch"] == 40
    ckptsafe("-C", "out", "status", "--check")


@pytest.mark.slow
def test_the_same_loop_raises_the_alarm_and_is_rolled_back_by_hand():
    alarm, _, summary = messages(run_example("diverging.py"))
    assert "past a spike" in alarm and "rollback last-good" in summary
    ckptsafe("-C", "out", "status", "--check", status=1)
    good = report("out", "show", "last-good")
    assert good["metric"]["value"] < 0.4

    ckptsafe("-C", "out", "rollback", "last-good")

    ckptsafe("-C", "out", "status", "--check")
    done = run_example("diverging.py", "--heal", 3)
    assert done.stdout.startswith(f"resumed from epoch {good['epoch']}\n")
    assert losses(done)[-1] < 0.2


@pytest.mark.slow
def test_a_trainer_run_is_healed_from_a_checkpoint_that_it_had_rotated_away():
    done = run_example("diverging_trainer.py", "--heal", 3)
    assert 100 <= int(re.search(r"resumed from checkpoint-(\d+)", done.stdout)[1]) <= 150
    assert max(losses(done)) > 5 and report("out", "show")["metric"]["value"] < 0.2
    assert sorted(path.name for path in Path("out").glob("checkpoint-*")) == [
        "checkpoint-390",
        "checkpoint-400",
    ]


RANKS = """
    import torch.distributed as dist
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    path = f"out/model_rank{rank}.safetensors"
    done = resume(path)
    os.write(1, f"attempt {ATTEMPT} rank {rank} from {done}\\n".encode())
    for epoch in range(done + 1, 7):
        dist.barrier()
        save(epoch, NAN if rank and epoch > 3 and not ATTEMPT else 1.0, path=path)
    dist.barrier()
    hang() if not ATTEMPT else os._exit(0)
"""


@pytest.mark.slow
def test_all_ranks_of_a_torchrun_on_one_node_are_stopped_and_go_back_together():
    Path("ranks.py").write_text(training(RANKS)[-1])
    torchrun = sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2
    done = run(*OFFLINE, CKPTSAFE, "run", "--heal", 1, "--", *torchrun, "ranks.py", env=SETTINGS)
    assert sorted(done.stdout.splitlines())[2:] == [f"attempt 1 rank {r} from 3" for r in (0, 1)]
    assert [live(f"out/model_rank{rank}.safetensors") for rank in (0, 1)] == [(6, True)] * 2
