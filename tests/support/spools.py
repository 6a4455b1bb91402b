"""A spool in the test's folder, programs that use it, and the loss of its host."""

import os
from pathlib import Path

from .processes import start
from .product import SHIM, ckptsafe, protected
from .saves import program


class Spool:
    """With `held`, no keeper runs, so nothing drains until something waits for it."""

    def __init__(self, folder="spool", held=True, **settings):
        self.dir = Path(folder).absolute()
        self.own = self.dir / f".ckptsafe-spool-{os.geteuid()}"
        self.env = {"CKPTSAFE_SPOOL": self.dir, "CKPTSAFE_KEEPER": "off" if held else "on"}
        self.env |= {f"CKPTSAFE_{name.upper()}": value for name, value in settings.items()}

    def run(self, code, *args, env=None, **options):
        """Runs a snippet of support.saves.program to its end."""
        return protected(*program(code, *args), env=self.env | (env or {}), **options)

    def start(self, code, *args, env=None):
        return start(*program(code, *args), env={"LD_PRELOAD": SHIM} | self.env | (env or {}))

    def command(self, *args, env=None, **options):
        return ckptsafe(*args, env=self.env | (env or {}), **options)

    def drain(self, **options):
        return self.command("drain", **options)

    def names_in(self, folder):
        return sorted(path.name for path in (self.own / folder).glob("*"))

    def waiting(self):
        """The last names of the files that wait in it."""
        return sorted(name.partition(".")[2] for name in self.names_in("files"))

    def lose(self):
        """Puts it out of reach, as the loss of its host does."""
        self.dir.rename(self.dir.with_suffix(".lost"))

    def come_back(self):
        self.dir.with_suffix(".lost").rename(self.dir)


def tree(top="out"):
    """What an unprotected program sees below `top`, without ckptsafe's own files."""
    paths = (path.relative_to(top) for path in Path(top).rglob("*"))
    return sorted(str(path) for path in paths if ".ckptsafe" not in str(path))
