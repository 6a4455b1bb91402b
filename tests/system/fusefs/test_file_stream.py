"""A read through the mount gets the right bytes, or an error."""

import errno
import mmap
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import CKPTSAFE, ckptsafe, protected, python, start
from support.history_mount import HISTORY, NO_KEEPER, error_of, mount, save, weights


def test_many_readers_get_the_right_bytes_while_the_store_is_packed(mounted):
    def read_about(seed):
        chance, expected = random.Random(seed), weights(1 + seed % 3)
        with (HISTORY / f"versions/v{1 + seed % 3}/model.pt").open("rb") as file:
            for _ in range(60):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                at, length = chance.randrange(len(expected)), chance.randrange(1 << 21)
                assert os.pread(file.fileno(), length, at) == expected[at : at + length]
            with mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ) as mapped:
                assert mapped[:] == expected

    with ThreadPoolExecutor(6) as pool, start(CKPTSAFE, "-C", "out", "pack") as packing:
        list(pool.map(read_about, range(6)))
        assert packing.wait() == 0


def test_a_read_across_many_small_tensors_gets_the_right_bytes():
    state = "{i: torch.randn(200 + i) for i in range(2000)}"
    Path("out").mkdir()
    protected(*python(f"import torch; torch.save({state}, 'out/model.pt')"), env=NO_KEEPER)
    ckptsafe("-C", "out", "pack")
    mount()
    for _ in "direct", "cached":
        assert (HISTORY / "latest/model.pt").read_bytes() == Path("out/model.pt").read_bytes()


def test_damage_is_an_error_and_spares_the_other_versions(mounted):
    ckptsafe("-C", "out", "pack")
    with min(Path("out/.ckptsafe/packs").iterdir()).open("r+b") as pack:
        pack.seek(2_000_000)
        pack.write(b"damage")
    assert error_of((HISTORY / "versions/v1/model.pt").read_bytes) == errno.EIO
    assert (HISTORY / "versions/v3/model.pt").read_bytes() == weights(3)


def test_an_unprotected_overwrite_of_a_linked_live_file_is_never_served(filesystem):
    os.symlink(filesystem("tmpfs", 64), "out")
    save("model.pt", weights(1))
    mount()
    with (HISTORY / "versions/v1/model.pt").open("rb") as file:
        Path("out/model.pt").write_bytes(weights(2))
        assert error_of(file.read) == errno.EIO


def test_an_open_file_of_a_pruned_version_reads_right_or_fails(mounted):
    ckptsafe("-C", "out", "pack")
    with (HISTORY / "versions/v1/model.pt").open("rb") as file:
        ckptsafe("-C", "out", "prune", "--keep", "1")
        try:
            assert file.read() == weights(1)
        except OSError as error:
            assert error.errno == errno.EIO
    assert "v1" not in os.listdir(HISTORY / "versions")
    assert (HISTORY / "latest/model.pt").read_bytes() == weights(3)
