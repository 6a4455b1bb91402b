"""The rows of the table in docs/frameworks.md, and how to launch each."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, OFFLINE, SHIM, pyenv
from support.launcher import Launcher

WORKLOADS = Path(__file__).with_name("workloads")

# What each kind of Python imports before it forks its launches: (environment, modules).
PYTHONS = {
    "torch": (
        "torch",
        """torch torch._dynamo torch.distributed.checkpoint.state_dict safetensors.torch accelerate
        transformers.trainer transformers.models.gpt2.modeling_gpt2 lightning""",
    ),
    "small": ("torch", "numpy numpy.random joblib subprocess"),
    "debian": (None, "torch"),
    "deepspeed": ("deepspeed", "deepspeed deepspeed.runtime.zero.muon.muon_optimizer"),
    "tensorflow": ("tensorflow", "tensorflow keras"),
    "orbax": ("tensorflow", "orbax.checkpoint"),
    "classic": ("classic", "mxnet"),
}

SETTINGS = {
    "DS_ACCELERATOR": "cpu",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": 1,
    "HF_HUB_DISABLE_TELEMETRY": 1,
    "JAX_PLATFORMS": "cpu",
    "NO_GCE_CHECK": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "OPENBLAS_NUM_THREADS": 1,
    "PYTHONHASHSEED": 0,
    "TF_CPP_MIN_LOG_LEVEL": 2,
}


@dataclass(frozen=True)
class Row:
    name: str
    python: str
    workload: str
    variant: str = ""
    counts: str | None = "step"  # the field of a version that holds the workload's step
    far_tmpdir: bool = False  # TMPDIR lies on another filesystem
    kill_step: int = 3  # the checkpoint in which it is killed
    safe_alone: bool = False  # no kill breaks it, even without the shim
    varies: str | None = None  # matches the files that hold a time, an address or a random id


ROWS = [
    Row("PyTorch", "torch", "torch", counts="epoch"),
    Row("PyTorch, legacy format", "torch", "torch", "legacy", "epoch", varies=r"\.pt$"),
    Row("PyTorch, Debian's", "debian", "torch", counts="epoch"),
    Row("safetensors", "torch", "safetensors"),
    Row("Trainer", "torch", "trainer"),
    Row("accelerate", "torch", "accelerate", varies="random_states"),
    Row("Lightning", "torch", "lightning", safe_alone=True),
    Row("Lightning, linked last.ckpt", "torch", "lightning", "link"),
    Row("Lightning, TMPDIR elsewhere", "torch", "lightning", far_tmpdir=True),
    Row("DCP", "torch", "dcp", varies=r"\.metadata$"),
    Row("DCP, async", "torch", "dcp", "async", varies=r"\.metadata$"),
    Row("DCP, over one folder", "torch", "dcp", "flat", None, varies=r"\.metadata$"),
    Row("DeepSpeed", "deepspeed", "deepspeed", safe_alone=True),
    Row("Keras", "tensorflow", "keras", counts="epoch", varies=r"\.keras$"),
    Row("Keras, HDF5", "tensorflow", "keras", "h5", "epoch"),
    Row("TensorFlow", "tensorflow", "tensorflow", safe_alone=True, varies="/checkpoint$"),
    Row("Orbax", "orbax", "orbax", safe_alone=True, varies="/d/|ocdbt$|CHECKPOINT_METADATA"),
    Row("MXNet", "classic", "mxnet", counts="epoch"),
    Row("MXNet, fixed names", "classic", "mxnet", "fixed", None),
    Row("numpy", "small", "numpy", kill_step=4),
    Row("numpy, conda's Python", "classic", "numpy", kill_step=4),
    Row("joblib", "small", "numpy", "joblib", kill_step=4),
    Row("cp", "small", "tools", "cp"),
    Row("mv", "small", "tools", "mv"),
    Row("mv, across filesystems", "small", "tools", "mv", far_tmpdir=True),
    Row("rsync", "small", "tools", "rsync"),
    Row("tar", "small", "tools", "tar"),
]


class Launchers(contextlib.ExitStack):
    """One launcher with the shim and one without for each kind of Python, started on demand."""

    def __init__(self):
        super().__init__()
        self.started = {}

    def get(self, python, protect):
        if (python, protect) not in self.started:
            environment, modules = PYTHONS[python]
            self.started[python, protect] = self.enter_context(
                Launcher(
                    modules.split(),
                    preload=[BUILD / "libtripwire.so", *([SHIM] if protect else [])],
                    interpreter=pyenv(environment) if environment else "/usr/bin/python3",
                    prefix=OFFLINE,
                    env=SETTINGS,
                )
            )
        return self.started[python, protect]


def reports(done):
    """A workload's own lines, as (verb, step, digest)."""
    found = re.findall(r"^(resumed|trained) (\d+) (\w+)$", done.stdout, re.MULTILINE)
    return [(verb, int(step), digest) for verb, step, digest in found]
