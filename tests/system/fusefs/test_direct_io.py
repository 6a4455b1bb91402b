"""Which reads through the mount pass by the kernel's cache."""

import ctypes.util
import mmap
import os
import re

from support.history_mount import HISTORY, weights


def cached_bytes(file):
    with mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE) as mapped:
        pages = ctypes.create_string_buffer(-(-len(mapped) // mmap.PAGESIZE))
        start = ctypes.byref(ctypes.c_char.from_buffer(mapped))
        assert ctypes.CDLL(None).mincore(start, ctypes.c_size_t(len(mapped)), pages) == 0
        del start
    return sum(page & 1 for page in pages.raw) * mmap.PAGESIZE


def test_a_big_file_is_cached_only_from_its_second_open_and_can_always_be_mapped(mounted):
    libfuse = ctypes.CDLL(ctypes.util.find_library("fuse3"))
    linux = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    direct = linux >= (6, 6) and libfuse.fuse_version() >= 314
    path = HISTORY / "versions/v1/model.pt"
    assert path.read_bytes() == weights(1)
    with path.open("rb") as file:
        assert (cached_bytes(file) == 0) == direct
        assert file.read() == weights(1)
        assert cached_bytes(file) >= len(weights(1))
    for number, flags in (2, mmap.MAP_SHARED), (3, mmap.MAP_PRIVATE):
        with (
            (HISTORY / f"versions/v{number}/model.pt").open("rb") as file,
            mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ) as mapped,
        ):
            assert mapped[:] == weights(number)
