"""Filesystems that lack something. Training goes on, and one line says what is weaker."""

import errno
import os

import pytest
from crash.rig.faults import AsUser, Fault
from crash.rig.layouts import LAYOUTS, number_of
from crash.rig.life import Life
from support import BUILD, OFFLINE, ckptsafe, messages, need_tool, protected, run, start, wait_for
from support.saves import epoch_in, program

THREE = LAYOUTS["three-files"]
NO_RENAME = Fault(errno.ENOSYS, "1+", "rename,renameat,renameat2")


def live_numbers(life):
    return {number_of(path) for path in life.layout.resumed_from(life.folder)}


def go_through_everything(life, fault):
    done = life.save(3, fault)
    assert done.returncode == 0 and len(messages(done)) <= 1, done.stderr
    for operation in (life.pack, lambda fault: life.rollback(1, fault), life.prune):
        done = operation(fault)
        assert done.returncode == 0, done.stderr
        life.check()


@pytest.mark.parametrize(
    "fault",
    [
        Fault(errno.EPERM, "1+", "link,linkat"),
        Fault(errno.EMLINK, "1+", "link,linkat"),
        Fault(errno.EOPNOTSUPP, "1+", "ioctl,copy_file_range,fallocate,sync_file_range"),
        Fault(errno.EPERM, "1+", "symlink,symlinkat"),
        Fault(errno.EINVAL, "1+", "renameat2"),
        Fault(errno.EOPNOTSUPP, "1+", "fchmod,fchown,fgetxattr,fsetxattr,fremovexattr"),
    ],
    ids=lambda fault: f"{fault.among} {errno.errorcode[fault.action]}",
)
def test_everything_works_without_a_call(memory, fault):
    go_through_everything(Life(memory / "out", THREE, saves=0), fault)


@pytest.mark.parametrize(
    "fault", [Fault(), Fault(errno.ENOLCK, "1+", "flock")], ids=["", "no flock"]
)
def test_everything_works_on_bindfs(memory, tmp_path, fault):
    os.mkdir("view")
    run(need_tool("bindfs"), memory, "view")
    go_through_everything(Life(tmp_path / "view" / "out", THREE, saves=0), fault)


def test_a_write_error_on_a_shared_filesystem_spoils_the_whole_pack(memory, tmp_path):
    """There, it may be the late report that an earlier content's bytes were refused."""
    os.mkdir("view")
    run(need_tool("bindfs"), memory, "view")
    first, second = (Life(tmp_path / "view" / name, LAYOUTS["one-file"]) for name in "ab")
    for life in first, second:
        life.recover()
    calls = [call for call in first.pack(Fault(among="pwrite64")).calls if call.count]
    last_blob = [call for call in calls if "/packs/" in call.path and call.result > 9999][-1]
    done = second.pack(Fault(errno.EDQUOT, last_blob.count, "pwrite64"))
    assert "/packs/" in done.hit.path and os.listdir(second.folder / ".ckptsafe/packs") == []
    second.check()


@pytest.mark.parametrize("claims", ["off", "500K"], ids=["no free inodes", "a tiny disk too"])
def test_everything_works_on_an_rclone_mount(memory, tmp_path, claims):
    """What it claims to have free is made up, and must cost no version."""
    os.mkdir("view")
    options = ("--config", "/dev/null", "--vfs-cache-mode", "writes", "--cache-dir", "cache")
    options += "--vfs-disk-space-total-size", claims
    remote = memory if claims == "off" else ":memory:bucket"
    with start(*OFFLINE, need_tool("rclone"), "mount", remote, "view", *options):
        wait_for(lambda: os.path.ismount("view"), "the mount")
        go_through_everything(Life(tmp_path / "view" / "out", THREE, saves=0), Fault())


def test_everything_works_with_the_store_on_another_device(memory, tmp_path):
    life = Life(memory / "out", THREE, saves=0, env={"CKPTSAFE_STORE": tmp_path / "stores"})
    go_through_everything(life, Fault())
    assert not (life.folder / ".ckptsafe").exists()


def test_without_rename_one_line_says_that_saves_are_not_atomic(memory):
    life = Life(memory / "out", THREE, saves=0)
    done = life.save(3, NO_RENAME)
    assert done.returncode == 0
    assert ["not atomic" in line for line in messages(done)] == [True]
    life.check()


def test_on_an_object_store_s_mount_saves_go_through_with_one_warning(memory, tmp_path):
    os.mkdir("view")
    run(BUILD / "crash/bucket", tmp_path / "view", cwd=memory)
    code = """
        for epoch in 1, 2:
            save("view/out/model.pt", epoch)
            save(f"view/out/checkpoint-{epoch}/model.pt", epoch)
    """
    for _ in range(2):
        assert ["unprotected" in line for line in messages(protected(*program(code)))] == [True]
    saved = {str(path.relative_to(memory)): epoch_in(path) for path in memory.rglob("*.pt")}
    assert saved == {f"out/checkpoint-{n}/model.pt": n for n in (1, 2)} | {"out/model.pt": 2}
    assert [path.name.startswith(".ckptsafe-probe-") for path in memory.rglob(".*")] == [True]
    assert "upload" in ckptsafe("-C", "view/out", "doctor", status=1).stdout


def make_read_only(store):
    run("mount", "--bind", "-o", "ro", store, store)


def make_newer(store):
    (store / "format").write_text("ckptsafe store format 99\n")


def make_a_file(store):
    run("rm", "-r", store)
    store.write_text("somebody else's")


@pytest.mark.parametrize("spoil", [make_read_only, make_newer, make_a_file])
def test_with_an_unusable_store_saves_stay_atomic_and_one_line_says_so(memory, spoil):
    life = Life(memory / "out", THREE)
    life.recover()
    spoil(life.folder / ".ckptsafe")
    assert ["history" in line for line in messages(life.save(2))] == [True]
    assert live_numbers(life) == {5}
    assert life.save(1, Fault("kill", 2, "write")).hit
    life.check_whole()


def test_so_they_do_with_another_users_store(user):
    life = Life(user.home / "out", THREE)
    life.recover()
    for path in (life.folder, *life.live_files()):
        os.chown(path, user.uid, user.gid)
    done = life.save(2, AsUser(user))
    assert ["history" in line for line in messages(done)] == [True]
    assert live_numbers(life) == {5}
