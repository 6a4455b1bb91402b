"""Hosts with names, process ids and spools of their own, which share one directory."""

import os
import shutil
import signal
from pathlib import Path
from select import select

import pytest
from support import SHIM, need_tool, run, wait_for
from support.saves import epoch_in, program
from support.shard_ranks import saves, torchrun
from support.spool_hosts import BRIEF, PATIENT, Hosts, drainer_until, markers
from support.spools import tree

SAVE = "[save(f'out/{name}.pt', epoch) for epoch in %s for name in ('model', 'optimizer')]"
LOAD = "print(load('out/model.pt'), load('out/optimizer.pt'))"


@pytest.fixture
def hosts():
    with Hosts() as hosts:
        yield hosts


def leave_third_epoch_in_spool(host):
    job = host.rank(BRIEF)
    job.do(SAVE % [1, 2])
    host.drain()
    job.do(SAVE % [3])
    return job


def epochs():
    return epoch_in("out/model.pt"), epoch_in("out/optimizer.pt")


def has_stopped(host):
    trace = host.spool.dir.with_suffix(".trace")
    return trace.exists() and "stopped by" in trace.read_text()


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("call", ["pwrite64", slow("rename")])
def test_a_drainer_that_wakes_after_its_host_was_taken_for_dead_lands_nothing(hosts, call):
    old, new = hosts.boot("old"), hosts.boot("new", spool=False)
    leave_third_epoch_in_spool(old)
    # The signal comes when the call returns, so the rename is made to fail, and to be tried again.
    action = "STOP" + ":error=EBUSY" * (call == "rename")
    drainer = old.start(*drainer_until(old.spool, action, 1, call))
    wait_for(lambda: has_stopped(old), "the drainer to stop")
    done = new.run(LOAD + ";" + SAVE % [7], BRIEF)
    assert done.stdout == "2 2\n" and "spool of host 'old', and are lost" in done.stderr
    assert "out of date" not in done.stderr
    old.signal(signal.SIGCONT)
    drainer.wait()
    assert "the stale spool is not drained" in old.command("drain", status=None).stderr
    assert (epochs(), tree()) == ((7, 7), ["model.pt", "optimizer.pt"])
    assert not list(Path("out").glob(".*staged*"))
    new.command("verify")


@pytest.mark.parametrize(
    ("rebooted", "spool_is_set"), [(False, True), (True, False), (True, True), slow(False, False)]
)
def test_a_host_that_starts_anew_with_its_spool_finishes_the_drain(hosts, rebooted, spool_is_set):
    old = hosts.boot("old")
    leave_third_epoch_in_spool(old)
    old.crash()
    new = hosts.boot("new" if spool_is_set else "old", spool_is_set and old.spool, rebooted)
    done = new.run(LOAD, BRIEF)
    assert (done.stdout, done.stderr, epochs()) == ("3 3\n", "", (3, 3))


def test_a_resume_waits_for_a_host_that_still_drains_what_a_killed_job_has_left(hosts):
    old, new = hosts.boot("old", held=False), hosts.boot("new", spool=False)
    job = old.rank()
    job.do(SAVE % [1, 2])
    old.drain()
    old.stop_drainer()
    job.do(SAVE % [3] + "; save('out/model.pt', 4); file = half_save('out/optimizer.pt', 4)")
    assert "may be out of date here: host 'old'" in new.run(LOAD).stderr
    job.ask("die()")
    job.process.wait()
    refusal = new.command("rollback", "v1", status=1).stderr
    assert "yet to drain from the spool on old" in refusal and "lost" not in refusal
    resume = new.rank()
    resume.ask("(load('out/model.pt'), load('out/optimizer.pt'))")
    assert "waiting for host 'old' to drain" in resume.process.stderr.readline()
    old.signal(signal.SIGCONT)
    assert resume.answer() == "(3, 3)" and "lost" not in resume.leave()


def host_with_a_stopped_drainer(hosts):
    """Its job has left, with epoch 1 drained and epoch 2 in the spool."""
    host = hosts.boot("old", held=False)
    job = host.rank()
    job.do(SAVE % [1])
    host.drain()
    host.stop_drainer()
    job.do(SAVE % [2])
    job.leave()
    return host


def test_a_live_keeper_replaces_a_killed_drainer_and_both_end_with_the_work(hosts):
    host = host_with_a_stopped_drainer(hosts)
    host.signal(signal.SIGKILL, "--spool")
    wait_for(lambda: not host.processes("keeper"), "the keeper and the drainer to end")
    assert (epochs(), markers(), len(saves())) == ((2, 2), [], 2)


def test_the_next_command_finishes_the_drain_after_a_kill_of_keeper_and_drainer(hosts):
    host = host_with_a_stopped_drainer(hosts)
    host.signal(signal.SIGSTOP, "keeper")
    host.signal(signal.SIGKILL, "keeper")
    assert epochs() == (1, 1)
    host.command("log", env={"CKPTSAFE_SPOOL": "off"})
    assert (epochs(), markers()) == ((2, 2), [])


def look_for_a_checkpoint(ranks):
    """As a job does at its start. A later first look would take a host with no keeper for dead."""
    os.mkdir("out")
    for rank in ranks:
        assert rank.value("os.path.exists('out/model.pt')") == "False"


class Job:
    """Rank 0's host drains at once, and rank 1's only when it is told to."""

    def __init__(self, hosts, timeout=PATIENT):
        self.fast, self.slow = hosts.boot("fast", held=False), hosts.boot("slow")
        self.ranks = self.fast.rank(torchrun(0) | timeout), self.slow.rank(torchrun(1) | timeout)
        look_for_a_checkpoint(self.ranks)

    def save(self, folder, epoch):
        for number, rank in reversed(list(enumerate(self.ranks))):
            rank.save(f"{folder}/model_rank{number}.pt", epoch)

    def drain(self):
        self.slow.drain()
        self.fast.drain()

    def await_fast_shard(self, path, epoch):
        wait_for(lambda: os.path.exists(path) and epoch_in(path) == epoch, "rank 0's shard")


POINTERS = {
    "latest": "print('checkpoint-2', file=open('out/latest', 'w'))",
    "tracker.txt": "print(2, file=open('out/tracker.txt', 'w'))",
    "last": "os.symlink('checkpoint-2', 'out/last')",
    "checkpoint-2/.metadata": "save('out/checkpoint-2/.metadata.tmp', 2);"
    "os.rename('out/checkpoint-2/.metadata.tmp', 'out/checkpoint-2/.metadata')",
}


@pytest.mark.parametrize("pointer", POINTERS)
def test_a_pointer_and_a_rotation_wait_for_the_shards_of_a_slower_host(hosts, pointer):
    job = Job(hosts)
    job.save("out/checkpoint-1", 1)
    job.drain()
    job.save("out/checkpoint-2", 2)
    job.fast.drain()
    job.ranks[0].do(POINTERS[pointer])
    assert job.ranks[0].value("sorted(os.listdir('out'))[0]") == "'checkpoint-1'"
    job.ranks[0].do("shutil.rmtree('out/checkpoint-1')")
    # An entry for another directory and of another process passes those that are held.
    job.fast.run("save('other/model.pt', 1)")
    wait_for(Path("other/model.pt").exists, "the drainer to come by")
    assert pointer not in tree() and epoch_in("out/checkpoint-1/model_rank1.pt") == 1
    job.drain()
    shards = [f"checkpoint-2/model_rank{rank}.pt" for rank in (0, 1)]
    assert tree() == sorted(["checkpoint-2", *shards, pointer])


def test_a_pointer_waits_for_the_slowest_of_three_hosts(hosts):
    nodes = [hosts.boot(f"node{rank}", held=rank > 0) for rank in range(3)]
    ranks = [node.rank(torchrun(rank, ranks=3) | PATIENT) for rank, node in enumerate(nodes)]
    shards = [f"model_rank{rank}.pt" for rank in range(3)]
    look_for_a_checkpoint(ranks)
    for rank, shard in zip(ranks, shards, strict=True):
        rank.save(f"out/checkpoint-2/{shard}", 2)
    ranks[0].do(POINTERS["latest"])
    nodes[1].drain()
    nodes[0].run("save('other/model.pt', 1)")
    wait_for(Path("other/model.pt").exists, "the drainer to come by")
    assert "latest" not in tree()
    nodes[2].drain()
    nodes[0].drain()
    assert tree() == ["checkpoint-2", *(f"checkpoint-2/{shard}" for shard in shards), "latest"]


def test_no_host_waits_for_a_spool_that_its_own_rank_has_outlived(hosts):
    job = Job(hosts)
    for epoch in 1, 2, 3:
        job.save(f"out/checkpoint-{epoch}", epoch)
        job.ranks[0].do(f"print('checkpoint-{epoch}', file=open('out/latest', 'w'))")
        if epoch == 2:
            shutil.rmtree(job.slow.spool.dir)
        else:
            job.slow.drain()
            job.fast.command("drain", status=None)
        assert Path("out/latest").read_text() != "checkpoint-2\n"
    job.save("out/checkpoint-4", 4)
    job.ranks[0].do("print('checkpoint-4', file=open('out/latest', 'w'))")
    job.drain()
    assert (Path("out/latest").read_text(), markers()) == ("checkpoint-4\n", [])
    assert "has been deleted" in job.ranks[1].leave()


def test_a_folder_gets_its_name_once_it_has_every_host_s_shard(hosts):
    job = Job(hosts)
    job.ranks[0].save("out/first.pt", 0)
    job.save("out/tmp-checkpoint-1", 1)
    job.await_fast_shard("out/tmp-checkpoint-1/model_rank0.pt", 1)
    job.ranks[0].do("os.rename('out/tmp-checkpoint-1', 'out/checkpoint-1')")
    assert "checkpoint-1" not in tree()
    assert job.ranks[1].value("os.path.isdir('out/checkpoint-1')") == "True"
    assert sorted(os.listdir("out/checkpoint-1")) == ["model_rank0.pt", "model_rank1.pt"]


def test_each_version_has_the_shards_of_one_step_though_one_host_is_far_ahead(hosts):
    job = Job(hosts)
    for epoch in 1, 2, 3:
        job.save("out", epoch)
    job.await_fast_shard("out/model_rank0.pt", 3)
    job.fast.command("log")
    job.drain()
    assert [rank.leave() for rank in job.ranks] == ["", ""]
    assert saves() == [("save", ["model_rank0.pt", "model_rank1.pt"])] * 3


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("load('out/model_rank1.pt')", "2"),
        ("os.path.getsize('out/checkpoint-2/part.pt') == len(state(2))", "True"),
        ("os.listdir('out/checkpoint-2')", "['part.pt']"),
        ("'new.pt' in os.listdir('out')", "True"),
        ("os.path.exists('out/old.pt')", "False"),
        ("open('out/state.json').read()", "'2'"),
    ],
)
def test_after_a_barrier_a_rank_sees_what_another_has_in_its_spool(hosts, question, answer):
    job = Job(hosts)
    reader, writer = job.ranks
    job.save("out", 1)
    writer.do("save('out/old.pt', 1); open('out/state.json', 'w').write('1')")
    job.drain()
    writer.do("[save(f'out/{name}.pt', 2) for name in ('model_rank1', 'checkpoint-2/part', 'new')]")
    writer.do("open('out/state.json', 'w').write('2'); os.unlink('out/old.pt')")
    reader.ask(question)
    call = Path(f"/proc/{max(job.fast.processes('-S'))}/wchan")
    answers = [reader.process.stdout], [], [], 0
    wait_for(lambda: "nanosleep" in call.read_text() or select(*answers)[0], "a wait or an answer")
    job.slow.drain()
    assert reader.answer() == answer


def test_of_ranks_that_write_one_path_the_last_one_wins_everywhere(hosts):
    job = Job(hosts)
    job.ranks[1].save("out/model.pt", 1)
    job.ranks[0].save("out/model.pt", 2)
    assert job.ranks[1].value("load('out/model.pt')") == "2"
    job.drain()
    assert [rank.leave() for rank in job.ranks] == ["", ""]
    assert epoch_in("out/model.pt") == 2


@pytest.mark.slow
def test_a_rank_is_told_once_of_a_spool_that_does_not_drain(hosts):
    job = Job(hosts, BRIEF)
    job.save("out", 1)
    job.drain()
    job.save("out", 2)
    assert job.ranks[0].value("[load('out/model_rank1.pt') for _ in range(500)][0]") == "1"
    (said,) = job.ranks[0].leave().splitlines()
    assert "model_rank1.pt' may be out of date here" in said


@pytest.mark.parametrize("folder", ["out", slow("out/checkpoint-{}")])
@pytest.mark.parametrize("ending", [slow("die()"), "sys.exit()"])
def test_when_one_host_is_lost_the_other_s_later_shards_go_back(hosts, folder, ending):
    job = Job(hosts, BRIEF)
    for epoch in 1, 2, 3, 4:
        job.save(folder.format(epoch), epoch)
        if folder != "out" and epoch > 2:
            job.ranks[0].do(f"print({epoch}, file=open('out/latest', 'w'))")
            job.ranks[0].do(f"shutil.rmtree('out/checkpoint-{epoch - 2}', True)")
        if epoch == 2:
            job.drain()
    for rank in job.ranks:
        rank.ask(ending)
        rank.process.wait()
    job.slow.crash()
    shards = [f"{folder.format(2)}/model_rank{rank}.pt" for rank in (0, 1)]
    done = job.fast.run(f"print(os.listdir('out') and [load(path) for path in {shards}])", BRIEF)
    assert done.stdout == "[2, 2]\n" and done.stderr.count("host 'slow', and are lost") == 1
    assert not {"latest", "checkpoint-3", "checkpoint-4"} & set(tree()), done.stderr


RANK = """
rank, other = int(os.environ["RANK"]), 1 - int(os.environ["RANK"])
def barrier():
    os.write(sending, b".")
    os.read(hearing, 1)
sending, hearing = (os.open(f"to-{each}", os.O_RDWR) for each in (other, rank))
for epoch in range(1, 16):
    if rank == 0:
        shutil.rmtree("out/last", ignore_errors=True)
    barrier()
    for folder in f"out/tmp-checkpoint-{epoch}", "out/last":
        save(f"{folder}/model_rank{rank}.pt", epoch)
    barrier()
    if rank == 0:
        os.rename(f"out/tmp-checkpoint-{epoch}", f"out/checkpoint-{epoch}")
        print(epoch, file=open("out/latest", "w"))
        shutil.rmtree(f"out/checkpoint-{epoch - 2}", ignore_errors=True)
    barrier()
    if epoch % 3 == rank:
        assert int(open("out/latest").read()) == epoch
        for folder in f"out/checkpoint-{epoch}", "out/last":
            assert load(f"{folder}/model_rank{other}.pt") == epoch, (folder, epoch)
    barrier()
"""


@pytest.mark.slow
def test_two_hosts_that_drain_to_a_slow_mount_never_wait_for_each_other_for_ever(hosts):
    for name in "disk", "out":
        os.mkdir(name)
    run(need_tool("bindfs"), "--write-rate=50M", "disk", "out")
    for number in 0, 1:
        os.mkfifo(f"to-{number}")
    both = [hosts.boot(name, held=False) for name in ("first", "second")]
    argv = "env", f"LD_PRELOAD={SHIM}", *program(RANK)
    ranks = [host.start(*argv, env=torchrun(number)) for number, host in enumerate(both)]
    wait_for(lambda: any(rank.poll() is not None for rank in ranks), "a rank to end")
    for rank in sorted(ranks, key=lambda rank: rank.returncode is None):
        assert (rank.communicate()[1], rank.returncode) == ("", 0)
    assert [host.drain().stderr for host in both] == ["", ""]
    kept = {str(path): epoch_in(path) for path in Path("out").glob("[cl]*/*.pt")}
    folders = {"checkpoint-14": 14, "checkpoint-15": 15, "last": 15}
    assert kept == {
        f"out/{folder}/model_rank{rank}.pt": folders[folder]
        for folder in folders
        for rank in (0, 1)
    }
