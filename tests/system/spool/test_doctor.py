"""`doctor` suggests a spool where one would help, and checks the one that is set."""

import os
import re
from pathlib import Path

import pytest
from support import ckptsafe, report
from support.slow_mounts import slow_mount
from support.spools import Spool


def spool_check(place, status=0, **settings):
    checks = report("out", "doctor", env=Spool(place, **settings).env, status=status)["checks"]
    return next((check["holds"], check["detail"]) for check in checks if check["name"] == "spool")


def test_a_slow_directory_gets_the_setting_and_the_ratio_and_no_file_is_left():
    scratch = Path("my scratch").absolute()
    scratch.mkdir()
    with slow_mount("out", "--write-rate=200k") as mount:
        advice = report("out", "doctor", env={"TMPDIR": scratch})["spool_advice"]
        assert mount.traffic() < 1 << 20  # which bounds its time
        said = ckptsafe("-C", "out", "doctor", env={"TMPDIR": scratch}).stdout
    assert advice["ratio"] == pytest.approx(
        advice["bytes_per_second"] / advice["directory_bytes_per_second"], rel=0.01
    )
    assert re.search(r"spool +try +with CKPTSAFE_SPOOL=('/.*'|/\S*), .* \d+ times as fast", said)
    assert os.listdir("server") == os.listdir(scratch) == []
    Path("new").mkdir()
    assert not report("new", "doctor", env={"CKPTSAFE_SPOOL": advice["spool"]})["spool_advice"]


def test_nothing_is_suggested_for_a_directory_in_memory(filesystem):
    assert report(filesystem(), "doctor", status=1)["spool_advice"] is None


def test_the_spool_that_is_set_is_checked_and_not_made(filesystem):
    with slow_mount():
        os.chmod(".", 0o755)
        assert spool_check("a/b", spool_max="1G")[0] == "yes"
        assert "does not fit" in spool_check("a/b", spool_max="1M")[1]
        assert "takes memory" in spool_check(filesystem("tmpfs", 2048))[1]
        assert "not on a local disk" in spool_check("out/spool", status=1)[1]
        Spool("open").own.mkdir(parents=True, mode=0o755)
        assert "not private" in spool_check("open", status=1)[1]
        Path("shared").mkdir()
        Path("shared").chmod(0o777)
        assert "other users can take it away" in spool_check("shared")[1]
    assert not Path("a").exists()


def test_a_spool_on_the_directorys_own_disk_gains_nothing():
    os.mkdir("out")
    holds, detail = spool_check("spool", spool_max="1G")
    assert (holds, detail.endswith("gains nothing")) == ("weaker", True)
    assert re.search("durable +weaker +once it has drained", Spool().command("doctor").stdout)
