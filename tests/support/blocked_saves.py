"""Saves in the spool that cannot drain."""

from pathlib import Path


def block(path):
    """Puts a file in the place of the folder that `path` is to drain into."""
    Path(path).parent.rename("moved")
    Path(path).parent.touch()


def unblock(path):
    Path(path).parent.unlink()
    Path("moved").rename(Path(path).parent)
