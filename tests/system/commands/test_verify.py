"""`ckptsafe verify`."""

import shutil

from support import ckptsafe, log, strays, wait_for


def test_a_copied_directory_keeps_its_history_and_gains_no_version(three_epochs):
    wait_for(lambda: not strays(), "the keeper to end")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    ckptsafe("-C", "copy", "verify")
    assert log("copy") == log("out")
