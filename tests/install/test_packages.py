"""Each way of installing gives an ordinary user the main job, away from the checkout."""

import contextlib
import json
import os
import platform
import re
import shutil
import signal
import zipfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, need_root, need_tool, pyenv, run, snapshot
from support.elf import needed_libraries, newest_glibc_needed
from support.saves import epoch_in, program

LIBC_S_OWN = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"}


def make(*words):
    return run("make", "-s", "-C", ROOT, f"BUILD={BUILD}", *words, env={"MAKEFLAGS": ""})


def assert_main_job_works(user, bin_folder, mount=True):
    def shell(line, code=""):
        argv = program(code, interpreter="python3")
        return user.run("sh", "-ec", line, "sh", *argv, env={"PATH": f"{bin_folder}:/usr/bin"})

    shell('ckptsafe run -- "$@"', "save('out/model.pt', 1); save('out/model.pt', 2)")
    failed = shell('eval "$(ckptsafe env)"; "$@"', "half_save('out/model.pt', 3).close()")
    assert "model.pt" in failed.stderr
    assert epoch_in(user.home / "out/model.pt") == 2

    # Only a keeper that the shim found and started can have packed these.
    shell('eval "$(ckptsafe env)"; "$@"', "save('other/model.pt', 1)")
    shell("timeout 60 sh -c 'until ls other/.ckptsafe/packs/* 2>&-; do sleep 0.1; done'")

    if mount:
        shell("mkdir history; ckptsafe mount out history; cp history/epochs/1/model.pt first")
        shell("ckptsafe unmount history")
        assert epoch_in(user.home / "first") == 1

    shell("ckptsafe -C out rollback epoch=1")
    assert shell('ckptsafe run -- "$@"', "print(load('out/model.pt'))").stdout == "1\n"
    assert json.loads(shell("ckptsafe -C out log --json").stdout)[0]["epoch"] == 1


def test_an_installed_tree_works_after_it_is_moved(user):
    make("install", "PREFIX=/opt/ckptsafe", f"DESTDIR={user.home}/staging area")
    os.rename(user.home / "staging area/opt/ckptsafe", user.home / "moved")
    assert_main_job_works(user, user.home / "moved/bin")


def test_uninstall_removes_every_file(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    assert (tmp_path / "lib/ckptsafe/libckptsafe.so").exists()
    make("uninstall", f"PREFIX={tmp_path}")
    assert set(snapshot(tmp_path).values()) == {"folder"}


def test_without_libfuse_all_but_the_mount_is_installed(user):
    make("install", f"PREFIX={user.home}/local", "PKG_CONFIG=false")
    assert os.listdir(user.home / "local/bin") == ["ckptsafe"]
    assert_main_job_works(user, user.home / "local/bin", mount=False)


@pytest.fixture
def installed_deb(tmp_path):
    """The package, installed by dpkg into overlays that only this mount namespace sees."""
    need_root()
    make("deb", f"DIST={tmp_path}")
    with contextlib.ExitStack() as stack:
        for folder in "/usr", "/var/lib/dpkg", "/var/cache", "/var/log":
            upper, work = (tmp_path / f"{kind}{folder}" for kind in ("upper", "work"))
            upper.mkdir(parents=True), work.mkdir(parents=True)
            layers = f"lowerdir={folder},upperdir={upper},workdir={work}"
            run("mount", "-t", "overlay", "-o", layers, "overlay", folder)
            stack.callback(run, "umount", "--lazy", folder)
        run("dpkg", "--no-triggers", "--install", *tmp_path.glob("*.deb"))
        yield


def test_the_deb_installs_works_and_is_removed(installed_deb, user):
    assert_main_job_works(user, "/usr/bin")
    run("dpkg", "--no-triggers", "--remove", "ckptsafe")
    assert not Path("/usr/bin/ckptsafe").exists() and not Path("/usr/lib/ckptsafe").exists()


def test_the_manual_s_fstab_line_mounts_for_the_directory_s_owner(installed_deb, user):
    user.run("ckptsafe", "run", "--", *program("save('out/model.pt', 1)", interpreter="python3"))
    user.run("mkdir", "history")
    (line,) = [line for line in (ROOT / "docs/install.md").open() if "fuse.ckptsafe-mount" in line]
    Path("fstab").write_text(line.replace("/data/run", str(user.home)))

    run("mount", "--fstab", "fstab", user.home / "history")

    user.run("cmp", "history/latest/model.pt", "out/model.pt")
    run("umount", user.home / "history")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by pip from a git+file:// URL, of a repository that holds the working tree."""
    folder = tmp_path_factory.mktemp("wheel")
    clone = folder / "ckptsafe"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "dist"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init"], ["add", "."], ["commit", "--message", "The working tree"]:
        run("git", "-C", clone, *identity, *command)
    run(pyenv("wheel"), "-m", "pip", "wheel", f"git+file://{clone}", cwd=folder, timeout=900)
    return next(folder.glob("*.whl"))


def test_the_wheel_works_in_a_venv(wheel, user):
    user.run("python3", "-m", "venv", "venv")
    user.run("venv/bin/pip", "install", "--no-index", shutil.copy(wheel, user.home))
    assert_main_job_works(user, user.home / "venv/bin")


def test_the_wheel_needs_only_glibc_2_28_and_for_the_mount_libfuse(wheel):
    zipfile.ZipFile(wheel).extractall()
    assert "manylinux_2_28" in wheel.name
    for name, others in ("libckptsafe.so", 0), ("scripts/ckptsafe", 0), ("ckptsafe-mount", 1):
        (path,) = Path().rglob(name)
        assert newest_glibc_needed(path) <= (2, 28)
        foreign = needed_libraries(path) - LIBC_S_OWN
        assert [library.partition(".")[0] for library in foreign] == ["libfuse3"] * others


def conda(name, version):
    need_tool("micromamba")
    return Path(run(ROOT / "tools/conda-program", name, version).stdout.strip()).parent


@pytest.fixture
def libc():
    if platform.machine() != "x86_64":
        pytest.skip("the old glibc is for x86-64")
    return conda("sysroot_linux-64", "2.28") / "x86_64-conda-linux-gnu/sysroot/lib64"


def test_the_wheel_does_the_main_job_on_a_real_glibc_2_28(wheel, libc):
    """The symbol versions do not show what the shim looks up while it runs."""
    python = conda("python", "3.11") / "bin/python"
    run(pyenv("wheel"), "-m", "pip", "install", "--no-index", "--prefix", "local", wheel)
    shim, command = Path("local/lib/ckptsafe/libckptsafe.so").resolve(), "local/bin/ckptsafe"

    def on_old(*argv, **options):
        return run(libc / "ld-2.28.so", "--library-path", libc, *argv, **options)

    def protected(code, **options):
        return on_old(*program(code, interpreter=python), env={"LD_PRELOAD": shim}, **options)

    assert protected("print(os.confstr('CS_GNU_LIBC_VERSION'))").stdout == "glibc 2.28\n"
    saves = """
        for epoch in 1, 2, 3:
            save("out/model.pt", epoch)
            save("out/optimizer.pt.tmp", epoch)
            os.rename("out/optimizer.pt.tmp", "out/optimizer.pt")
        save("out/model.pt", 4)
        half_save("out/optimizer.pt", 4), die()
    """
    assert protected(saves, status=-signal.SIGKILL).stderr == ""
    loads = "print(load('out/model.pt'), load('out/optimizer.pt'), sorted(os.listdir('out')))"
    assert protected(loads).stdout == "3 3 ['model.pt', 'optimizer.pt']\n"
    versioned = """
        import ctypes
        libc, seen = ctypes.CDLL(None), []
        libc.realpath.restype = ctypes.c_char_p
        assert libc.realpath(b"out", None) == os.path.abspath(b"out")
        ACTIONRETVAL, SKIP_SUBTREE = 16, 2  # which the oldest version of nftw() lacks
        visitor = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)
        visit = visitor(lambda path: seen.append(path) or SKIP_SUBTREE)
        assert libc.nftw(b"out", visit, 4, ACTIONRETVAL) == 0 and seen == [b"out"]
        assert libc.aio_error(ctypes.create_string_buffer(256)) == 0
    """
    protected(versioned)
    on_old(command, "-C", "out", "pack")
    on_old(command, "-C", "out", "rollback", "epoch=1")
    assert protected(loads).stdout.startswith("1 1 ")


def test_no_wrapper_is_a_dead_end_on_glibc_2_28(wheel, libc):
    def defined(*paths):
        lines = run("nm", "-D", "--defined-only", "-j", *paths).stdout.split()
        return {line.partition("@")[0] for line in lines}

    zipfile.ZipFile(wheel).extractall()
    lacking = defined(*Path().rglob("libckptsafe.so")) - defined(libc / "libc-2.28.so")
    lacking -= {name for name in defined(libc / "librt.so.1") if name.startswith(("aio_", "lio_"))}
    assert lacking == set(
        re.findall(r'{"(\w+)", own_', (ROOT / "preload/libc/fallbacks.c").read_text())
    )
