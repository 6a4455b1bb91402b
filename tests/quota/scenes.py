"""Stories about quotas, which run inside the guest."""

import contextlib
import itertools
import json
import os
import pickle
import shutil
import subprocess
import time
from pathlib import Path

from inside import CKPTSAFE, DISK, MIB, SHIM, asked, make_disk, play, serve_nfs, shell

PRELUDE = """
import os, pickle, shutil, sys
def save(path, epoch, size=1 << 20):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        pickle.dump({"epoch": epoch, "weights": os.urandom(size)}, file)
"""
OTHER_GROUP = 1999
IDS = itertools.count(2000)


def keepers():
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().startswith(CKPTSAFE.encode()):
                yield process.name


class Account:
    """A new user, group and project, of which one has limits, with a folder of its own."""

    def __init__(self, kind, seen_at):
        self.kind, self.id = kind, next(IDS)
        real = DISK / str(self.id)
        real.mkdir()
        os.chown(real, self.id, self.id)
        if kind == "project":
            shell(f"chattr +P -p {self.id} {real}")
        self.folder = seen_at / real.name

    def limit(self, mebibytes=0, inodes=0, soft=0):
        kib = f"{int(soft * 1024)} {int(mebibytes * 1024)}"
        flag = {"user": "-u", "group": "-g", "project": "-P"}[self.kind]
        shell(f"setquota {flag} {self.id} {kib} 0 {inodes} {DISK}")

    def run(self, *argv, status=0, **env):
        done = subprocess.run(
            argv,
            cwd=self.folder,
            env={"PATH": "/usr/bin", "HOME": "/nowhere"} | env,
            user=self.id,
            group=self.id,
            extra_groups=[OTHER_GROUP],
            capture_output=True,
            text=True,
            timeout=300,
        )
        print(done.stderr, end="")
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}"
        return done

    def train(self, code, status=0, **env):
        argv = "python3", "-S", "-c", PRELUDE + code
        done = self.run(*argv, status=status, LD_PRELOAD=SHIM, **env)
        assert status or "failed" not in done.stderr
        while any(keepers()):
            time.sleep(0.2)
        return done

    def report(self, directory, *args):
        return json.loads(self.run(CKPTSAFE, "-C", directory, *args, "--json").stdout)

    def epochs(self, directory):
        self.run(CKPTSAFE, "-C", directory, "verify")
        return [version["epoch"] for version in self.report(directory, "log")]

    def epoch_in(self, path):
        return pickle.loads((self.folder / path).read_bytes())["epoch"]

    def fill(self):
        self.run("dd", "if=/dev/zero", "of=filler", "bs=1M", "conv=fsync", status=1)
        options = "bs=4k", "oflag=append,sync", "conv=notrunc"
        self.run("dd", "if=/dev/zero", "of=filler", *options, status=1)


def a_run_with_room_for_one_more_copy_finishes(account):
    account.limit(7)
    done = account.train("for epoch in range(1, 13): save('out/model.pt', epoch, 3 << 20)")
    assert account.epoch_in("out/model.pt") == 12 == account.epochs("out")[0]
    assert "thinned" in done.stderr


def a_sweep_takes_room_from_removed_and_finished_runs(account):
    account.limit(9)
    account.train(
        "for run in 'abcde':\n"
        "    for epoch in 1, 2, 3, 4: save(f'runs/{run}/model.pt', epoch)\n"
        "    if run == 'a': shutil.rmtree('runs/a')"
    )
    rows = account.report(".", "ls")
    assert [Path(row["path"]).name for row in rows] == list("bcde")
    assert [account.epochs(row["path"])[0] for row in rows] == [4] * 4
    assert sum(row["versions"] for row in rows) > 4


def a_log_that_finds_no_room_gets_some(account):
    account.train("for epoch in range(1, 7): save('out/model.pt', epoch)")
    account.limit(9)
    account.train("with open('train.log', 'wb') as log: log.write(bytes(4 << 20))")
    assert (account.folder / "train.log").stat().st_size == 4 * MIB
    assert len(account.epochs("out")) >= 3


def a_run_short_of_inodes_finishes(account):
    account.limit(inodes=70)
    account.train("for epoch in range(1, 31): save('out/model.pt', epoch, 9000)")
    assert account.epoch_in("out/model.pt") == 30 == account.epochs("out")[0]


def prune_works_with_not_a_block_to_spare(account, size=MIB):
    account.train(f"for epoch in range(1, 7): save('out/model.pt', epoch, {size})")
    account.limit(10 * size / MIB)
    account.fill()
    assert account.report("out", "prune", "--keep", "2")["freed_bytes"] > 4 * size - 100_000
    assert account.epochs("out") == [6, 5]


def prune_frees_whole_packs_with_not_a_block_to_spare(account):
    """Large contents have a pack each, so this needs no holes, which NFS 3 cannot make."""
    prune_works_with_not_a_block_to_spare(account, 5 * MIB)


def prune_and_a_save_work_far_over_the_quota(account):
    """As when the quota is lowered, or the grace of a soft limit has run out."""
    account.train(
        "for epoch in range(1, 11): save('out/model.pt', epoch, 600_000)", CKPTSAFE_KEEPER="off"
    )
    account.report("out", "pack")
    account.limit(3)
    account.report("out", "prune", "--keep", "8")
    assert account.epochs("out") == [10, 9, 8, 7, 6, 5, 4, 3]
    account.train("save('out/model.pt', 11, 600_000)")
    assert account.epochs("out")[:2] == [11, 10]
    assert (account.folder / "out/.ckptsafe/format").read_text() == "ckptsafe store format 1\n"


def a_save_that_cannot_fit_costs_no_history(account):
    account.train("for epoch in range(1, 5): save('out/model.pt', epoch)")
    account.limit(8)
    account.train("save('out/model.pt', 5, 12 << 20)", status=1)
    assert account.epochs("out") == [4, 3, 2, 1]


def history_stays_under_a_soft_limit_and_status_names_it(account):
    account.limit(100, soft=6)
    account.train("for epoch in range(1, 9): save('out/model.pt', epoch)")
    status = account.report("out", "status")
    assert status["limited_by"] == account.kind and MIB <= status["free_bytes"] < 4 * MIB
    assert 2 <= len(account.epochs("out")) < 6


def a_history_under_another_limit_is_left_alone(account):
    """The same user's, but counted against another group or project."""
    other = DISK / f"{account.id}-other"
    other.mkdir()
    os.chown(other, account.id, OTHER_GROUP)
    other.chmod(0o2755)
    account.folder, own = other, account.folder
    account.train("for epoch in 1, 2, 3, 4: save('out/model.pt', epoch)")
    account.folder = own
    account.limit(4)
    account.train("for epoch in range(1, 7): save('out/model.pt', epoch)")
    assert account.epochs(other / "out") == [4, 3, 2, 1]


def saves_that_the_server_refuses_late_arrive_whole(account):
    """The error comes at close, or for the large one at a later write, when bytes are lost."""
    account.limit(130)
    account.train("for epoch in 1, 2, 3, 4: save('out/model.pt', epoch, 50 << 20)")
    assert account.epoch_in("out/model.pt") == 4 == account.epochs("out")[0]


def a_copy_and_a_zip_that_the_server_refuses_late_arrive_whole(account):
    """The one is written by sendfile, and the other seeks back to its headers."""
    Path("/run/source.pt").write_bytes(pickle.dumps({"epoch": 9, "w": os.urandom(2 * MIB)}))
    account.limit(7)
    account.train(
        "import zipfile\n"
        "for epoch in 1, 2, 3: save('out/model.pt', epoch, 2 << 20)\n"
        "shutil.copyfile('/run/source.pt', 'out/model.pt')\n"
        "for _ in range(8):\n"
        "    with zipfile.ZipFile('out/model.pt', 'w') as z: z.writestr('a', os.urandom(2 << 20))\n"
        "    assert zipfile.ZipFile('out/model.pt').testzip() is None",
        CKPTSAFE_KEEPER="off",
    )
    account.run(CKPTSAFE, "-C", "out", "verify")


EVERYWHERE = (
    a_run_with_room_for_one_more_copy_finishes,
    a_sweep_takes_room_from_removed_and_finished_runs,
    prune_and_a_save_work_far_over_the_quota,
)
LOCAL = (
    *EVERYWHERE,
    prune_works_with_not_a_block_to_spare,
    a_log_that_finds_no_room_gets_some,
    a_run_short_of_inodes_finishes,
    a_save_that_cannot_fit_costs_no_history,
    history_stays_under_a_soft_limit_and_status_names_it,
)
ON_NFS = (
    *EVERYWHERE,
    prune_frees_whole_packs_with_not_a_block_to_spare,
    saves_that_the_server_refuses_late_arrive_whole,
    a_copy_and_a_zip_that_the_server_refuses_late_arrive_whole,
)


def case(label, scene, quota, seen_at=DISK):
    def with_new_account():
        account = Account(quota, seen_at)
        try:
            scene(account)
        finally:
            shutil.rmtree(DISK / str(account.id), ignore_errors=True)

    return f"{label}: {scene.__name__}", with_new_account


def local_cases(kind):
    """Unless it is to be thorough, the kinds of quota share the scenes out."""
    make_disk(kind)
    kinds = "user", "group", "project"
    for number, quota in enumerate(kinds):
        apart = () if quota == "user" else (a_history_under_another_limit_is_left_alone,)
        share = LOCAL[(number + (kind == "xfs")) % len(kinds) :: len(kinds)]
        for scene in (LOCAL if asked("thorough") else share) + apart:
            yield case(quota, scene, quota)


def nfs_cases():
    serve_nfs()
    for version, export in ("3", DISK), ("4.2", "/"):
        point = Path(f"/run/nfs{version}")
        point.mkdir()
        shell(f"mount -t nfs -o vers={version} 127.0.0.1:{export} {point}")
        for scene in ON_NFS + (() if version == "3" else (prune_works_with_not_a_block_to_spare,)):
            yield case(f"v{version}", scene, "user", point)


play(nfs_cases() if asked("filesystem") == "nfs" else local_cases(asked("filesystem")))
