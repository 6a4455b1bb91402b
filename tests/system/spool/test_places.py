"""Where a spool may be, and that it is private to its user there."""

import os
import stat
import tempfile
from pathlib import Path

import pytest
from support import ckptsafe, log, messages, need_root, protected, report
from support.saves import epoch_in, program
from support.slow_mounts import slow_mount
from support.spools import Spool, tree

SAVE = "save('out/model.pt', 1); print(load('out/model.pt'))"


class SharedTemp:
    """A folder like /tmp, in which root and an ordinary user each have a spool."""

    def __init__(self, user):
        need_root()
        user.home.chmod(0o755)
        self.user, self.shim = user, user.copy_programs()
        self.spool = Spool(user.home / "tmp")
        self.spool.dir.mkdir()
        self.spool.dir.chmod(0o1777)
        self.theirs = self.spool.dir / f".ckptsafe-spool-{user.uid}"

    def run_as_user(self, code):
        argv = program(code, interpreter="/usr/bin/python3")
        return self.user.run(*argv, env=self.spool.env | {"LD_PRELOAD": self.shim})


@pytest.fixture
def shared(user):
    return SharedTemp(user)


def test_two_users_share_a_folder_and_neither_sees_or_drains_the_others_saves(shared, user):
    shared.spool.run("os.umask(0); save('out/model.pt', 5)")
    assert shared.run_as_user(f"os.umask(0); {SAVE}").stdout == "1\n"
    for own, uid in (shared.spool.own, 0), (shared.theirs, user.uid):
        assert (stat.S_IMODE(own.stat().st_mode), own.stat().st_uid) == (0o700, uid)
    assert "Permission denied" in user.run("ls", shared.spool.own / "files", status=2).stderr
    user.run("ckptsafe", "drain", env=shared.spool.env)
    saved = user.home / "out/model.pt"
    assert (epoch_in(saved), saved.stat().st_uid) == (1, user.uid)
    assert (tree(), shared.spool.waiting()) == ([], ["model.pt"])


@pytest.mark.parametrize("planted", ["folder", "symlink", "file"])
def test_what_another_user_has_put_under_our_name_is_not_used(shared, user, planted):
    own, target = shared.spool.own, Path("ours").absolute()
    target.mkdir(mode=0o700)
    command = {"folder": ["mkdir", "-m700"], "symlink": ["ln", "-s", target], "file": ["touch"]}
    user.run(*command[planted], own)
    (said,) = messages(shared.spool.run(SAVE))
    assert said.endswith("its folder there is not private to this user")
    assert (epoch_in("out/model.pt"), list(own.glob("*")), os.listdir(target)) == (1, [], [])
    assert "not private" in shared.spool.drain(status=1).stderr


def test_a_spool_in_dev_shm():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        spool = Spool(folder)
        done = spool.run(SAVE)
        assert (done.stdout, done.stderr, tree()) == ("1\n", "", [])
        assert log("out")[0]["epoch"] == epoch_in("out/model.pt") == 1


def test_a_spool_on_a_shared_filesystem_is_refused_and_saves_go_direct():
    with slow_mount("far"):
        (said,) = messages(Spool("far").run(SAVE))
    assert said.endswith("it is not on a local disk")
    assert (epoch_in("out/model.pt"), os.listdir("server")) == (1, [])


@pytest.mark.parametrize(
    "place",
    [
        *("out", "out/spool", ".", "a/../spool//", "~/spool", '"spool"', "link"),
        "it's a: $pool=*\\ é\t\n\udcff",
    ],
)
def test_any_local_folder_serves_however_it_is_spelt(place, tmp_path):
    os.mkdir("elsewhere")
    os.symlink("elsewhere", "link")
    env = {"CKPTSAFE_SPOOL": place, "CKPTSAFE_KEEPER": "off", "HOME": tmp_path}
    code = f"{SAVE}; os.chdir('out'); save('model.pt', 2); print(load('model.pt'))"
    done = protected(*program(code), env=env)
    assert (done.stdout, done.stderr, os.path.exists("out/model.pt")) == ("1\n2\n", "", False)
    assert report("out", "status", env={"CKPTSAFE_KEEPER": "off"})["spools"][0]["files"] == 2
    ckptsafe("-C", "out", "commit", env={"CKPTSAFE_KEEPER": "off"})
    assert [version["epoch"] for version in log("out")] == [2, 1]
    assert [file["path"] for file in report("out", "show")["files"]] == ["model.pt"]


@pytest.mark.parametrize(("text", "warns"), [("off", False), ("1", True), ("spool\r", True)])
def test_a_switchs_word_or_a_windows_line_end_names_no_folder(text, warns):
    done = protected(*program(SAVE), env={"CKPTSAFE_SPOOL": text, "CKPTSAFE_KEEPER": "off"})
    assert ("ignoring CKPTSAFE_SPOOL" in done.stderr) == warns
    assert (epoch_in("out/model.pt"), os.listdir()) == (1, ["out"])
