"""What a mount refuses."""

import errno
import hashlib
import os

from support import ckptsafe
from support.history_mount import HISTORY, error_of, weights


def test_nothing_else_can_be_changed(mounted):
    file = HISTORY / "versions/v1/model.pt"
    changes = [
        (file.write_bytes, b""),
        (file.unlink,),
        (file.chmod, 0o600),
        (os.truncate, file, 0),
        (file.rename, file.with_name("other.pt")),
        (file.with_name("new.pt").touch,),
        ((HISTORY / "tags/new").symlink_to, "../versions/v1"),
        ((HISTORY / "new").mkdir,),
    ]
    assert {error_of(*change) for change in changes} == {errno.EROFS}


def test_a_busy_mount_stays_unless_the_unmount_is_lazy(mounted):
    with (HISTORY / "versions/v1/model.pt").open("rb") as file:
        assert "busy" in ckptsafe("unmount", HISTORY, status=1).stderr
        ckptsafe("unmount", "--lazy", HISTORY)
        assert hashlib.sha256(file.read()).digest() == hashlib.sha256(weights(1)).digest()
    assert os.listdir(HISTORY) == []
