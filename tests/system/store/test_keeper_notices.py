"""Each host posts its keeper's warnings in a file of its own."""

import os
from pathlib import Path

from support import CKPTSAFE, ckptsafe, need_root, protected, report, run
from support.diverging import NO_KEEPER, training

STORE = Path("out/.ckptsafe")


def diverge_and_post(*host):
    protected(*training("save(1); save(2, NAN)"), env=NO_KEEPER)
    ckptsafe("-C", "out", "log")
    run(*host, CKPTSAFE, "-C", "out", "keeper", "--upkeep", status=None)
    return sorted((STORE / "host-notices").iterdir())


def versions_told():
    return [line.split()[0] for line in report("out", "status")["notices"]]


def test_two_hosts_append_to_two_files_and_both_are_read_in_order():
    need_root()
    diverge_and_post("unshare", "--pid", "--fork", "--mount-proc")
    assert [file.read_text().count("\n") for file in diverge_and_post()] == [1, 1]
    assert versions_told() == ["v2", "v4"]
    assert not (STORE / "notices").exists()


def test_the_one_file_of_an_earlier_release_is_still_read():
    (own,) = diverge_and_post()
    own.rename(STORE / "notices")
    diverge_and_post()
    assert versions_told() == ["v2", "v4"]


def test_the_file_of_a_host_that_has_long_been_silent_goes():
    (own,) = diverge_and_post()
    os.utime(own.rename(own.with_name("0" * 16)), (0, 0))
    assert diverge_and_post() == [own]
