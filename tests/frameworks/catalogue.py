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
    "torch writers": (
        "writers",
        """torch torch._dynamo stable_baselines3 mmengine.runner timm fvcore.common.checkpoint
        speechbrain.utils.checkpoints""",
    ),
    "replay": ("torch", "torch.distributed.checkpoint safetensors.torch h5py yaml numpy.random"),
    "jax writers": ("writers", "flax.training.checkpoints equinox"),
    "other writers": ("writers", "xgboost lightgbm catboost openmm.app"),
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
    "OMPI_MCA_ess_singleton_isolated": 1,
    "PYTHONHASHSEED": 0,
    "TF_CPP_MIN_LOG_LEVEL": 2,
}

# What a writer calls its first four checkpoints.
FROM_ONE = (1, 2, 3, 4)
FROM_ZERO = (0, 1, 2, 3)
HUNDREDS = (100, 200, 300, 400)
HUNDREDS_FROM_ZERO = (99, 199, 299, 399)


@dataclass(frozen=True)
class Row:
    name: str
    python: str
    workload: str
    variant: str = ""
    counts: str | None = "step"  # the field of a version that holds the workload's step
    numbers: tuple[int, ...] = FROM_ONE  # what that field holds
    early_saves: int = 0  # checkpoints that it saves before it has trained
    far_tmpdir: bool = False  # TMPDIR lies on another filesystem
    kill_step: int = 3  # the checkpoint in which it is killed
    safe_alone: bool = False  # no kill breaks it, even without the shim
    varies: str | None = None  # matches the files that hold a time, an address or a random id

    @property
    def replayed(self):
        return self.workload == "replay"


def replay(name, writer, counts="step", numbers=HUNDREDS, **more):
    """A row for a class of workloads/replays/."""
    return Row(name, "replay", "replay", writer, counts, numbers, **more)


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

# These run for real too, but only in `make test-writers`.
SLOW_ROWS = [
    Row("detectron2 (fvcore)", "torch writers", "fvcore", numbers=HUNDREDS_FROM_ZERO),
    Row("mmengine", "torch writers", "mmengine", counts="epoch", varies=r"\.pth$|\d_\d"),
    Row("timm", "torch writers", "timm", counts="epoch", numbers=FROM_ZERO),
    Row("SpeechBrain", "torch writers", "speechbrain", counts="epoch", varies="CKPT"),
    Row("Stable-Baselines3", "torch writers", "sb3", numbers=HUNDREDS, varies="zip$|vecnormalize"),
    Row("Keras BackupAndRestore", "tensorflow", "keras_backup", counts="epoch"),
    Row("Keras BackupAndRestore, double", "tensorflow", "keras_backup", "double", "epoch"),
    Row("flax, Orbax off", "jax writers", "flax", numbers=HUNDREDS, safe_alone=True),
    Row("equinox", "jax writers", "equinox", counts=None),
    Row("XGBoost", "other writers", "xgboost", numbers=HUNDREDS),
    Row("LightGBM", "other writers", "lightgbm", numbers=HUNDREDS),
    Row(
        "CatBoost",
        "other writers",
        "catboost",
        counts=None,
        early_saves=1,
        safe_alone=True,
        varies="cbsnapshot|training.json|time_left|tfevents",
    ),
    Row("GROMACS", "small", "gromacs", numbers=HUNDREDS, safe_alone=True, varies=r"\.(cpt|log)$"),
    Row("LAMMPS", "small", "lammps", numbers=HUNDREDS, varies=r"log\.lammps"),
    Row("OpenMM", "other writers", "openmm", counts=None, safe_alone=True),
]

# CI checks the history and the rollback of these, and `make test-writers` the rest.
REPLAYS = [
    replay("Megatron-LM", "Megatron", varies=r"\.metadata$"),
    replay("NeMo 2", "NeMo", numbers=HUNDREDS_FROM_ZERO, safe_alone=True, varies=r"\.metadata$"),
    replay("torchtitan", "Torchtitan", safe_alone=True, varies=r"\.metadata$"),
    replay("torchtune", "Torchtune", "epoch", FROM_ONE),
    replay("OLMo", "OLMo", safe_alone=True),
    replay("verl", "Verl"),
    replay("litgpt", "Litgpt"),
    replay("fairseq", "Fairseq", "epoch", FROM_ONE),
    replay("Composer", "Composer"),
    replay("LeRobot", "LeRobot"),
    replay("kohya", "Kohya", "epoch", FROM_ONE, varies=r"\d\.safetensors$"),
    replay("ultralytics", "Ultralytics", "epoch", FROM_ZERO),
    replay("ESPnet", "ESPnet", "epoch", FROM_ONE),
    replay("PaddleOCR", "PaddleOCR", "epoch", FROM_ONE),
    replay("darknet", "Darknet"),
    replay("detectron2 (fvcore)", "Detectron2", numbers=HUNDREDS_FROM_ZERO),
    replay("mmengine", "Mmengine", "epoch", FROM_ONE),
    replay("timm", "Timm", "epoch", FROM_ZERO),
    replay("SpeechBrain", "SpeechBrain", "epoch", FROM_ONE),
    replay("Stable-Baselines3", "StableBaselines3"),
    replay("Keras BackupAndRestore", "KerasBackup", "epoch", FROM_ONE),
    replay("flax, Orbax off", "Flax", safe_alone=True),
    replay("equinox", "Equinox", None),
    replay("XGBoost", "XGBoost"),
    replay("LightGBM", "LightGBM"),
    replay("CatBoost", "CatBoost", None, safe_alone=True),
    replay("GROMACS", "Gromacs", safe_alone=True),
    replay("LAMMPS", "Lammps"),
    replay("OpenMM", "OpenMM", None, safe_alone=True),
]


def table_rows():
    """A writer that is both replayed and run for real is listed as the latter."""
    real = ROWS + SLOW_ROWS
    return real + [row for row in REPLAYS if row.name not in {each.name for each in real}]


class Launchers(contextlib.ExitStack):
    """For each kind of Python, started on demand: one launcher with the shim, one without, and
    for `protect="spool"` one whose saves stay in `spool` until something waits for them."""

    def __init__(self, spool):
        super().__init__()
        self.started, self.spool = {}, spool

    def get(self, python, protect):
        if (python, protect) not in self.started:
            environment, modules = PYTHONS[python]
            self.started[python, protect] = self.enter_context(
                Launcher(
                    modules.split(),
                    preload=[BUILD / "libtripwire.so", *([SHIM] if protect else [])],
                    interpreter=pyenv(environment) if environment else "/usr/bin/python3",
                    prefix=OFFLINE,
                    env=SETTINGS | (self.spool.env if protect == "spool" else {}),
                )
            )
        return self.started[python, protect]


def reports(done):
    """A workload's own lines, as (verb, step, digest)."""
    found = re.findall(r"^(resumed|trained) (\d+) (\w+)$", done.stdout, re.MULTILINE)
    return [(verb, int(step), digest) for verb, step, digest in found]
