"""What only the content of a compressed file, or the file that a save replaces, can show."""

import gzip
import os
import pickle
import random
import shutil
import zipfile
from pathlib import Path

import pytest
from support import ROOT, SHIM, checkpoints, log, messages, protected, python

REAL_FILES = ROOT / "tests/fixtures/formats"
TARGET = Path("out/model.ckpt")
STATE = pickle.dumps({"epoch": 3, "weights": random.Random(1).randbytes(20_000)})

WRITE = """
    import os, sys
    for source in sys.argv[2:]:
        name = "out/model.tmp" if sys.argv[1] == "rename" else "out/model.ckpt"
        with open(name, "wb") as file:
            file.write(bytes.fromhex(open(source).read()))
            if sys.argv[1] == "fsync":
                file.flush()
                os.fsync(file.fileno())
        if sys.argv[1] == "rename":
            os.replace(name, "out/model.ckpt")
"""


def save(*contents, way="close", shim=SHIM):
    """Saves each over the last, and returns what was said."""
    os.makedirs("out", exist_ok=True)
    for number, content in enumerate(contents):
        Path(f"{number}.hex").write_text(content.hex())
    sources = [f"{number}.hex" for number in range(len(contents))]
    return messages(protected(*python(WRITE, way, *sources), env={"LD_PRELOAD": shim}, status=None))


def assert_second_is_refused(good, bad, **options):
    said = save(good, bad, **options)
    assert TARGET.read_bytes() == good
    assert any("model.ckpt" in line for line in said)


@pytest.mark.parametrize("compressor", ["zlib", "gzip", "bz2", "xz", "lzma", "zstd", "lz4"])
def test_a_compressed_pickle_that_raised_replaces_nothing(compressor):
    good, raised = (REAL_FILES / f"{compressor}{end}.joblib" for end in ("", "-raised"))
    assert_second_is_refused(good.read_bytes(), raised.read_bytes())
    assert [version["epoch"] for version in log("out") if version["state"] == "complete"] == [7]


@pytest.mark.parametrize("way", ["close", "fsync", "rename"])
def test_a_compressed_stream_that_is_cut_replaces_nothing(way):
    assert_second_is_refused(gzip.compress(STATE), gzip.compress(STATE, 1)[:9000], way=way)


def test_nor_does_a_whole_stream_of_nothing():
    assert_second_is_refused(gzip.compress(STATE), gzip.compress(b""))


def test_nor_does_a_compressed_torch_save_that_is_cut():
    whole = checkpoints.torch_bytes(checkpoints.training_state())
    assert_second_is_refused(gzip.compress(whole), gzip.compress(whole[:-200]))


def test_whole_compressed_saves_pass_without_a_word():
    contents = [gzip.compress(content) for content in (STATE, b"some text", b"", STATE)]
    assert save(*contents) == []
    assert TARGET.read_bytes() == contents[-1]


def test_without_the_command_a_compressed_save_passes_and_one_line_says_so():
    cut = gzip.compress(STATE[:9000])
    said = save(gzip.compress(STATE), cut, cut, shim=Path(shutil.copy(SHIM, ".")).resolve())
    assert TARGET.read_bytes() == cut
    assert len([line for line in said if "model.ckpt" in line and "not checked" in line]) == 1


def test_a_zip_needs_stable_baselines3_s_version_only_over_one_that_has_it():
    def archive(*names):
        def write(file):
            with zipfile.ZipFile(file, "w") as opened:
                for name in names:
                    opened.writestr(name, "{}")

        return checkpoints.written(write)

    plain = archive("data", "policy.pth")
    assert save(archive("data"), plain) == []
    assert_second_is_refused(archive("data", "policy.pth", "_stable_baselines3_version"), plain)


def test_the_first_part_of_an_unknown_format_is_kept_with_a_warning():
    whole = b"\1\0\0\0" + random.Random(1).randbytes(20_000)
    (line,) = save(whole, whole[:9000])
    assert "model.ckpt" in line and "cut short" in line
    assert TARGET.read_bytes() == whole[:9000]


def test_text_that_loses_its_last_lines_gets_no_warning():
    assert save(b"a line\n" * 2000, b"a line\n" * 1000) == []
