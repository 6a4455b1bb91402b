"""A copy of a damaged checkpoint is that damaged file, unless it would replace a good one."""

import os
import shlex
import sys
from pathlib import Path

import pytest
from support import ckptsafe, messages, protected, run
from support.saves import epoch_in, program


def python(code):
    return shlex.join([sys.executable, "-c", f"import shutil, tarfile, zipfile; {code}"])


OPEN_BOTH = "source, target = open('in/model.pt', 'rb'), open('out/model.pt', 'wb'); "
# These write over a file that is there.
OVERWRITING = {
    "cp": "cp -p in/model.pt out",
    "rsync": "rsync --checksum in/model.pt out",
    "redirection": "cat in/model.pt >out/model.pt",
    "bash's redirection": "bash -c 'cat in/model.pt >out/model.pt; :'",
    "shutil.copy": python("shutil.copy('in/model.pt', 'out')"),
    "shutil.copytree": python("shutil.copytree('in', 'out', dirs_exist_ok=True)"),
    "copyfileobj": python(OPEN_BOTH + "shutil.copyfileobj(source, target); target.close()"),
    "read, then write": python(
        "data = open('in/model.pt', 'rb').read(); open('out/model.pt', 'wb').write(data)"
    ),
    "tarfile": python("tarfile.open('in.tar').extractall('out')"),
    "zipfile": python("zipfile.ZipFile('in.zip').extractall('out')"),
}
COPIERS = OVERWRITING | {
    "tar": "tar -C out -xf in.tar",
    "git checkout": "git --git-dir=in/.git --work-tree=out checkout -q -- model.pt",
    "mv across filesystems": "mv far/model.pt out",
    "rsync in place": "rsync --inplace in/model.pt out",
}


@pytest.fixture
def damaged(filesystem):
    """The bytes of in/model.pt, which each copier has its own way to."""
    os.mkdir("in")
    os.mkdir("out")
    filesystem("tmpfs", name="far")
    run(*program("half_save('in/model.pt', 2).close()"))
    script = f"""
        cp model.pt ../far && tar -cf ../in.tar model.pt && git init -q && git add model.pt
        {sys.executable} -m zipfile -c ../in.zip model.pt
    """
    run("sh", "-ec", script, cwd="in")
    return Path("in/model.pt").read_bytes()


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_of_a_damaged_file_is_made_and_one_line_says_so(damaged, copier):
    done = protected("sh", "-c", COPIERS[copier])
    assert ["incomplete" in line for line in messages(done)] == [True]
    ckptsafe("-C", "out", "recover")
    assert Path("out/model.pt").read_bytes() == damaged


@pytest.mark.parametrize("copier", OVERWRITING)
def test_it_replaces_a_damaged_file(damaged, copier):
    Path("out/model.pt").write_bytes(damaged[:5000])
    protected("sh", "-c", COPIERS[copier])
    ckptsafe("-C", "out", "recover")
    assert Path("out/model.pt").read_bytes() == damaged


@pytest.mark.parametrize("copier", OVERWRITING)
def test_it_does_not_replace_a_good_one(damaged, copier):
    protected(*program("save('out/model.pt', 1)"))
    assert messages(protected("sh", "-c", COPIERS[copier]))
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/model.pt") == 1


def test_a_trainer_that_has_other_files_open_is_no_copier(damaged):
    code = "files = open('in/model.pt', 'rb'), open('in.tar'); half_save('out/last.pt', 3).close()"
    protected(*program(code))
    assert not Path("out/last.pt").exists()
