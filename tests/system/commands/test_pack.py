"""`ckptsafe pack`."""

from pathlib import Path

from support import ckptsafe
from support.saves import epoch_in


def test_packed_history_survives_an_unprotected_overwrite(three_epochs):
    ckptsafe("-C", "out", "pack")
    Path("out/model.pt").write_text("scribble")
    ckptsafe("-C", "out", "rollback", "epoch=3")
    assert epoch_in("out/model.pt") == 3
