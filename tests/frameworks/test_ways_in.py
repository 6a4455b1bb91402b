"""Every way of writing a checkpoint ends in history, under Debian's Python and conda's."""

import os
import textwrap
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, messages, protected, pyenv, run, snapshot, start, wait_for
from support.saves import epoch_in, program, wait_until_paused

# Each writes `data` to out/model.pt, over an earlier file.
REPLACING = {
    "own temp file": """
        with open("out/model.pt.tmp", "wb") as file:
            file.write(data)
        os.replace("out/model.pt.tmp", "out/model.pt")
    """,
    "mkstemp elsewhere": """
        import tempfile
        fd, path = tempfile.mkstemp(dir=".")
        os.write(fd, data), os.close(fd), os.rename(path, "out/model.pt")
    """,
    "descriptor relative to a folder": """
        fd = os.open("model.pt", os.O_WRONLY | os.O_TRUNC, dir_fd=os.open("out", os.O_PATH))
        os.chdir("/"), os.write(fd, data), os.close(fd)
    """,
    "through a symlink": """
        os.symlink("out/model.pt", "link.pt")
        with open("link.pt", "wb") as file:
            file.write(data)
    """,
    "dup": """
        with open("out/model.pt", "wb", 0) as file:
            file.write(data[:100])
            copy = os.dup(file.fileno())
        os.write(copy, data[100:]), os.close(copy)
    """,
    "closed by dup2": """
        file = open("out/model.pt", "wb", 0)
        file.write(data), os.dup2(0, file.fileno())
    """,
    "closed by closerange": """
        os.write(os.open("out/model.pt", os.O_WRONLY | os.O_TRUNC), data), os.closerange(3, 100)
    """,
    "a forked child closes its copy": """
        with open("out/model.pt", "wb", 0) as file:
            file.write(data[:100])
            if os.fork() == 0:
                file.close(), os._exit(0)
            os.wait(), file.write(data[100:])
    """,
    "a forked child saves": """
        if os.fork() == 0:
            with open("out/model.pt", "wb") as file:
                file.write(data)
            os._exit(0)
        os.wait()
    """,
    "vfork in mid-save": """
        with open("out/model.pt", "wb", 0) as file:
            file.write(data[:100]), subprocess.run(["true"]), file.write(data[100:])
    """,
    "threads": """
        import threading
        fd = os.open("out/model.pt", os.O_WRONLY | os.O_TRUNC)
        jobs = [(os.pwrite, (fd, data[at : at + 999], at)) for at in range(0, len(data), 999)]
        for call, args in [*jobs, (os.close, (fd,))]:
            thread = threading.Thread(target=call, args=args)
            thread.start(), thread.join()
    """,
    "never closed": "os.write(os.open('out/model.pt', os.O_WRONLY | os.O_TRUNC), data)",
    "never closed, _exit": """
        os.write(os.open("out/model.pt", os.O_WRONLY | os.O_TRUNC), data), os._exit(0)
    """,
    "stdio, never flushed": """
        import ctypes
        libc = ctypes.CDLL(None)
        libc.fopen.restype = ctypes.c_void_p
        libc.fwrite(data, 1, len(data), ctypes.c_void_p(libc.fopen(b"out/model.pt", b"wb")))
    """,
}

IN_PLACE = {
    "r+": """
        with open("out/model.pt", "r+b") as file:
            file.write(data), file.truncate()
    """,
    "append": """
        with open("out/model.pt", "ab") as file:
            file.truncate(0), file.write(data)
    """,
    "shared mapping": """
        import mmap
        with open("out/model.pt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:] = data
    """,
    "shell redirection": "subprocess.run('cat > out/model.pt', shell=True, input=data)",
    "bash redirection": "subprocess.run(['bash', '-c', 'cat > out/model.pt; :'], input=data)",
    "a child's standard output": """
        with open("out/model.pt", "wb") as file:
            subprocess.run(["cat"], input=data, stdout=file)
    """,
    "exec in mid-save": """
        os.dup2(os.open("out/model.pt", os.O_WRONLY | os.O_TRUNC), 1), os.write(1, data[:100])
        with open("rest", "wb") as file:
            file.write(data[100:])
        os.execvp("cat", ["cat", "rest"])
    """,
    "renamed while open": """
        with open("out/.partial", "wb") as file:
            os.rename("out/.partial", "out/model.pt"), file.write(data)
    """,
}


@pytest.fixture(params=["Debian", "conda"])
def launch(request):
    interpreter = "/usr/bin/python3" if request.param == "Debian" else pyenv("classic")

    def launch(code, data="b''", **options):
        source = f"data = {data}\n{textwrap.dedent(code)}"
        return protected(*program(source, interpreter=interpreter), **options)

    launch("save('out/model.pt', 1)")
    return launch


def restored_epochs():
    for version in log("out"):
        copy = f"copy-{version['version']}"
        ckptsafe("-C", "out", "restore", f"v{version['version']}", "--to", copy)
        yield epoch_in(f"{copy}/model.pt")


@pytest.mark.parametrize("way", REPLACING | IN_PLACE)
def test_the_new_file_is_live_and_both_are_in_history(launch, way):
    assert launch((REPLACING | IN_PLACE)[way], "state(2)").stderr == ""
    assert epoch_in("out/model.pt") == 2
    assert list(restored_epochs()) == [2, 1]
    assert sorted(os.listdir("out")) == [".ckptsafe", "model.pt"]


@pytest.mark.parametrize("way", REPLACING)
def test_a_cut_file_replaces_nothing(launch, way):
    done = launch(REPLACING[way], "state(2)[:10_000]")
    assert epoch_in("out/model.pt") == 1
    assert any("model.pt" in line for line in messages(done))


@pytest.mark.parametrize(
    "change",
    [
        "file = open('out/model.pt', 'r+b', 0); file.write(state(2)[:10_000]); die()",
        "subprocess.run(['sh', '-c', 'exec sh -c \"echo junk; kill -9 \\\\$$\" >out/model.pt'])",
        "os.truncate('out/model.pt', 0); die()",
    ],
    ids=["r+", "redirection", "truncate"],
)
def test_recovery_undoes_an_unfinished_change_in_place(launch, change):
    before = snapshot("out")
    launch(change, status=None)
    ckptsafe("-C", "out", "recover")
    assert snapshot("out") == before


def test_recovery_never_undoes_an_append(launch):
    before = Path("out/model.pt").read_bytes()
    launch(
        "file = open('out/model.pt', 'ab', 0); file.write(data); die()",
        before[:10_000],
        status=None,
    )
    ckptsafe("-C", "out", "recover")
    assert Path("out/model.pt").read_bytes() == before + before[:10_000]


def test_a_folder_that_is_renamed_into_place_is_one_version(launch):
    code = """
        for step in 10, 20:
            save(f"run/step_{step}.tmp/model.pt", 1), save(f"run/step_{step}.tmp/optimizer.pt", 1)
            os.rename(f"run/step_{step}.tmp", f"run/step_{step}")
    """
    launch(code)
    assert [version["step"] for version in log("run")] == [20, 10]
    assert {file["path"] for file in log("run")[0]["files"]} == {
        f"step_{step}/{name}.pt" for step in (10, 20) for name in ("model", "optimizer")
    }


def test_a_rotated_checkpoint_and_the_link_to_it_can_be_had_back(launch):
    code = """
        for epoch in 1, 2, 3:
            save(f"run/epoch={epoch}.ckpt", epoch)
            if epoch > 1:
                os.remove("run/last.ckpt"), os.remove(f"run/epoch={epoch - 1}.ckpt")
            os.symlink(f"epoch={epoch}.ckpt", "run/last.ckpt")
    """
    launch(code)
    ckptsafe("-C", "run", "rollback", "epoch=1")
    assert snapshot("run").keys() == {"epoch=1.ckpt", "last.ckpt"}
    assert os.readlink("run/last.ckpt") == "epoch=1.ckpt"
    assert epoch_in("run/last.ckpt") == 1


def test_a_rotation_that_is_seen_under_way_stays_in_its_checkpoint_s_version():
    code = """
        save("out/step_1/model.pt", 1), save("out/step_2/model.pt", 2)
        os.remove("out/step_1/model.pt")
    """
    slowly = [
        "strace",
        "-qqo",
        "/dev/null",
        "-P",
        "out/step_1/model.pt",
        "-e",
        "inject=unlinkat:delay_exit=1s",
    ]
    with start(*slowly, "env", f"LD_PRELOAD={SHIM}", *program(code)) as writer:
        wait_for(
            lambda: (
                Path("out/step_2/model.pt").exists() and not Path("out/step_1/model.pt").exists()
            )
        )
        log("out")
        assert writer.wait() == 0
    assert [version["step"] for version in log("out")] == [2, 1]


def test_listings_show_neither_the_store_nor_a_staged_file(launch):
    code = """
        import glob
        file = half_save("out/model.pt", 2)
        print(os.listdir("out"), [entry.name for entry in os.scandir("out")], glob.glob("out/.*"))
        subprocess.run("ls -A out; find out -mindepth 1; echo out/.[a-z]*", shell=True)
        file.write(state(2)[10_000:])
    """
    listings = ["['model.pt'] ['model.pt'] []", "model.pt", "out/model.pt", "out/.[a-z]*"]
    assert launch(code, env={"PYTHONUNBUFFERED": 1}).stdout.splitlines() == listings


def test_a_weak_name_given_relative_to_a_checkpoints_folder_is_protected(launch):
    launch(
        "os.mkdir('checkpoints'); os.chdir('checkpoints');os.path.exists('a.pkl'); save('a.pkl', 1)"
    )
    assert log("checkpoints")[0]["epoch"] == 1


def test_a_log_beside_the_checkpoints_can_be_followed():
    code = "save('out/model.pt', 1); print('step', file=open('out/train.log', 'w', 1)); pause()"
    with start(*program(code), env={"LD_PRELOAD": SHIM}) as writer:
        wait_until_paused(writer)
        assert Path("out/train.log").read_text() == "step\n"


def test_a_data_set_is_left_alone_and_that_is_said_once():
    done = protected(*program("for i in range(1500): save(f'data/sample_{i}.pt', 1)"))
    assert len(messages(done)) == 1
    assert len(snapshot("data")) == 1500


def test_the_keeper_is_not_a_child_that_wait_could_see(launch):
    code = """
        save("fresh/model.pt", 1)
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print(len(os.listdir("/proc/self/task")))
    """
    assert launch(code).stdout == "1\n"


def test_doctor_tells_a_static_program_from_one_that_the_shim_reaches():
    Path("main.c").write_text("int main(void) { return 0; }")
    run("cc", "-static", "main.c", "-o", "program")
    assert "static" in ckptsafe("doctor", "--", "./program", status=1).stdout
    run("cc", "main.c", "-o", "program")
    ckptsafe("doctor", "--", "./program")
