"""What protected programs see of saves that wait in the spool, and what everyone else sees."""

import os
import stat
from pathlib import Path

import pytest
from support import log, messages, need_root, need_tool, run, snapshot, wait_for
from support.saves import epoch_in, program, wait_until_paused
from support.spools import Spool, tree


@pytest.fixture
def spool():
    return Spool()


def test_a_save_shows_at_once_here_and_elsewhere_once_it_has_drained(spool):
    spool.run("save('out/model.pt', 1)")
    spool.drain()
    done = spool.run("""
        save('out/model.pt', 2); save('out/new.pt', 3)
        print(load('out/model.pt'), load('out/new.pt'), sorted(os.listdir('out')))
        print(os.path.getsize('out/new.pt') == len(state(3)), os.path.islink('out/new.pt'))
    """)
    assert (done.stdout, done.stderr) == ("2 3 ['model.pt', 'new.pt']\nTrue False\n", "")
    assert (tree(), epoch_in("out/model.pt")) == (["model.pt"], 1)
    spool.drain()
    assert (epoch_in("out/model.pt"), epoch_in("out/new.pt")) == (2, 3)


def test_children_and_other_programs_see_it_without_a_drain(spool):
    with spool.start("""
        save('out/checkpoint-1/model.pt', 1)
        subprocess.run('''cp -rp out/checkpoint-1 copy; ls out/*; find out -name "*.pt" -size +1k
            realpath out/checkpoint-1/model.pt; tar cf - out | tar tf -''', shell=True, check=True,
            stdout=sys.stderr)
        pause()
    """) as writer:
        wait_until_paused(writer)
        assert spool.run("print(load('copy/model.pt'))").stdout == "1\n"
        assert tree() == ["checkpoint-1"]
        assert writer.communicate("\n")[1].splitlines() == [
            "model.pt",
            "out/checkpoint-1/model.pt",
            os.path.abspath("out/checkpoint-1/model.pt"),
            *("out/", "out/checkpoint-1/", "out/checkpoint-1/model.pt"),
        ]


def test_a_child_that_cannot_see_the_spool_waits_for_what_it_is_given(spool):
    Path("size.c").write_text("""
        #include <sys/stat.h>
        int main(int count, char **words) { struct stat s; return stat(words[count - 1], &s) < 0; }
    """)
    run("cc", "-static", "size.c", "-o", "exists")
    done = spool.run("""
        save('out/1.pt', 1)
        subprocess.run(['./exists', 'size.c'], check=True)
        print(os.listdir(os.environ['CKPTSAFE_SPOOL'] + f'/.ckptsafe-spool-{os.geteuid()}/files'))
        subprocess.run(['./exists', 'out/1.pt'], check=True)
        save('out/2.pt', 2)
        assert os.system('./exists out/2.pt') == 0
        save('out/3.pt', 3)
        subprocess.run('test -e out/3*', shell=True, env={}, check=True)
    """)
    assert done.stdout.endswith(".1.pt']\n")


def test_calls_on_names_that_wait_fail_as_they_would_on_real_ones(spool):
    code = """
        save('out/checkpoint-1/model.pt', 1); save('out/checkpoint-1/gone.pt', 1)
        os.remove('out/checkpoint-1/gone.pt'); os.chdir('out')
        for call in '''open('checkpoint-1/model.pt', 'xb') | os.mkdir('checkpoint-1/model.pt')
            | os.rmdir('checkpoint-1') | os.remove('checkpoint-1')
            | os.rmdir('checkpoint-1/model.pt')
            | os.remove('checkpoint-1/gone.pt') | os.stat('checkpoint-1/gone.pt')
            | open('checkpoint-1/gone.pt', 'r+b') | os.rename('checkpoint-1/gone.pt', 'x.pt')
            | os.symlink('x', 'checkpoint-1/model.pt') | os.listdir('checkpoint-1/model.pt')
            | os.stat('checkpoint-1/model.pt/') | os.readlink('checkpoint-1/model.pt')
            | os.rename('checkpoint-1/model.pt', '/dev/shm/model.pt') | save('checkpoint-1', 2)
            | open('missing/model.pt', 'wb') | os.rename('checkpoint-1/model.pt', 'missing/a.pt')
            | os.rename('checkpoint-1/model.pt', 'checkpoint-1')'''.split('|'):
            try:
                print(call.strip(), eval(call.strip()))
            except OSError as error:
                print(call.strip(), error.strerror)
    """
    spooled = spool.run(code)
    spool.drain()
    os.rename("out", "spooled")
    assert (spooled.stdout, spooled.stderr) == (run(*program(code)).stdout, "")
    assert snapshot("spooled") == snapshot("out")


def test_a_folder_that_is_yet_to_be_renamed_can_be_entered_and_held(spool):
    done = spool.run("""
        save('out/tmp-checkpoint-1/model.pt', 1)
        held = os.open('out/tmp-checkpoint-1', os.O_RDONLY)
        os.rename('out/tmp-checkpoint-1', 'out/checkpoint-1'); os.fsync(os.open('out', os.O_RDONLY))
        print(os.listdir('out'), os.listdir(held), os.stat('model.pt', dir_fd=held).st_size > 0)
        os.chdir('out/checkpoint-1'); print(load('model.pt'), load('../checkpoint-1/./model.pt'))
    """)
    assert done.stdout == "['checkpoint-1'] ['model.pt'] True\n1 1\n"
    assert tree() == ["tmp-checkpoint-1"]


def test_a_save_gets_the_lowest_descriptor_and_leaves_no_other_open(spool):
    done = spool.run("""
        os.mkdir('out'); before = os.listdir('/proc/self/fd')
        fd = os.open('out/model.pt', os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.write(fd, state(1)); os.close(fd); load('out/model.pt'); os.listdir('out')
        print(fd, os.listdir('/proc/self/fd') == before)
    """)
    assert done.stdout == "3 True\n"


def test_a_cut_save_replaces_nothing_that_waits(spool):
    done = spool.run("""
        save('out/model.pt', 1); half_save('out/model.pt', 2).close(); print(load('out/model.pt'))
        half_save('out/model.pt.tmp', 3).close(); os.replace('out/model.pt.tmp', 'out/model.pt')
    """)
    assert done.stdout == "1\n"
    assert ["The earlier file is unchanged" in line for line in messages(done)] == [True, True]
    assert (tree(), epoch_in("out/model.pt")) == (["model.pt"], 1)


def test_a_file_of_metrics_that_is_rewritten_at_every_step_waits_once(spool):
    spool.run("""
        save('out/model.pt', 1)
        for step in range(50):
            with open('out/metrics.json', 'w') as file: file.write(f'{{"step": {step}}}')
    """)
    assert spool.waiting() == ["metrics.json", "model.pt"]
    spool.drain()
    assert Path("out/metrics.json").read_text() == '{"step": 49}'


def test_a_drained_file_has_the_group_and_mode_that_its_folder_and_predecessor_give(spool):
    need_root()
    os.mkdir("out")
    os.chown("out", -1, 1234)
    os.chmod("out", 0o2775)
    spool.run("os.umask(0o027); save('out/new.pt', 1); save('out/old.pt', 1)")
    spool.drain()
    os.chmod("out/old.pt", 0o604)
    os.setxattr("out/old.pt", "user.label", b"kept")
    spool.run("save('out/old.pt', 2)")
    spool.drain()
    assert modes() == {"new.pt": "-rw-r-----", "old.pt": "-rw----r--"}
    assert {os.stat(f"out/{name}").st_gid for name in tree()} == {1234}
    assert os.getxattr("out/old.pt", "user.label") == b"kept"


def test_labels_and_an_acl_that_are_set_on_a_waiting_file_drain_with_it(spool):
    need_tool("setfacl")
    spool.run("""
        save('out/model.pt', 1); os.setxattr('out/model.pt', 'user.label', b'best')
        subprocess.run(['setfacl', '-m', 'u:1234:r', 'out/model.pt'], check=True)
    """)
    assert tree() == []
    spool.drain()
    assert os.getxattr("out/model.pt", "user.label") == b"best"
    assert "user:1234:r--" in run("getfacl", "-n", "out/model.pt").stdout


def test_a_log_that_is_written_after_its_deletion_holds_no_checkpoint_back(spool):
    os.makedirs("out/checkpoint-1")
    with open("out/checkpoint-1/eval.log", "w") as others:
        spool.run("save('out/checkpoint-2/model.pt', 2); os.remove('out/checkpoint-1/eval.log')")
        others.write("more")
    spool.drain(status=None)
    assert epoch_in("out/checkpoint-2/model.pt") == 2


def test_the_deletions_of_a_step_folder_are_announced_once(spool):
    for name in "model.pt", "optimizer.pt", "scheduler.pt":
        spool.run(f"save('out/checkpoint-1/{name}', 1)")
    spool.drain()
    spool.run("save('out/checkpoint-2/model.pt', 2); shutil.rmtree('out/checkpoint-1')")
    assert len(list(Path("out/.ckptsafe/logs").glob("*.spooled.*"))) == 3  # with the save and rmdir
    assert len(tree()) == 5
    spool.drain()
    assert tree() == ["checkpoint-2", "checkpoint-2/model.pt"]


def test_an_append_goes_on_with_the_save_that_was_spooled(spool):
    spool.run("""
        for epoch in 1, 2:
            save(f'out/model-{epoch}.pt', epoch)
            with open(f'out/model-{epoch}.pt', 'ab') as file: file.write(b'.')
    """)
    assert [version["epoch"] for version in log("out")] == [2, 1]


def test_step_folders_of_an_unknown_shape_still_share_one_history(spool):
    spool.run("for step in 1, 2, 3: save(f'out/policy_{step}00/model.pt', step)")
    spool.drain()
    assert [version["epoch"] for version in log("out")] == [3, 2, 1]


STEP = "for name in 'model.pt', 'optimizer.pt': save(f'{folder}/{name}', epoch)"
PATTERNS = {
    "fixed names": "save('out/model.pt', epoch); save('out/optimizer.pt', epoch)",
    "temp and rename": """
        save('out/model.pt.tmp', epoch); os.replace('out/model.pt.tmp', 'out/model.pt')
    """,
    "mkstemp left open": """
        fd, temp = tempfile.mkstemp(dir='out'); save(temp, epoch); os.replace(temp, 'out/model.pt')
    """,
    "renamed before its close": """
        with tempfile.NamedTemporaryFile(dir='out', delete=False) as file:
            file.write(state(epoch)); file.flush(); os.fsync(file)
            os.replace(file.name, 'out/model.pt')
    """,
    "fsync": """
        with open('out/model.pt', 'wb') as file:
            file.write(state(epoch)); file.flush(); os.fsync(file)
    """,
    "backup": """
        if epoch > 1: os.replace('out/model.pt', 'out/model.prev.pt')
        save('out/model.pt', epoch)
    """,
    "rotation": f"""
        folder = f'out/checkpoint-{{epoch}}'
        {STEP}
        open(f'{{folder}}/notes.txt', 'w').write('x')
        for old in sorted(glob.glob('out/checkpoint-*'))[:-2]: shutil.rmtree(old)
    """,
    "folder rename": f"""
        folder = f'out/tmp-checkpoint-{{epoch}}'
        {STEP}
        os.rename(folder, f'out/checkpoint-{{epoch}}')
        save(f'out/checkpoint-{{epoch}}/rng_state.pth', epoch)
        if epoch > 2: shutil.rmtree(f'out/checkpoint-{{epoch - 2}}')
    """,
    "symlink and pointer": """
        save(f'out/epoch-{epoch}.pt', epoch)
        os.symlink(f'epoch-{epoch}.pt', 'out/last.tmp'); os.replace('out/last.tmp', 'out/last.pt')
        with open('out/latest.txt', 'w') as file: file.write(f'epoch-{epoch}.pt')
        assert load('out/last.pt') == epoch
        if epoch > 1: os.remove(f'out/epoch-{epoch - 1}.pt')
    """,
    "markers": """
        save(f'out/epoch-{epoch}.pt', epoch)
        for name in f'epoch-{epoch}.pt.done', '.complete', '_SUCCESS':
            os.close(os.open(f'out/{name}', os.O_WRONLY | os.O_CREAT | os.O_TRUNC))
    """,
    "copy with its times": """
        save('out/model.pt', epoch); os.chmod('out/model.pt', 0o640)
        os.utime('out/model.pt', (epoch, epoch)); shutil.copy2('out/model.pt', 'out/best.pt')
        assert os.stat('out/best.pt').st_mtime == epoch
    """,
}
WAITING_PATTERNS = {
    "hard link": """
        save(f'out/{epoch}.pt', epoch); os.link(f'out/{epoch}.pt', f'out/best-{epoch}.pt')
    """,
    "append": "save('out/model.pt', epoch); open('out/model.pt', 'ab').close()",
    "written after its fsync": """
        with open('out/model.pt', 'wb') as file:
            file.write(state(epoch)); file.flush(); os.fsync(file); file.write(state(epoch))
    """,
    "locked": """
        with open('out/model.pt', 'wb') as file:
            fcntl.flock(file, fcntl.LOCK_EX); file.write(state(epoch))
    """,
    "mapped": """
        with open('out/model.pt', 'w+b') as file:
            file.truncate(len(state(epoch)))
            with mmap.mmap(file.fileno(), 0) as memory: memory[:] = state(epoch)
    """,
    "redirected": """
        save('out/model.pt', epoch); os.system('cat out/model.pt > out/copy.pt')
    """,
    "directory swapped": f"""
        folder = 'out/ckpt.tmp'
        {STEP}
        shutil.rmtree('out/ckpt', ignore_errors=True); os.rename(folder, 'out/ckpt')
    """,
    "folder made again": f"""
        folder = 'out/state'; shutil.rmtree(folder, ignore_errors=True)
        {STEP}
    """,
}
LOOP = """
import fcntl, glob, hashlib, mmap, tempfile, textwrap
os.mkdir('out')
for epoch in range(1, 5):
    exec(textwrap.dedent(sys.argv[1]))
    for top, folders, files in sorted(os.walk('out')):
        for path in sorted(f'{top}/{name}' for name in files):
            digest = hashlib.md5(open(path, 'rb').read()).hexdigest()
            print(epoch, path, oct(os.lstat(path).st_mode), os.path.getsize(path), digest)
        print(top, sorted(folders))
"""


def modes():
    return {path: stat.filemode(Path("out", path).lstat().st_mode) for path in tree()}


@pytest.mark.parametrize("held", [True, False], ids=["held", "draining"])
@pytest.mark.parametrize("pattern", PATTERNS | WAITING_PATTERNS)
def test_a_program_sees_and_leaves_what_it_would_without_a_spool(pattern, held, monkeypatch):
    code = (PATTERNS | WAITING_PATTERNS)[pattern]
    for folder in "plain", "spooled":
        Path(folder).mkdir()
    monkeypatch.chdir("plain")
    expected = run(*program(LOOP, code)).stdout, snapshot("out"), modes()
    monkeypatch.chdir("../spooled")
    spool = Spool(held=held)
    done = spool.run(LOOP, code)
    if (
        held
        and pattern in PATTERNS
        and pattern not in ("mkstemp left open", "renamed before its close")
    ):
        assert not [path for path in tree() if Path("out", path).is_file()]
    assert messages(done) + messages(spool.drain()) == []
    assert (done.stdout, snapshot("out"), modes()) == expected
    wait_for(lambda: spool.waiting() == [], "the drainer to let go of the last file")


@pytest.mark.parametrize("pattern", [name for name in PATTERNS if name != "markers"])
def test_history_is_what_it_would_be_without_a_spool(pattern, monkeypatch):
    histories = []
    for folder in "direct", "spooled":
        Path(folder).mkdir()
        monkeypatch.chdir(folder)
        spool = Spool()
        spool.run(LOOP, PATTERNS[pattern], env={"CKPTSAFE_SPOOL": ""} if folder == "direct" else {})
        keys = "kind", "epoch", "state", "files"
        histories.append([[version[key] for key in keys] for version in log("out")])
        spool.command("-C", "out", "verify")
        monkeypatch.chdir("..")
    assert histories[0] == histories[1]
    assert len(histories[0]) >= 4
