"""rclone takes every flag from a variable. Only those that say how to reach a remote may count."""

import os
from pathlib import Path

from support import messages
from support.remotes import holds, save

# Each of these alone would fail a transfer, leave files out of it, or put others into it.
MEANT_FOR_SOMETHING_ELSE = {
    "RCLONE_VERBOSE": 2,
    "RCLONE_LOG_LEVEL": "INFO",
    "RCLONE_LOG_FILE": "rclone.log",
    "RCLONE_EXCLUDE": "packs/**",
    "RCLONE_DRY_RUN": "true",
    "RCLONE_INTERACTIVE": "true",
    "RCLONE_MIN_AGE": "1d",
    "RCLONE_MAX_SIZE": "1k",
    "RCLONE_MAX_DEPTH": 1,
    "RCLONE_MAX_TRANSFER": "1k",
    "RCLONE_IGNORE_EXISTING": "true",
    "RCLONE_SUFFIX": ".old",
    "RCLONE_SEPARATOR": ",",
    "RCLONE_ABSOLUTE": "true",
}


def test_variables_that_choose_files_or_output_change_no_transfer(remote):
    remote.env = remote.env | MEANT_FOR_SOMETHING_ELSE
    save(1, 2)
    assert remote.moved("push", "out") == len(remote.packs()) > 0
    cut = remote.packs()[0]
    whole = cut.read_bytes()
    os.truncate(cut, 100)
    assert remote.moved("push", "out") == 1
    assert cut.read_bytes() == whole
    assert holds(remote.resumed(), 2)
    assert not Path("rclone.log").exists()


def test_a_backend_s_options_still_reach_it(s3):
    s3.name = ":s3:bucket/run"
    s3.env = {name.replace("CONFIG_TEST", "S3"): value for name, value in s3.env.items()}
    save(1)
    said = messages(s3("push", "out", env={"RCLONE_DRY_RUN": "true", "CKPTSAFE_LOG": "debug"}))
    assert s3.packs()
    assert {line.split()[-1] for line in said if "without" in line} == {"RCLONE_DRY_RUN"}


def test_the_settings_of_the_connection_still_reach_rclone(folder):
    save(1)
    assert "bwlimit" in folder("push", "out", env={"RCLONE_BWLIMIT": "x"}, status=1).stderr.lower()
