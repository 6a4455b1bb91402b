"""`ckptsafe restore`."""

import os
from pathlib import Path

from support import ckptsafe, protected
from support.saves import epoch_in, program


def test_restore_copies_only_the_named_paths_and_the_copies_are_independent():
    protected(*program("save('out/model.pt', 1); save('out/optimizer.pt', 1)"))
    ckptsafe("-C", "out", "restore", "latest", "--to", "copy", "optimizer.pt")
    assert os.listdir("copy") == ["optimizer.pt"]
    Path("copy/optimizer.pt").write_text("scribble")
    ckptsafe("-C", "out", "verify")
    assert epoch_in("out/optimizer.pt") == 1
