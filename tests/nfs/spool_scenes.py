"""Stories of two NFS clients that have a spool each, on a tmpfs of their own at one path."""

import pickle
import signal
from pathlib import Path

from hosts import wait_for
from inside import CKPTSAFE, MIB

BIG = 2 * MIB
SPOOL = {"CKPTSAFE_SPOOL": "/var/lib/nfs/spool"}
HELD = SPOOL | {"CKPTSAFE_KEEPER": "off"}
BRIEF = {"CKPTSAFE_TIMEOUT": 2}


def on_server(host, pattern):
    top = Path(host.folder, "out")
    return sorted(str(path.relative_to(top)) for path in top.glob(pattern))


def epoch_on_server(host, path):
    return pickle.loads(Path(host.folder, "out", path).read_bytes())["epoch"]


def drain(host):
    """Returns what it said, once the drainer has ended."""
    argv = CKPTSAFE, "keeper", "--spool", SPOOL["CKPTSAFE_SPOOL"]
    host.start(*argv, protected=False, **HELD).communicate()
    return host.start(CKPTSAFE, "drain", protected=False, **HELD).communicate()[1]


def start_ranks(a, b, first, second):
    launch = {"CKPTSAFE_RUN": "one", "WORLD_SIZE": 2}
    ranks = a.program(RANK=0, **launch | first), b.program(RANK=1, **launch | second)
    for rank in ranks:
        rank("os.makedirs('out', exist_ok=True), os.path.exists('out/model.pt')")
    return ranks


def a_resume_gets_what_had_drained_and_the_stale_spool_never_lands(a, b):
    def save_step(epoch):
        files = [f"out/checkpoint-{epoch}/{name}.pt" for name in ("model", "optimizer")]
        job.do(f"[save(path, {epoch}, {BIG}) for path in {files}]")
        if epoch > 1:
            job.do(f"shutil.rmtree('out/checkpoint-{epoch - 1}')")

    job = a.program(**HELD)
    for epoch in 1, 2, 3, 4:
        save_step(epoch)
        if epoch == 2:
            drain(a)
    job.end()
    # The old host's caches then hold that nothing is lost, and that its log is there.
    a.command("status", **HELD)
    job = b.program(**SPOOL, **BRIEF)
    assert (found := job("os.listdir('out')")) == ["checkpoint-2"], found
    assert job("load('out/checkpoint-2/model.pt'), load('out/checkpoint-2/optimizer.pt')") == (2, 2)
    save_step(3)
    assert (said := job.end()).count("4 saves (8.0 MiB) had not drained") == 1, said
    b.command("drain", **SPOOL)
    newer = Path(a.folder, "out/checkpoint-3/model.pt").read_bytes()
    assert "the stale spool is not drained" in (said := drain(a)), said
    assert (found := on_server(a, "checkpoint-*")) == ["checkpoint-3"], found
    assert Path(a.folder, "out/checkpoint-3/model.pt").read_bytes() == newer
    assert (found := b.epochs()) == [1, 2, 3] or found == [1, 2, 2, 3], found


def ranks_with_spools_read_each_other_s_saves_after_a_barrier(a, b):
    """Each reader has the last answer in its client's caches."""
    ranks = start_ranks(a, b, SPOOL, SPOOL)
    for epoch in range(1, 4):
        step = f"out/checkpoint-{epoch}"
        for number, rank in enumerate(ranks):
            assert rank(f"os.path.exists('{step}/part_rank{1 - number}.pt')") == bool(number)
            files = f"out/model_rank{number}.pt", f"{step}/part_rank{number}.pt"
            rank.do(f"[save(path, {epoch}, {BIG + epoch}) for path in {files}]")
        for number, rank in enumerate(ranks):
            other = f"out/model_rank{1 - number}.pt"
            look = f"os.path.getsize('{other}') == len(state(1, {BIG + epoch})), load('{other}')"
            look += f", load('{step}/part_rank{1 - number}.pt'), len(os.listdir('{step}'))"
            assert (found := rank(look)) == (True, epoch, epoch, 2), (epoch, number, found)
    assert (said := "".join(rank.end() for rank in ranks)) == "", said


def a_pointer_and_a_rotation_wait_for_a_slower_host_s_spool(a, b):
    first, second = start_ranks(a, b, SPOOL, HELD)
    for epoch in 1, 2:
        second.do(f"save('out/checkpoint-{epoch}/model_rank1.pt', {epoch})")
        first.do(f"save('out/checkpoint-{epoch}/model_rank0.pt', {epoch})")
        first.do(f"put('out/latest', b'checkpoint-{epoch}')")
        if epoch == 1:
            drain(b)
            a.command("drain", **SPOOL)
    first.do("shutil.rmtree('out/checkpoint-1')")
    # A save of another process to another directory passes the entries that are held.
    a.program(**SPOOL).do("save('other/model.pt', 1)")
    wait_for(Path(a.folder, "other/model.pt").exists, "the drainer to come by")
    assert Path(a.folder, "out/latest").read_text() == "checkpoint-1"
    assert len(on_server(a, "checkpoint-1/*.pt")) == 2
    drain(b)
    a.command("drain", **SPOOL)
    shards = [f"checkpoint-2/model_rank{rank}.pt" for rank in (0, 1)]
    assert (found := on_server(a, "checkpoint-*/*")) == shards, found
    assert (said := first.end() + second.end()) == "", said
    assert (found := a.epochs()) == [1, 2], found


def a_writer_and_its_drainer_add_to_one_log_at_once(a, b):
    epochs = list(range(1, 21))
    job = a.program(**SPOOL)
    files = "out/model.pt", "out/optimizer.pt"
    job.do(f"[save(path, epoch) for epoch in {epochs} for path in {files}]")
    job.die()
    resume = b.program()
    assert (found := resume(f"[load(path) for path in {files}]")) == [20, 20], found
    assert "lost" not in (said := resume.end()), said
    assert (found := b.epochs()) == epochs, found


def a_host_that_vanishes_in_mid_copy_loses_only_its_spool(a, b):
    job = a.program(**HELD)
    files = "out/model.pt", "out/optimizer.pt"
    for epoch in 1, 2, 3:
        job.do(f"[save(path, {epoch}, {BIG}) for path in {files}]")
        if epoch == 2:
            drain(a)
    stop = "strace", "-o", "/run/trace", "-e", "trace=rename", "-e", "inject=rename:signal=STOP"
    a.start(*stop, CKPTSAFE, "keeper", "--spool", SPOOL["CKPTSAFE_SPOOL"], protected=False, **HELD)
    wait_for(lambda: epoch_on_server(a, "model.pt") == 3, "the first file to land")
    a.signal(signal.SIGSTOP, "keeper")
    a.vanish()
    resume = b.program(**BRIEF)
    assert (found := resume(f"[load(path) for path in {files}]")) == [2, 2], found
    assert "and is lost: 'optimizer.pt'" in (said := resume.end()), said


def a_spooled_save_crosses_the_wire_once_and_costs_few_calls(a, _):
    def cost(action):
        calls, sent = a.calls(), a.bytes_sent()
        action()
        return a.calls() - calls, a.bytes_sent() - sent

    job = a.program(**HELD)
    saves, drains = [], []
    for epoch in range(4):
        saves.append(cost(lambda epoch=epoch: job.do(f"save('out/model.pt', {epoch}, {4 * BIG})")))
        drains.append(cost(lambda: drain(a)))
    for name, costs, limit in ("save", saves, 20), ("drain", drains, 80):
        calls, sent = min(costs, key=lambda each: each[0].total())
        print(name, calls.total(), dict(calls), sent, "bytes sent")
        assert calls.total() - calls["WRITE"] <= limit and calls["READ"] <= 4
    assert saves[-1][1] < 4 * BIG / 100 and 4 * BIG < drains[-1][1] < 4 * BIG * 1.02


# Those after the first are for the soak.
SPOOL_SCENES = (
    a_resume_gets_what_had_drained_and_the_stale_spool_never_lands,
    ranks_with_spools_read_each_other_s_saves_after_a_barrier,
    a_pointer_and_a_rotation_wait_for_a_slower_host_s_spool,
    a_writer_and_its_drainer_add_to_one_log_at_once,
    a_host_that_vanishes_in_mid_copy_loses_only_its_spool,
    a_spooled_save_crosses_the_wire_once_and_costs_few_calls,
)
