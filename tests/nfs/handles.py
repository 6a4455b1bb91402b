"""Follows a file on the server as a client does: by a handle, which does not keep it alive."""

import ctypes
import errno
import os
import struct

from inside import DISK

LIBC = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, HANDLE_MAX = -100, 128


def handle_of(path):
    handle = ctypes.create_string_buffer(struct.pack("Ii", HANDLE_MAX, 0) + bytes(HANDLE_MAX))
    mount = ctypes.byref(ctypes.c_int())
    failed = LIBC.name_to_handle_at(AT_FDCWD, os.fsencode(path), handle, mount, 0)
    assert not failed, os.strerror(ctypes.get_errno())
    return handle


def links_of(handle):
    """0 for a file that has lost its last name, and None once the server has freed it."""
    disk = os.open(DISK, os.O_RDONLY)
    file = LIBC.open_by_handle_at(disk, handle, os.O_PATH)
    os.close(disk)
    if file < 0:
        assert ctypes.get_errno() == errno.ESTALE, os.strerror(ctypes.get_errno())
        return None
    links = os.fstat(file).st_nlink
    os.close(file)
    return links
