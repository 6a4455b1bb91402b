"""A checkpoint is known by its content or its behaviour, whatever its name, or else it is named."""

import os
import shlex
import signal
import sqlite3
from pathlib import Path

import pytest
from support import ckptsafe, log, messages, need_tool, protected, report, run
from support.saves import with_opaque

KILLED = -signal.SIGKILL

# Saves epochs FIRST to LAST under a name, and dies in the middle of the last if told to.
SAVES = """
name, make, way, first, last, dies = sys.argv[1:]
for epoch in range(int(first), int(last) + 1):
    train()
    path = "out/" + name.format(epoch)
    target = path + ".tmp" if way == "rename" else path
    put(target, globals()[make](epoch), dies == "dies" and epoch == int(last))
    os.rename(target, path)
"""


def save(name, make, epochs, way="write", dies=False, **options):
    argv = with_opaque(SAVES, name, make, way, str(epochs[0]), str(epochs[-1]), "dies" * dies)
    return protected(*argv, status=KILLED if dies else 0, **options)


def content(make, epoch):
    return run(*with_opaque(f"print({make}({epoch}).hex())")).stdout.strip()


def stores():
    return list(Path().rglob(".ckptsafe"))


FOUND = {
    "a model": ("brain.xyz", "safetensors"),
    "a model without an extension": ("run7", "safetensors"),
    "a numbered model": ("gen_{}.dna", "safetensors"),
    "a model with a text's name": ("net.json", "safetensors"),
    "a numbered model with a text's name": ("net_{}.txt", "safetensors"),
    "a name that speaks": ("word2vec.model", "opaque"),
    "a numbered name that speaks": ("checkpoint_{}", "opaque"),
    "overwritten": ("brain.xyz", "opaque"),
    "an overwritten container": ("tuner.pkl", "state"),
    "numbered": ("brain_{}.xyz", "opaque"),
    "numbered without a gap": ("brain{}.xyz", "opaque"),
    "a numbered container": ("agent_{}.pkl", "state"),
    "an upper-case extension": ("NET.SAFETENSORS", "opaque"),
    "compressed": ("net.pt.lz4", "opaque"),
}


@pytest.mark.parametrize("way", ["write", "rename"])
@pytest.mark.parametrize("name, make", FOUND.values(), ids=FOUND)
def test_each_save_is_a_version_and_a_kill_costs_only_its_own(name, make, way):
    assert messages(save(name, make, (1, 4), way)) == []
    assert [(each["kind"], each["state"]) for each in log("out")] == [("save", "complete")] * 4

    save(name, make, (5,), way, dies=True)  # a later run knows the name from its first save on
    ckptsafe("-C", "out", "recover")
    assert Path("out", name.format(4)).read_bytes().hex() == content(make, 4)
    assert "{}" not in name or not Path("out", name.format(5)).exists()

    ckptsafe("-C", "out", "rollback", "v2")
    assert Path("out", name.format(2)).read_bytes().hex() == content(make, 2)
    assert "{}" not in name or not Path("out", name.format(3)).exists()


@pytest.mark.parametrize("name", ["brain.xyz", "net.json"])
def test_a_model_that_an_unprotected_run_left_is_not_torn(name):
    run(*with_opaque(SAVES, name, "safetensors", "write", "1", "1", ""))
    save(name, "safetensors", (2,), dies=True)
    assert Path("out", name).read_bytes().hex() == content("safetensors", 1)


def test_files_that_are_found_together_stay_in_their_sets():
    code = """
        for epoch in range(1, 6):
            train()
            put("out/actor.xyz", opaque(epoch))
            if epoch == 5:
                die()
            put("out/critic.xyz", opaque(epoch + 100))
            put("out/where.json", b'{"epoch": %d}' % epoch)
    """
    protected(*with_opaque(code), status=KILLED)
    ckptsafe("-C", "out", "recover")

    def epochs():
        return [Path(f"out/{name}.xyz").read_bytes()[1] for name in ("actor", "critic")]

    assert epochs() == [4, 104]
    for epoch in (1, 2, 3):
        ckptsafe("-C", "out", "rollback", f"epoch={epoch}")
        assert epochs() == [epoch, epoch + 100]


def test_explain_says_why_a_name_is_protected():
    save("brain.xyz", "opaque", (1, 2))
    (learned,) = report("out", "explain", "brain.xyz")["learned"]
    assert (learned["name"], learned["is"]) == ("brain.xyz", "checkpoint")
    assert "kept overwriting" in learned["reason"]
    assert "kept overwriting" in ckptsafe("-C", "out", "explain").stdout


LEFT_ALONE = [
    ("labels.cache", "safetensors"),
    ("cache/brain.xyz", "opaque"),
    (".cache/hub/x/y/epoch{}.pt", "state"),
    (".hub/model-0000{}-of-00004.safetensors", "safetensors"),
    ("features.npy", "state"),
    ("train-{:05}-of-00004.tfrecord", "opaque"),
    ("shard_{}.rec", "opaque"),
    ("data/part{}.xyz", "opaque"),
    ("{:06}.raw", "opaque"),
    ("tokenizer.model", "opaque"),
    ("events.out.tfevents.{}", "opaque"),
    ("plot.png", "opaque"),
    ("md.log", "opaque"),
]


@pytest.mark.parametrize("name, make", LEFT_ALONE, ids=[name for name, _ in LEFT_ALONE])
def test_logs_caches_and_data_sets_are_neither_protected_nor_named(name, make):
    assert messages(save(name, make, (1, 4))) == []
    assert stores() == []


def test_a_database_and_a_text_are_left_alone_whatever_their_names():
    with sqlite3.connect("source") as database:
        database.execute("create table t as select zeroblob(100000)")
    code = """
        for epoch in range(4):
            train()
            put("out/study.xyz", open("source", "rb").read())
            put("out/model.dot", b"digraph {}\\n" * 5000)
    """
    assert messages(protected(*with_opaque(code))) == []
    assert stores() == []


LOCKS = {
    "to read": "lock('rb', fcntl.LOCK_SH); again = open(PATH, 'r+b')",
    "to write": "lock('r+b', fcntl.LOCK_EX); again = open(PATH, 'r+b')",
    "to write only": "lock('ab', fcntl.LOCK_EX); again = open(PATH, 'r+b')",
    "by lockf": "os.lockf(os.open(PATH, os.O_RDWR), os.F_LOCK, 0); again = open(PATH, 'r+b')",
    "and renamed": "lock('r+b', fcntl.LOCK_EX); os.rename(PATH, PATH := 'out/other.xyz')",
    "by SQLite": (
        "os.truncate(PATH, 0); first = sqlite3.connect(PATH); "
        "first.executescript('create table t as select zeroblob(100000); begin exclusive'); "
        "again = sqlite3.connect(PATH)"
    ),
}


@pytest.mark.parametrize("beside_a_store", [False, True])
@pytest.mark.parametrize("use", LOCKS.values(), ids=LOCKS)
def test_a_look_at_a_file_releases_no_lock_of_the_program(use, beside_a_store):
    run(*with_opaque("put('out/table.xyz', opaque(0))"))
    code = f"""
        import fcntl, sqlite3
        PATH, held = "out/table.xyz", []
        def lock(mode, kind):
            held.append(open(PATH, mode))
            fcntl.lockf(held[0], kind)
        if {beside_a_store}:
            save("out/model.pt", 1)
        {use}
        rival = "import fcntl; fcntl.lockf(open(input(), 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
        subprocess.run([sys.executable, "-c", rival], env={{}}, input=PATH.encode())
    """
    assert "BlockingIOError" in protected(*with_opaque(code)).stderr


def test_exclude_overrules_what_was_found():
    done = save("brain.xyz", "safetensors", (1, 3), env={"CKPTSAFE_EXCLUDE": "*.xyz"})
    assert messages(done) == [] and stores() == []


NAMED = {
    "a log's name": ("net.out", "safetensors", "CKPTSAFE_INCLUDE"),
    "an awkward one": ("it's [a]: $(net).out", "safetensors", "CKPTSAFE_INCLUDE"),
    "a temp file's name": ("net_epoch{}.pt.new", "state", "CKPTSAFE_INCLUDE"),
    "a hidden folder": (".saved/net.pt", "state", "CKPTSAFE_DIR"),
    "a temp folder": ("a.tmp/epoch{}.pt", "state", "CKPTSAFE_DIR"),
    "numbered arrays": ("w_{}.npy", "array", "CKPTSAFE_INCLUDE"),
}


@pytest.mark.parametrize("name, make, key", NAMED.values(), ids=NAMED)
def test_what_cannot_be_protected_is_named_once_with_a_setting_that_works(name, make, key):
    code = "def array(epoch): return pickle.dumps([opaque(epoch)])\n" + SAVES
    argv = with_opaque(code, name, make, "write", "1", "6", "")
    (line,) = messages(protected(*argv))
    assert "is not protected" in line
    (setting,) = shlex.split(line.split("; ")[1].removesuffix(" would do it"))
    assert stores() == []

    os.rename("out", "unprotected")
    os.makedirs(Path("out", name).parent)
    assert messages(protected(*argv, env={key: setting.removeprefix(key + "=")})) == []
    assert len(log(Path("out", name).parent)) == 6


def test_a_big_file_that_is_changed_in_place_is_named_and_not_copied():
    code = """
        put("out/table.xyz", opaque(0))
        for epoch in range(1, 5):
            train()
            with open("out/table.xyz", "r+b") as file:
                file.write(opaque(epoch))
    """
    (line,) = messages(protected(*with_opaque(code)))
    assert "changed in place" in line and "CKPTSAFE_INCLUDE=table.xyz" in line
    assert stores() == []


@pytest.mark.parametrize("name", ["n{}.xyz", "same.xyz", "n{}.json", "n{}.png"])
def test_a_stream_of_other_files_costs_hardly_a_system_call(name):
    code = """
        os.mkdir("out")
        for n in range(3000):
            with open("out/" + sys.argv[1].format(n), "wb") as file:
                file.write(b"\\0" * 1000)
    """

    def calls(launch, folder):
        os.mkdir(folder)
        launch(need_tool("strace"), "-o", "trace", *with_opaque(code, name), cwd=folder)
        return len(Path(folder, "trace").read_text().splitlines())

    assert calls(protected, "with") < 1.03 * calls(run, "without")


def test_a_text_that_stays_open_through_the_run_is_no_sidecar():
    code = """
        os.mkdir("out")
        with open("out/progress.json", "w") as progress:
            for epoch in range(1, 5):
                train()
                save("out/model.pt", epoch)
            progress.write('{"iteration": 7}')
    """
    protected(*with_opaque(code))
    assert [file["path"] for file in log("out")[0]["files"]] == ["model.pt"]
