"""A PEP 517 backend that wraps `make install` in a wheel.

Zig's C compiler carries glibc's headers and symbol versions for old releases, so the wheel runs on
glibc 2.28 wherever it was built. Jansson and the compression libraries are linked in; only the
mount needs libfuse3.
"""

import os
import platform
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from wheel.wheelfile import WheelFile

VERSION = Path("VERSION").read_text().strip()
NAME = f"ckptsafe-{VERSION}"
TAG = f"py3-none-manylinux_2_28_{platform.machine()}"
SOURCES = "LICENSE Makefile README.md VERSION pyproject.toml cli common fusefs packaging preload"

METADATA = f"""Metadata-Version: 2.1
Name: ckptsafe
Version: {VERSION}
Summary: Atomic, durable and versioned checkpoints for unchanged training programs
License: MIT
"""

WHEEL = f"""Wheel-Version: 1.0
Generator: ckptsafe
Root-Is-Purelib: false
Tag: {TAG}
"""


def system_library(name: str) -> str:
    return subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()


def install_into(data: Path, build: Path) -> None:
    compiler = f"{sys.executable} -m ziglang cc -target {platform.machine()}-linux-gnu.2.28"
    codecs = [system_library(f"lib{name}.a") for name in ("zstd", "z", "bz2", "lzma", "lz4")]
    compat = "packaging/glibc_compat.c"
    settings = {
        "BUILD": build,
        "CC": compiler,
        # The libraries' headers, but only after Zig's own for libc.
        "CPPFLAGS": "-idirafter /usr/include",
        "CFLAGS": "-O2",
        # The system's libfuse3 may need a newer glibc than we link against.
        "LDFLAGS": f"-s -Wl,--allow-shlib-undefined -L{Path(system_library('libfuse3.so')).parent}",
        # libgcc has the table behind __builtin_cpu_supports.
        "CORE_LIBS": " ".join([*codecs, system_library("libgcc.a"), "-lm -pthread"]),
        "CLI_LIBS": f"{system_library('libjansson.a')} {compat}",
        "PREFIX": data / "data",
        "BINDIR": data / "scripts",
    }
    words = [f"{name}={value}" for name, value in settings.items()]
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "install", *words], check=True)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    file_name = f"{NAME}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "wheel")
        install_into(root / f"{NAME}.data", Path(scratch, "build"))
        with WheelFile(Path(wheel_directory, file_name), "w") as wheel:
            wheel.write_files(root)
            wheel.writestr(f"{NAME}.dist-info/METADATA", METADATA)
            wheel.writestr(f"{NAME}.dist-info/WHEEL", WHEEL)
    return file_name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    file_name = f"{NAME}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "PKG-INFO").write_text(METADATA)
        with tarfile.open(Path(sdist_directory, file_name), "w:gz") as archive:
            archive.add(Path(scratch, "PKG-INFO"), f"{NAME}/PKG-INFO")
            for source in SOURCES.split():
                archive.add(source, f"{NAME}/{source}")
    return file_name
