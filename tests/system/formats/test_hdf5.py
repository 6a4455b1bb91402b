"""HDF5's less common layouts, as the library itself writes them."""

import json
import os
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import ckptsafe, messages, protected, python

VERSIONS = ["earliest", "v108", "latest"]


def write(path, **options):
    with h5py.File(path, "w", **options) as file:
        file["w"] = np.arange(9000.0)
    return Path(path).read_bytes()


def found(content):
    Path("file.h5").write_bytes(content)
    facts = json.loads(ckptsafe("inspect", "file.h5", "--json", status=None).stdout)
    return facts["format"], facts["complete"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("length", [512, 1024, 1 << 20])
def test_a_file_is_checked_behind_its_user_block_and_without_it(version, length):
    rest = write("a.h5", libver=version, userblock_size=length)[length:]
    for content in b"MATLAB 7.3 MAT-file".ljust(length) + rest, rest:
        assert found(content) == ("hdf5", True)
        assert found(content[:-1]) == ("hdf5", False)


def test_a_cut_file_with_a_user_block_replaces_nothing():
    os.mkdir("out")
    good = write("out/model.h5", userblock_size=512)
    Path("cut").write_bytes(write("other.h5", userblock_size=2048)[:-100])
    assert len(messages(protected("cp", "cut", "out/model.h5", status=None))) == 1
    assert Path("out/model.h5").read_bytes() == good


def test_an_archive_that_starts_with_an_hdf5_file_is_not_one():
    write("a.h5")
    with tarfile.open("a.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.add("a.h5")
    assert found(Path("a.tar").read_bytes()) == ("tar", True)


@pytest.mark.parametrize("version", VERSIONS)
def test_an_extension_that_names_no_driver_is_no_excuse_for_a_cut(version):
    content = write("a.h5", libver=version, fs_strategy="page")
    assert found(content) == ("hdf5", True) and found(content[:-1]) == ("hdf5", False)


FAMILIES = f"""
import h5py, numpy
for version in {VERSIONS}:
    for paged in {{}}, dict(fs_strategy="page"):
        options = dict(driver="family", memb_size=1 << 15, libver=version)
        name = f"out/{{version}}{{'-paged' * len(paged)}}-%d.h5"
        for size in 9000, 14000, 5000:
            with h5py.File(name, "w", **options, **paged) as file:
                file["w"] = numpy.full(size, size, "f8")
            with h5py.File(name, **options) as file:
                assert file["w"][:].tolist() == [size] * size, name
"""


def test_a_family_is_saved_although_its_first_member_ends_early():
    os.mkdir("out")
    assert protected(*python(FAMILIES)).stderr == ""
    ckptsafe("-C", "out", "verify")
