"""DeepSpeed's own launcher, and its fast writer."""

import os
import signal
from pathlib import Path

import pytest
from support import CKPTSAFE, OFFLINE, SHIM, ckptsafe, log, messages, pyenv, run, xxh128
from support.saves import PRELUDE
from support.shard_ranks import saves

# As pdsh does over ssh, this runs the command for each host with none of the caller's variables.
PDSH = """#!/bin/bash
shift 5
command="$*"
for node in 0 1; do
    env -i PATH="$PATH" XDG_STATE_HOME="$XDG_STATE_HOME" DS_ACCELERATOR=cpu \\
        bash -c "${command//%n/$node}" &
done
wait -n && wait -n
"""

TRAIN = """
import time
rank = os.environ["RANK"]
names = "LD_PRELOAD", "CKPTSAFE_INCLUDE", "CKPTSAFE_KEEP", "FROM_HOME", "FROM_HERE"
os.write(1, (" ".join(["sees", *(os.environ.get(name, "-") for name in names)]) + "\\n").encode())
save(f"out/model_rank{rank}.weird", 1)
open(f"{rank}.log", "w").close()
while not (os.path.exists("0.log") and os.path.exists("1.log")):
    time.sleep(0.01)
"""


def test_the_launcher_s_other_nodes_get_the_shim_the_settings_and_the_user_s_variables(tmp_path):
    files = {
        "bin/pdsh": PDSH,
        "hosts": "alpha slots=1\nbeta slots=1\n",
        "train.py": PRELUDE + TRAIN,
        "home/.deepspeed_env": "FROM_HOME=1\nLD_PRELOAD=libm.so.6",
        ".deepspeed_env": "FROM_HERE=2\nCKPTSAFE_KEEP=9\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    os.chmod("bin/pdsh", 0o755)
    launch = [Path(pyenv("deepspeed")).with_name("deepspeed"), "--hostfile=hosts"]
    launch += ["--no_ssh_check", "--master_addr=127.0.0.1", "train.py"]
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "HOME": tmp_path / "home"}
    protect = [CKPTSAFE, "run", "--include=*.weird", "--keep=5", "--"]
    done = run(*OFFLINE, *protect, *launch, env=env | {"DS_ACCELERATOR": "cpu"})
    seen = [line for line in done.stdout.splitlines() if line.startswith("sees ")]
    assert seen == [f"sees libm.so.6:{SHIM.resolve()} *.weird 9 1 2"] * 2
    assert saves() == [("save", ["model_rank0.weird", "model_rank1.weird"])]
    assert {name: Path(name).read_text() for name in files} == files


def test_a_bare_preload_is_passed_on_beside_a_file_that_the_user_has_named():
    """A stand-in that reads the file as the launcher does, without the seconds of its imports."""
    Path("deepspeed").write_text("import os; print(open(os.environ['DS_ENV_FILE']).read(), end='')")
    Path("mine").write_text("A=1")
    env = {"LD_PRELOAD": SHIM, "DS_ENV_FILE": "mine", "HOME": "/nonexistent"}
    done = run(pyenv("deepspeed"), "-u", "deepspeed", env=env | {"CKPTSAFE_RUN": "$x"})
    assert done.stdout == f"LD_PRELOAD={SHIM}\nA=1\n"
    assert ["cannot pass CKPTSAFE_RUN" in line for line in messages(done)] == [True]


def test_a_setting_still_counts_in_the_quotes_that_the_launcher_gives_it_for_mpirun():
    env = {"LD_PRELOAD": SHIM, "CKPTSAFE_INCLUDE": '"*.weird"'}
    run(pyenv("deepspeed"), "-c", PRELUDE + "save('out/model.weird', 1)", env=env)
    assert saves() == [("save", ["model.weird"])]


# The writer is DeepSpeed's. Its C++ operators would take minutes to compile, so the handle for
# asynchronous writes is replaced by one that reaches the kernel as directly.
FAST = """
import ctypes, mmap, os, sys, torch
from deepspeed.io import FastFileWriter, FastFileWriterConfig, fast_file_writer
from unittest import mock

class Handle:
    def get_alignment(self):
        return 4096
    def wait(self):
        return 1
    def async_pwrite(self, tensor, fd, offset):
        data, size = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.numel())
        return ctypes.CDLL("libc.so.6").pwrite(fd, data, size, ctypes.c_long(offset)) - size.value

def open_or_die(path, mode):
    if path in sys.argv:
        os.kill(os.getpid(), 9)
    return open(path, mode)

fast_file_writer.UtilsBuilder, fast_file_writer.open = mock.Mock(), open_or_die
buffer = torch.frombuffer(mmap.mmap(-1, 1 << 20), dtype=torch.uint8)
for step in 1, 2:
    os.makedirs(f"out/global_step{step}")
    for name, count in ("model_states.pt", 2_200_000), ("optim_states.pt", 5000):
        config = FastFileWriterConfig(Handle(), buffer, double_buffer=False)
        writer = FastFileWriter(f"out/global_step{step}/{name}", config)
        torch.save({"w": torch.full((count,), float(step))}, writer)
        writer.close()
"""


@pytest.fixture
def fast_writer(launchers):
    def write(folder, *args, protect=True, **options):
        os.mkdir(folder)
        return launchers.get("deepspeed", protect).run(FAST, *args, cwd=folder, **options)

    return write


@pytest.mark.xdist_group("deepspeed")
def test_a_file_whose_tail_is_appended_after_a_close_is_one_whole_save(fast_writer):
    assert messages(fast_writer("run")) == []
    names = "model_states.pt", "optim_states.pt"
    assert saves("run/out") == [
        ("save", [f"global_step{step}/{name}" for name in names]) for step in (1, 2)
    ]
    for file in log("run/out")[0]["files"]:
        assert file["xxh128"] == xxh128(Path("run/out", file["path"]))
        ckptsafe("inspect", Path("run/out", file["path"]))
    ckptsafe("-C", "run/out", "verify")


@pytest.mark.xdist_group("deepspeed")
def test_a_kill_before_the_tail_takes_the_checkpoint_away(fast_writer):
    fast_writer("run", "out/global_step2/optim_states.pt", status=-signal.SIGKILL)
    ckptsafe("-C", "run/out", "recover")
    assert [path.name for path in Path("run/out").glob("global*")] == ["global_step1"]
