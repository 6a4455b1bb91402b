"""Ranks on two hosts save into one folder of a real shared filesystem."""

import contextlib
import json
import signal
import struct
import sys
import time
from pathlib import Path

import pytest
from support import CKPTSAFE, SHIM, wait_for
from support.saves import epoch_in, program, wait_until_paused

RANKS = Path(__file__).with_name("ranks.py")
SHARDS = [".metadata", "__0_0.distcp", "__1_0.distcp"]


def versions(host):
    listed = json.loads(host.run(CKPTSAFE, "-C", host.out, "log", "--json").stdout)
    return listed[::-1]


@contextlib.contextmanager
def job(first, second, *args, port=29500, spools=None):
    """DCP's two ranks, one on each of these hosts, as a launcher would start them."""
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank, host in enumerate((first, second)):
            launcher = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": 2}
            launcher |= {"RANK": rank, "GLOO_SOCKET_IFNAME": "lo"}
            launcher |= {"CKPTSAFE_SPOOL": spools / host.name} if spools else {}
            argv = [sys.executable, RANKS, host.out, *args]
            ranks.append(stack.enter_context(host.start(*argv, env=launcher)))
        yield ranks


def finish(ranks):
    outputs = [rank.communicate("\n", timeout=200) for rank in ranks]
    said = "".join(out + err for out, err in outputs)
    assert [rank.returncode for rank in ranks] == [0] * len(ranks), said
    return said


def test_a_host_dies_in_mid_save_and_the_other_resumes_from_the_last_whole_set(hosts):
    alpha, beta = hosts
    with job(alpha, beta, 9, "1:4:pause") as (first, second):
        wait_until_paused(second)
        shard, new = alpha.out / "__0_0.distcp", struct.pack("f", 4) * 100
        wait_for(lambda: new in shard.read_bytes(), "rank 0's new shard")
        beta.signal(signal.SIGKILL)
        assert first.wait(timeout=120) != 0
    with job(alpha, alpha, 5, port=29501) as ranks:
        said = finish(ranks)
    assert "rank 0 resumed from 3" in said and "rank 1 resumed from 3" in said
    kinds = [(version["kind"], version["state"]) for version in versions(alpha)]
    saved = [("save", "complete")]
    assert kinds == saved * 3 + [("save", "incomplete"), ("recovery", "complete")] + saved * 2
    assert all([file["path"] for file in version["files"]] == SHARDS for version in versions(alpha))
    alpha.run(CKPTSAFE, "-C", alpha.out, "verify")


@pytest.mark.slow
def test_dcp_resumes_from_a_whole_set_after_the_loss_of_a_host_with_a_spool(hosts, tmp_path):
    alpha, beta = hosts
    with job(alpha, beta, 9, "1:4:pause", spools=tmp_path) as (first, second):
        wait_until_paused(second)
        alpha.run(CKPTSAFE, "drain", env={"CKPTSAFE_SPOOL": tmp_path / "alpha"})
        beta.signal(signal.SIGKILL)
        assert first.wait(timeout=120) != 0
    with job(alpha, alpha, 5, port=29501, spools=tmp_path) as ranks:
        said = finish(ranks)
    assert "rank 0 resumed from 3" in said and "rank 1 resumed from 3" in said
    whole = [version for version in versions(alpha) if version["state"] == "complete"]
    assert all([file["path"] for file in version["files"]] == SHARDS for version in whole)
    assert [version["kind"] for version in whole] == ["save"] * 3 + ["recovery"] + ["save"] * 2


def test_quick_saves_that_share_a_stamp_are_each_kept_as_they_were(hosts, tmp_path):
    """The volume has whole-second times, and makes inode numbers from a name and such a time."""
    alpha, _ = hosts
    code = """
        path = sys.argv[1] + "/model.pt"
        for epoch in range(1, 13):
            save(path + ".tmp", epoch)
            if epoch > 1:
                os.unlink(path)
            os.rename(path + ".tmp", path)
            assert load(path) == epoch
    """
    alpha.run(*program(code, alpha.out), env={"CKPTSAFE_KEEPER": "off"})
    assert [version["epoch"] for version in versions(alpha)] == list(range(1, 13))
    for epoch in range(1, 13):
        alpha.run(CKPTSAFE, "-C", alpha.out, "restore", f"v{epoch}", "--to", tmp_path / str(epoch))
        assert epoch_in(tmp_path / str(epoch) / "model.pt") == epoch


def shard_writer(rank):
    """A rank that saves its shard of an epoch for each line that it is sent."""
    return f"""
        for line in sys.stdin:
            path, epoch = sys.argv[1] + "/model_rank{rank}.pt", abs(int(line))
            file = half_save(path, epoch)
            if int(line) < 0:
                pause()
            file.write(state(epoch)[10_000:]), file.close()
            print("paused", flush=True)
    """


@contextlib.contextmanager
def shard_writers(hosts, second_env=None):
    with contextlib.ExitStack() as stack:
        writers = []
        for rank, host in enumerate(hosts):
            env = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2}
            env |= {"SLURM_PROCID": rank} | (second_env or {} if rank else {})
            argv = program(shard_writer(rank), host.out)
            writers.append(stack.enter_context(host.start(*argv, env=env)))
        yield writers


def save(writer, epoch):
    """With a negative epoch it stops half-way, until it is sent another line."""
    print(epoch, file=writer.stdin, flush=True)
    wait_until_paused(writer)


def leave(writers):
    for writer in writers:
        _, said = writer.communicate(timeout=60)
        assert (writer.returncode, said) == (0, "")


def assert_one_version_an_epoch(host, count):
    def whole():
        listed = versions(host)
        return listed if len(listed) >= count else None

    listed = wait_for(whole, "the last version")
    assert [(version["epoch"], version["state"]) for version in listed] == [
        (epoch, "complete") for epoch in range(1, count + 1)
    ]
    for version in listed:
        first, second = version["files"]
        assert first["xxh128"] == second["xxh128"]


def test_a_slow_live_rank_is_never_taken_for_dead(hosts):
    alpha, _ = hosts
    with shard_writers(hosts) as (fast, slow):
        for epoch in 1, 2:
            save(fast, epoch), save(slow, epoch)
        save(fast, 3), save(slow, -3)
        leave([fast])
        timeout = int(alpha.run("printenv", "CKPTSAFE_TIMEOUT").stdout)
        until = time.monotonic() + 2 * timeout
        while time.monotonic() < until:
            assert "nothing" in alpha.run(CKPTSAFE, "-C", alpha.out, "recover").stdout
        refusal = alpha.run(CKPTSAFE, "-C", alpha.out, "rollback", "v1", status=1)
        assert "beta" in refusal.stderr
        save(slow, 0)
        leave([slow])
    assert_one_version_an_epoch(alpha, 3)


def test_hosts_whose_clocks_are_an_hour_apart_get_one_version_an_epoch(hosts):
    (faketime,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    ahead = {"LD_PRELOAD": f"{SHIM}:{faketime}", "FAKETIME": "+1h", "NO_FAKE_STAT": 1}
    with shard_writers(hosts, ahead) as writers:
        for epoch in range(1, 6):
            for writer in writers[:: 1 if epoch % 2 else -1]:
                save(writer, epoch)
        leave(writers)
    assert_one_version_an_epoch(hosts[0], 5)


def test_a_lease_holder_that_is_paused_and_wakes_late_changes_nothing(hosts):
    alpha, beta = hosts
    code = "for epoch in 1, 2, 3: save(sys.argv[1] + '/model.pt', epoch)"
    alpha.run(*program(code, alpha.out), env={"CKPTSAFE_KEEPER": "off"})
    assert len(versions(alpha)) == 3
    wait_for(lambda: len(versions(beta)) == 3, "the versions to show on beta")
    # It stops at its first fsync: under the lease, with the old file extracted, before its intent.
    stop = ["strace", "-o", "trace", "-e", "trace=fsync", "-e", "inject=fsync:signal=STOP:when=1"]
    with beta.start(*stop, CKPTSAFE, "-C", beta.out, "rollback", "v1") as sleeper:
        wait_for(lambda: "stopped by" in Path("trace").read_text() if Path("trace").exists() else 0)
        alpha.run(CKPTSAFE, "-C", alpha.out, "rollback", "v2")
        beta.signal(signal.SIGCONT)
        assert sleeper.wait(timeout=60) == 1
    assert [version["epoch"] for version in versions(alpha)] == [1, 2, 3, 2]
    code = "print(load(sys.argv[1] + '/model.pt'))"
    assert alpha.run(*program(code, alpha.out)).stdout == "2\n"
    alpha.run(CKPTSAFE, "-C", alpha.out, "verify")
