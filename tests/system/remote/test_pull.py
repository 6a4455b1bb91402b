"""A pull brings what is needed, and no version without its data."""

import os
import shutil
from pathlib import Path

from support import ckptsafe, start, wait_for
from support.remotes import holds, save


def test_pulling_one_version_brings_its_bases_and_a_push_then_removes_nothing(folder):
    for step in range(1, 8):
        save(step)
        ckptsafe("-C", "out", "pack")
    folder("push", "out")
    assert folder.moved("pull", "new", "v7") < len(folder.packs())
    ckptsafe("-C", "new", "rollback", "v7")
    assert holds("new", 7)
    folder("push", "new")
    ckptsafe("-C", folder.resumed(), "restore", "v2", "--to", "copy")
    assert holds("copy", 2)


def test_a_server_that_dies_in_mid_pull_leaves_no_version_without_its_data(s3):
    save(1)
    s3("push", "out")
    with start(*s3.argv("new", "pull"), env=s3.env | {"RCLONE_BWLIMIT": "50K"}) as pull:
        wait_for(lambda: list(Path("new").glob(".ckptsafe/incoming/packs/*")), "the download")
        s3.server.kill()
        s3.server.wait()
        pull.wait()  # what the socket has buffered may be enough to finish
    ckptsafe("-C", "new", "verify")
    s3.serve()
    s3("pull", "new")
    ckptsafe("-C", "new", "rollback", "latest")
    assert holds("new", 1)


def test_damage_at_the_remote_is_reported_and_a_cut_pack_is_sent_again(folder):
    save(1)
    folder("push", "out")
    (pack,) = folder.packs()
    with pack.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    assert "damaged" in folder("pull", "new", status=1).stderr
    assert not list(Path("new").glob(".ckptsafe/packs/*"))
    os.truncate(pack, 1000)
    folder("push", "out")
    folder("pull", "new")
    ckptsafe("-C", "new", "verify")


def test_a_pull_brings_back_a_pack_that_was_lost_here(folder):
    save(1, 2)
    folder("push", "out")
    shutil.rmtree("out/.ckptsafe/packs")
    folder("pull", "out")
    ckptsafe("-C", "out", "restore", "v1", "--to", "copy")
    assert holds("copy", 1)
