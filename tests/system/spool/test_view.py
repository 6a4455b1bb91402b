"""What protected programs see of saves that wait in the spool, and what everyone else sees."""

import os
import stat
from pathlib import Path

import pytest
from support import log, messages, run, snapshot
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
    assert (epoch_in("out/model.pt"), epoch_in("out/new.pt"), spool.waiting()) == (2, 3, [])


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


STEP = "for name in 'model.pt', 'optimizer.pt': save(f'{folder}/{name}', epoch)"
PATTERNS = {
    "fixed names": "save('out/model.pt', epoch); save('out/optimizer.pt', epoch)",
    "temp and rename": "save('out/model.pt.tmp', epoch); os.replace('out/model.pt.tmp', 'out/model.pt')",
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
    "copy with its times": """
        save('out/model.pt', epoch); os.chmod('out/model.pt', 0o640)
        os.utime('out/model.pt', (epoch, epoch)); shutil.copy2('out/model.pt', 'out/best.pt')
        assert os.stat('out/best.pt').st_mtime == epoch
    """,
}
WAITING_PATTERNS = {
    "hard link": "save(f'out/{epoch}.pt', epoch); os.link(f'out/{epoch}.pt', f'out/best-{epoch}.pt')",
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
    assert spool.waiting() == []


@pytest.mark.parametrize("pattern", PATTERNS)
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
