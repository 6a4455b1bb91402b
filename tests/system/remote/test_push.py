"""Push and pull through a real rclone, to a plain folder and to its own S3 server."""

import contextlib
import functools
import itertools
import json
import os
import random
import shutil
from array import array
from pathlib import Path

import pytest
from support import (
    CKPTSAFE,
    OFFLINE,
    ROOT,
    ckptsafe,
    log,
    need_root,
    need_tool,
    protected,
    run,
    snapshot,
    start,
    wait_for,
)

# No configuration of the caller's is read, and a dead server is noticed at once.
RCLONE = {"RCLONE_CONFIG": "/dev/null", "RCLONE_RETRIES": 1, "RCLONE_LOW_LEVEL_RETRIES": 1}


@functools.cache
def model(step, count=150_000):
    """A safetensors file whose weights move a little at each step, so that packs hold deltas."""
    chance = random.Random(0)
    values = array("f", (chance.gauss(0, 1) + step * 1e-5 for _ in range(count)))
    tensor = {"dtype": "F32", "shape": [count], "data_offsets": [0, 4 * count]}
    header = json.dumps({"w": tensor}).encode()
    return len(header).to_bytes(8, "little") + header + values.tobytes()


def save(*steps, folder="out", env=None):
    os.makedirs(folder, exist_ok=True)
    for step in steps:
        Path("source").write_bytes(model(step))
        settings = env or {"CKPTSAFE_KEEPER": "off"}
        protected("cp", "source", f"{folder}/model.safetensors", env=settings)


def holds(folder, step):
    return Path(folder, "model.safetensors").read_bytes() == model(step)


class Folder:
    """A remote, whose files lie in `root`."""

    def __init__(self):
        need_tool("rclone")
        self.root = Path("server/bucket/run").resolve()
        self.name, self.prefix, self.env = self.root, (), RCLONE
        self.pulls = itertools.count()

    def argv(self, folder, verb, *rest):
        return *self.prefix, CKPTSAFE, "-C", folder, verb, self.name, *rest

    def __call__(self, verb, folder, *rest, env=None, **options):
        return run(*self.argv(folder, verb, *rest), env=self.env | (env or {}), **options)

    def moved(self, verb, folder, *rest):
        return json.loads(self(verb, folder, *rest, "--json").stdout)["packs"]

    def packs(self):
        return sorted(self.root.glob("packs/*"))

    def resumed(self):
        """What a new machine does. Returns its directory."""
        folder = f"machine{next(self.pulls)}/runs/out"
        self("pull", folder)
        ckptsafe("-C", folder, "rollback", "latest")
        ckptsafe("-C", folder, "verify")
        return folder


class S3(Folder):
    """The same, served in a network namespace that has only loopback."""

    def __init__(self, stack):
        super().__init__()
        need_root()
        need_tool("micromamba")
        self.stack, self.name = stack, "test:bucket/run"
        self.root.parent.mkdir(parents=True)
        programs = run(ROOT / "tools/conda-program", "rclone", "1.73.3").stdout.strip()
        network = stack.enter_context(start(*OFFLINE, "sh", "-c", "echo && exec cat"))
        network.stdout.readline()
        self.prefix = "nsenter", "--net", "--target", network.pid
        settings = {
            "TYPE": "s3",
            "PROVIDER": "Rclone",
            "ENDPOINT": "http://127.0.0.1:9000",
            "ENV_AUTH": "false",
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
        }
        self.env = RCLONE | {f"RCLONE_CONFIG_TEST_{key}": text for key, text in settings.items()}
        self.env["PATH"] = f"{programs}:{os.environ['PATH']}"
        self.serve()

    def serve(self):
        argv = "rclone", "serve", "s3", "--addr=127.0.0.1:9000", "--auth-key=test,test", "server"
        self.server = self.stack.enter_context(start(*self.prefix, *argv, env=self.env))
        assert any("127.0.0.1:9000" in line for line in self.server.stderr)


@pytest.fixture
def folder():
    return Folder()


@pytest.fixture
def s3():
    with contextlib.ExitStack() as stack:
        yield S3(stack)


@pytest.fixture(params=["folder", "s3"])
def remote(request):
    return request.getfixturevalue(request.param)


def test_a_run_moves_to_an_empty_machine_and_goes_on_there(remote):
    save(1, 2)
    ckptsafe("-C", "out", "tag", "first", "v1")
    assert remote.moved("push", "out") > 0
    assert remote.moved("push", "out") == 0
    save(3)
    assert remote.moved("push", "out") == 1

    new = remote.resumed()
    assert holds(new, 3)
    for ours, theirs in zip(log("out"), log(new)[-3:], strict=True):
        assert all(ours[key] == theirs[key] for key in ("version", "time", "tags", "files"))
    save(4, folder=new)
    assert remote.moved("push", new) == 1
    assert remote.moved("pull", "out") == 1
    assert holds("out", 3)
    ckptsafe("-C", "out", "rollback", "latest")
    assert holds("out", 4)


def test_diverged_histories_are_refused_both_ways(folder):
    save(1)
    folder("push", "out")
    other = folder.resumed()
    save(2, folder=other)
    folder("push", other)
    save(3)
    ckptsafe("-C", "out", "pack")
    before = snapshot(folder.root), log("out")
    for verb in "push", "pull":
        said = folder(verb, "out", status=1).stderr
        assert "diverged" in said and "hint: " in said
    assert (snapshot(folder.root), log("out")) == before


def test_pulling_one_version_brings_its_bases_and_a_push_then_removes_nothing(folder):
    for step in range(1, 8):
        save(step)
        ckptsafe("-C", "out", "pack")
    folder("push", "out")
    assert folder.moved("pull", "new", "v7") < len(folder.packs())
    ckptsafe("-C", "new", "rollback", "v7")
    assert holds("new", 7)
    folder("push", "new")
    ckptsafe("-C", folder.resumed(), "restore", "v2", "--to", "copy")
    assert holds("copy", 2)


def test_what_was_pruned_leaves_the_remote(folder):
    save(1, 2, 3)
    folder("push", "out")
    ckptsafe("-C", "out", "prune", "--keep", "1")
    folder("push", "out")
    assert snapshot(folder.root / "packs") == snapshot("out/.ckptsafe/packs")
    assert len(os.listdir(folder.root / "history")) == 1
    assert holds(folder.resumed(), 3)


def slow_push(remote):
    """A push of version 2 that is under way when the `with` begins."""
    save(1)
    remote("push", "out")
    save(2)
    env = remote.env | {"RCLONE_BWLIMIT": "10K"}
    return start(*remote.argv("out", "push"), env=env)


def test_a_server_that_dies_in_mid_push_is_left_usable_and_the_push_resumes(s3):
    with slow_push(s3) as push:
        wait_for(lambda: len(s3.packs()) == 2, "the upload to begin")
        s3.server.kill()
        s3.server.wait()
        assert push.wait() == 1 and "hint: " in push.stderr.read()
    s3.serve()
    assert holds(s3.resumed(), 1)
    s3("push", "out")
    assert holds(s3.resumed(), 2)


def test_a_server_that_dies_in_mid_pull_leaves_no_version_without_its_data(s3):
    save(1)
    s3("push", "out")
    with start(*s3.argv("new", "pull"), env=s3.env | {"RCLONE_BWLIMIT": "50K"}) as pull:
        wait_for(lambda: list(Path("new").glob(".ckptsafe/incoming/packs/*")), "the download")
        s3.server.kill()
        s3.server.wait()
        pull.wait()  # what the socket has buffered may be enough to finish
    ckptsafe("-C", "new", "verify")
    s3.serve()
    s3("pull", "new")
    ckptsafe("-C", "new", "rollback", "latest")
    assert holds("new", 1)


def test_a_push_that_is_killed_in_mid_file_resumes(folder):
    with slow_push(folder):
        wait_for(lambda: len(folder.packs()) == 2, "the upload to begin")
    assert holds(folder.resumed(), 1)
    folder("push", "out")
    assert holds(folder.resumed(), 2)


def test_a_push_may_stop_between_any_two_calls_of_rclone(folder):
    save(1, 2)
    folder("push", "out")
    shutil.copytree(folder.root, "first")
    save(3)
    ckptsafe("-C", "out", "prune", "--keep", "1")
    os.mkdir("bin")
    Path("bin/rclone").write_text(
        f'#!/bin/sh\necho >>calls && [ "$(wc -l <calls)" -le "$ALLOWED" ] && '
        f'exec {need_tool("rclone")} "$@"\n'
    )
    os.chmod("bin/rclone", 0o755)
    for allowed in itertools.count(2):
        Path("calls").write_text("")
        shutil.rmtree(folder.root)
        shutil.copytree("first", folder.root)
        env = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}", "ALLOWED": allowed}
        done = folder("push", "out", env=env, status=None)
        new = folder.resumed()
        assert holds(new, 3) or (done.returncode == 1 and holds(new, 2))
        if done.returncode == 0:
            break


def test_damage_at_the_remote_is_reported_and_a_cut_pack_is_sent_again(folder):
    save(1)
    folder("push", "out")
    (pack,) = folder.packs()
    with pack.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    assert "damaged" in folder("pull", "new", status=1).stderr
    assert not list(Path("new").glob(".ckptsafe/packs/*"))
    os.truncate(pack, 1000)
    folder("push", "out")
    folder("pull", "new")
    ckptsafe("-C", "new", "verify")


def test_a_pull_brings_back_a_pack_that_was_lost_here(folder):
    save(1, 2)
    folder("push", "out")
    shutil.rmtree("out/.ckptsafe/packs")
    folder("pull", "out")
    ckptsafe("-C", "out", "restore", "v1", "--to", "copy")
    assert holds("copy", 1)


def test_a_private_history_stays_private(folder):
    save(1)
    ckptsafe("-C", "out", "pack")
    for pack in Path("out/.ckptsafe/packs").iterdir():
        pack.chmod(0o600)
    folder("push", "out")
    folder("pull", "new")
    copies = [*folder.root.glob("*/*"), *Path("new").glob(".ckptsafe/packs/*")]
    assert {path.stat().st_mode & 0o777 for path in copies} == {0o600}


def test_the_keeper_pushes_each_version(folder):
    def has_arrived(step):
        new = f"machine{next(folder.pulls)}"
        pulled = folder("pull", new, status=None).returncode == 0
        return pulled and len(log(new)) >= step and holds(folder.resumed(), step)

    for step in 1, 2:
        save(step, env=RCLONE | {"CKPTSAFE_REMOTE": folder.name})
        wait_for(lambda step=step: has_arrived(step), "the keeper's push")


def test_bad_remotes_and_a_missing_rclone_are_named(folder):
    save(1)
    assert "no intact history" in folder("pull", "new", status=1).stderr
    assert not os.path.exists("new")
    save(2, folder="other")
    said = ckptsafe("-C", "out", "push", "other/.ckptsafe", env=RCLONE, status=1).stderr
    assert "is a store" in said
    assert "not installed" in folder("push", "out", env={"PATH": "/nonexistent"}, status=1).stderr
    said = ckptsafe("-C", "out", "push", "unknown:run", env=RCLONE, status=1).stderr
    assert "unknown" in said and "hint: " in said
