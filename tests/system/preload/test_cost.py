"""What the shim costs its host: memory, descriptors, symbols and libraries."""

import os
import re
import resource

import pytest
from support import CKPTSAFE, SHIM, ckptsafe, log, messages, protected, report, run
from support.elf import defined_symbols, needed_libraries
from support.saves import epoch_in, program

COPY_AND_MEASURE = """
with open("source", "rb") as source, open("out/model.pt", "wb") as target:
    shutil.copyfileobj(source, target)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


@pytest.mark.parametrize("tensors, size", [(3, 1000), (4, 64 << 20), (20_000, 100)])
def test_the_shim_adds_under_a_mebibyte_of_resident_memory(torch_run, tensors, size):
    code = f"""
        import torch
        state = {{f"layer.{{i}}": torch.ones({size}, dtype=torch.uint8) for i in range({tensors})}}
        torch.save(state, "source")
    """
    torch_run(code)
    os.mkdir("out")
    # The peak varies a little with the address layout, hence the least of three.
    plain, shimmed = (
        min(int(launch(*program(COPY_AND_MEASURE)).stdout) for _ in range(3))
        for launch in (run, protected)
    )
    assert log("out")[0]["files"][0]["size"] == os.path.getsize("source")
    assert shimmed - plain < 1024


def test_there_is_no_cap_on_descriptors():
    limit = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 200_000)
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, ({limit}, {limit}))
        save("model.pt", 1)
        with half_save("model.pt", 2) as file:
            high = os.dup2(file.fileno(), {limit - 1})
        os.write(high, state(2)[10_000:])
        os.close(high)
        with half_save("model.pt", 3) as file:
            os.dup2(file.fileno(), high)
        os.close(high)
    """
    done = protected(*program(code))
    assert epoch_in("model.pt") == 2
    assert len(messages(done)) == 1


def test_hundreds_of_saves_may_be_open_at_once():
    code = """
        files = [half_save(f"shard_{i}_of_600.pt", 1) for i in range(600)]
        for file in files:
            file.write(state(1)[10_000:])
        for file in files:
            file.close()
    """
    assert protected(*program(code)).stderr == ""
    assert len(log()[0]["files"]) == 600


OVER_4_GIB = """
import io, mmap, torch
zeros = torch.frombuffer(mmap.mmap(-1, (1 << 32) + 4096, mmap.MAP_PRIVATE), dtype=torch.uint8)

class Sparse(io.FileIO):
    def write(self, data):
        if len(data) < 1 << 30:
            return super().write(data)
        self.seek(len(data), io.SEEK_CUR)
        return len(data)

torch.save({"epoch": 1, "zeros": zeros, "after": torch.arange(5)}, "model.pt")
torch.serialization.set_crc32_options(False)
with Sparse("model.pt", "w") as file:
    torch.save({"epoch": 2, "zeros": zeros, "after": torch.arange(5)}, file)
    file.truncate(file.tell() - 30)
state = torch.load("model.pt", mmap=True)
print(state["epoch"], state["after"].tolist())
"""


def test_a_file_over_4_gib_is_checked_and_kept(torch_run):
    done = torch_run(OVER_4_GIB)
    assert done.stdout == "1 [0, 1, 2, 3, 4]\n"
    assert len(messages(done)) == 1

    saved = log()[-1]
    assert saved["epoch"] == 1 and saved["files"][0]["size"] > 1 << 32
    assert report(".", "inspect", f"v{saved['version']}:model.pt")["complete"]
    ckptsafe("verify")


def test_the_shim_links_libc_alone():
    assert needed_libraries(SHIM) == {"libc.so.6"}


def test_the_command_does_not_link_fuse():
    assert not [name for name in needed_libraries(CKPTSAFE) if "fuse" in name]


def test_the_shim_exports_only_libc_s_names():
    libc = re.search(r"libc\.so\.6 => (\S+)", run("ldd", SHIM).stdout)[1]
    assert defined_symbols(SHIM) - defined_symbols(libc) == set()


def test_the_shim_wraps_every_spelling_of_open_stat_and_rename():
    spellings = """
        open open64 openat openat64 __open_2 __open64_2 __openat_2 __openat64_2 creat creat64
        fopen fopen64 freopen freopen64 stat stat64 lstat lstat64 fstatat fstatat64 statx
        __xstat __xstat64 __lxstat __lxstat64 __fxstatat __fxstatat64 fcntl fcntl64
        rename renameat renameat2 unlink unlinkat remove
    """
    assert set(spellings.split()) - defined_symbols(SHIM) == set()
