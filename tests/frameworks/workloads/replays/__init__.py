"""Writers that are too big to install, or too slow for CI, reduced to their file operations.

Each is a class of two methods, which work in the folder of the checkpoints. save(state, n) writes
the nth checkpoint. resume(state) finds one as the writer would, loads it and returns its n, or
returns None if it finds none. Like the writer, it fails on a file that is missing or cut short.
"""

from . import in_files, in_folders, in_own_formats


def by_name(name):
    return (vars(in_files) | vars(in_folders) | vars(in_own_formats))[name]()
