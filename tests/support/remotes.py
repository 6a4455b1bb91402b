"""Remotes for a real rclone: a plain folder, and its own S3 server."""

import functools
import itertools
import json
import os
import random
from array import array
from pathlib import Path

from . import CKPTSAFE, OFFLINE, ROOT, ckptsafe, need_root, need_tool, protected, run, start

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
