"""An ordinary user, who cannot read the checkout."""

import os
import pwd
import shutil
from pathlib import Path

from .processes import run
from .product import CKPTSAFE, MOUNT, SHIM


class User:
    """`nobody` when the tests run as root, else the caller, with a fresh home folder."""

    def __init__(self, home):
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.uid, self.gid = account.pw_uid, account.pw_gid
        self.home = Path(home)
        self.bin = self.home / "bin"
        self.own(self.home)

    def own(self, path):
        run("chown", "-R", f"{self.uid}:{self.gid}", path)

    def copy_programs(self):
        """Puts the three built files on this user's PATH, and returns the shim."""
        self.bin.mkdir()
        for program in (CKPTSAFE, MOUNT, SHIM):
            shutil.copy(program, self.bin)
        return self.bin / SHIM.name

    def run(self, *argv, env=None, **options):
        """run() as this user, by default in the home folder."""
        if os.geteuid() == 0:
            options |= {"user": self.uid, "group": self.gid, "extra_groups": []}
        settings = {"HOME": self.home, "XDG_STATE_HOME": "", "PATH": f"{self.bin}:/usr/bin:/bin"}
        return run(*argv, env=settings | (env or {}), **({"cwd": self.home} | options))
