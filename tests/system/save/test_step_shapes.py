"""Step folders that only their shape shows, the folders that stage them, markers and pointers."""

import os
import signal
from pathlib import Path

import pytest
from support import CKPTSAFE, ckptsafe, log, messages, protected, report, run
from support.saves import epoch_in, with_opaque

KILLED = -signal.SIGKILL

# Fills a folder for each epoch, perhaps under a staging name, and may die in the last.
FOLDERS = """
name, staging, first, last, dies = sys.argv[1:]
for epoch in range(int(first), int(last) + 1):
    train()
    final = name.format(n=epoch, loss=1 / (epoch + 1))
    folder = "out/" + staging.format(final)
    save(f"{folder}/net/model.pt", epoch)
    if dies and epoch == int(last):
        die()
    save(f"{folder}/rest/of/it/optimizer.pt", epoch)
    with open(f"{folder}/notes.yaml", "w") as file:
        file.write("lr: 0.1")
    os.rename(folder, "out/" + final)
"""


def fill(name, epochs, staging="{}", dies=False):
    argv = with_opaque(FOLDERS, name, staging, str(epochs[0]), str(epochs[-1]), "dies" * dies)
    return protected(*argv, status=KILLED if dies else 0)


def folders(name, epochs):
    return sorted(name.format(n=n, loss=1 / (n + 1)) for n in epochs)


def listing():
    return sorted(name for name in os.listdir("out") if name != ".ckptsafe")


def stores():
    return sorted(str(path.parent) for path in Path().rglob(".ckptsafe"))


SHAPES = [
    "snap_{n:03}",
    "gen{n}",
    "gpt2-small-{n}00-full",
    "loss{loss:.3f}_at_{n}",
    "{n}00",
    "saved-2026-01-0{n}T10:00:00",
    "2026010{n}_235959",
]


@pytest.mark.parametrize("name", SHAPES)
def test_siblings_that_count_on_share_one_history(name):
    assert messages(fill(name, (1, 4))) == []
    assert stores() == ["out"]
    assert [(each["state"], each["epoch"]) for each in log("out")] == [
        ("complete", epoch) for epoch in (4, 3, 2, 1)
    ]
    assert report("out", "explain")["learned"][0]["is"] == "step-folder"

    fill(name, (5,), dies=True)  # a later run knows them from its first save on
    protected("ls", "out")
    assert listing() == folders(name, (1, 2, 3, 4))

    for epoch in (1, 3):
        ckptsafe("-C", "out", "rollback", f"epoch={epoch}")
        assert listing() == folders(name, range(1, epoch + 1))
        (newest,) = folders(name, [epoch])
        assert epoch_in(f"out/{newest}/rest/of/it/optimizer.pt") == epoch
        assert Path(f"out/{newest}/notes.yaml").exists()


@pytest.mark.parametrize("depth", [5, 9, 64])
@pytest.mark.parametrize("name", ["step_{}", "snap_{}"])
def test_their_files_may_lie_deep(name, depth):
    path = f"out/{name}/{'in/' * depth}model.pt"
    protected(*with_opaque("for n in 1, 2, 3: train(); save(sys.argv[1].format(n), n)", path))
    assert stores() == ["out"] and [each["epoch"] for each in log("out")] == [3, 2, 1]
    for epoch in (1, 2):
        ckptsafe("-C", "out", "rollback", f"epoch={epoch}")
        assert listing() == [name.format(n) for n in range(1, epoch + 1)]
        assert epoch_in(path.format(epoch)) == epoch


def test_a_kill_in_the_second_folder_leaves_the_first():
    fill("snap_{n}", (1, 2), dies=True)
    protected("ls", "out")
    assert listing() == ["snap_1"]


STAGINGS = ["{}-tmp", "{}_tmp", "{}.tmp", "tmp-{}", "tmp_{}", "{}-unfinished"]


@pytest.mark.parametrize("staging", STAGINGS)
@pytest.mark.parametrize("name", ["step{n}00", "snap_{n}"])
def test_a_staging_folder_has_no_history_and_never_comes_back(name, staging):
    assert messages(fill(name, (1, 4), staging)) == []
    assert stores() == ["out"]
    versions = log("out")
    assert [each["epoch"] for each in versions] == [4, 3, 2, 1]
    assert {file["path"].split("/")[0] for each in versions for file in each["files"]} == set(
        folders(name, (1, 2, 3, 4))
    )
    ckptsafe("-C", "out", "rollback", "epoch=2")
    assert listing() == folders(name, (1, 2))


@pytest.mark.parametrize("name", ["seed_{n}", "run-{n}", "lr_{loss:.3f}", "run_2026-01-0{n}"])
def test_folders_that_are_named_as_experiments_keep_their_own_histories(name):
    code = "for n in 1, 2, 3: save(f'out/{sys.argv[1]}/model.pt'.format(n=n, loss=1 / (n + 1)), n)"
    protected(*with_opaque(code, name))
    assert stores() == [f"out/{folder}" for folder in folders(name, (1, 2, 3))]


def test_so_do_folders_that_were_saved_to_twice_or_by_an_earlier_run():
    protected(*with_opaque("for n in 2, 3, 4, 5: save(f'out/a_{n // 2}/model.pt', n)"))
    protected(*with_opaque("save('out/b_1/model.pt', 1); os.remove('out/b_1/model.pt')"))
    protected(*with_opaque("for n in 1, 2: train(); save(f'out/b_{n}/model.pt', n)"))
    assert stores() == ["out/a_1", "out/a_2", "out/b_1", "out/b_2"]


def test_a_store_that_is_a_moment_older_than_the_process_is_not_taken_for_its_own():
    protected(*with_opaque("save('out/b_1/model.pt', 1); os.remove('out/b_1/model.pt')"))
    code = """
        os.utime("out/b_1/.ckptsafe/format", ns=(int(sys.argv[1]),) * 2)
        for n in 1, 2:
            save(f"out/b_{n}/model.pt.tmp", n)
            train()
            os.rename(f"out/b_{n}/model.pt.tmp", f"out/b_{n}/model.pt")
    """
    protected("sh", "-c", 'exec "$@" "$(date +%s%N)"', "sh", *with_opaque(code))
    assert stores() == ["out/b_1", "out/b_2"]


def test_a_step_folder_of_no_known_format_survives_a_later_kill():
    code = """
        for n in 1, 2:
            train()
            put(f"out/checkpoint-{n}/brain.xyz", opaque(n))
        die()
    """
    protected(*with_opaque(code), status=KILLED)
    assert messages(protected("ls", "out")) == []
    assert listing() == ["checkpoint-1", "checkpoint-2"] and len(log("out")) == 2


@pytest.mark.parametrize("first, second", [("model", "optim"), ("optim", "model")])
def test_a_staging_folder_that_was_cleared_half_way_does_not_pass_for_whole(first, second):
    code = """
        for n in 1, 2, 3:
            save(f"out/step{n}.tmp/{sys.argv[1]}.pt", n)
            if n == 3:
                subprocess.run("rm out/step3.tmp/*", shell=True, env={})
            save(f"out/step{n}.tmp/{sys.argv[2]}.pt", n)
            os.rename(f"out/step{n}.tmp", f"out/step{n}")
        sys.exit(1)
    """
    protected(*with_opaque(code, first, second), status=1)
    protected("ls", "out")
    assert listing() == ["step1", "step2"]


def test_a_marker_has_no_history_and_goes_when_its_checkpoint_returns():
    code = """
        for n in 1, 2, 3:
            save(f"out/step_{n}/model.pt", n)
            if n > 1:
                open(f"out/step_{n - 1}-unfinished", "w").close()
                shutil.rmtree(f"out/step_{n - 1}")
                if n == 3:
                    die()
                os.remove(f"out/step_{n - 1}-unfinished")
    """
    protected(*with_opaque(code), status=KILLED)
    ckptsafe("-C", "out", "rollback", "epoch=2")
    assert listing() == ["step_2"]


def test_state_with_a_fixed_name_goes_back_with_the_numbered_weights_that_it_follows():
    code = """
        for n in 1, 2, 3:
            save(f"out/net_{n}.pt", n)
            if n == 3:
                die()
            save("out/optimizer.pt", n)
    """
    protected(*with_opaque(code), status=KILLED)
    protected("ls", "out")
    assert listing() == ["net_1.pt", "net_2.pt", "optimizer.pt"]


POINTS = """
name, epoch, dies = sys.argv[1:]
save(f"out/net_{epoch}.pt", int(epoch))
with open("out/" + name, "w") as file:
    if dies:
        die()
    file.write(f"net_{epoch}.pt")
"""


@pytest.mark.parametrize("name", ["last_checkpoint", "resume_from", "newest.txt"])
def test_a_pointer_is_atomic_from_the_first_save_of_a_later_run(name):
    for epoch in "12":
        protected(*with_opaque(POINTS, name, epoch, ""))
    protected(*with_opaque(POINTS, name, "3", "dies"), status=KILLED)
    assert Path("out", name).read_text() == "net_2.pt"
    ckptsafe("-C", "out", "rollback", "epoch=1")
    assert Path("out", name).read_text() == "net_1.pt"


def test_the_first_folder_brings_its_pointers_into_the_shared_history():
    code = """
        for n in 1, 2, 3:
            save(f"out/snap_{n}/model.pt", n)
            put("out/CURRENT", b"snap_%d" % n)
            os.symlink(f"snap_{n}", "out/link.tmp")
            os.rename("out/link.tmp", "out/newest")
    """
    protected(*with_opaque(code))
    assert len(log("out")) == 3
    ckptsafe("-C", "out", "rollback", "epoch=1")
    assert Path("out/CURRENT").read_text() == os.readlink("out/newest") == "snap_1"


@pytest.mark.parametrize("scratch, remove", [("all.pt", "all.pt"), ("work/all.pt", "work")])
@pytest.mark.parametrize("dies_in_it", [False, True])
def test_scratch_files_are_no_members_and_split_no_checkpoint(scratch, remove, dies_in_it):
    code = """
        scratch, remove, dies_in_it = sys.argv[1:]
        for n in 1, 2, 3, 4:
            train()
            save("out/" + scratch, n)
            if n == 4 and not dies_in_it:
                die()
            save("out/model.pt", n)
            (shutil.rmtree if remove == "work" else os.remove)("out/" + remove)
            if n == 4:
                die()
            save("out/optimizer.pt", n)
    """
    protected(*with_opaque(code, scratch, remove, "yes" * dies_in_it), status=KILLED)
    protected("ls", "out")
    assert (epoch_in("out/model.pt"), epoch_in("out/optimizer.pt")) == (3, 3)
    ckptsafe("-C", "out", "rollback", "v2")
    assert (epoch_in("out/model.pt"), epoch_in("out/optimizer.pt")) == (2, 2)


REPLACES = """
for n in 1, 2, 3:
    for name in "model", "optimizer":
        save(f"out/last-tmp/{name}.pt", n)
    if n == 3 and sys.argv[1] == "inside":
        os.remove("out/last/optimizer.pt")
        die()
    shutil.rmtree("out/last", ignore_errors=True)
    if n == 3:
        die()
    os.rename("out/last-tmp", "out/last")
"""
RESUMES = "print(load('out/last/model.pt'), load('out/last/optimizer.pt'))"


def test_a_kill_while_a_folder_makes_way_for_its_successor_brings_its_files_back():
    protected(*with_opaque(REPLACES, "inside"), status=KILLED)
    assert protected(*with_opaque(RESUMES)).stdout == "2 2\n"


def test_a_kill_once_it_is_gone_is_told_with_a_command_that_works():
    protected(*with_opaque(REPLACES, "after"), status=KILLED)
    (line,) = messages(protected(*with_opaque(RESUMES), status=1))
    assert "'last-tmp'" in line
    run("sh", "-c", line.split("go back with: ")[1].replace("ckptsafe -C", f"{CKPTSAFE} -C"))
    assert protected(*with_opaque(RESUMES)).stdout == "2 2\n"


def test_a_pointer_that_comes_late_stays_with_the_checkpoint_that_it_names():
    code = """
        for n in 1, 2, 3:
            save(f"out/step_{n}/model.pt", n)
            time.sleep(0.3)  # an upload
            os.symlink(f"step_{n}", "out/link.tmp")
            os.rename("out/link.tmp", "out/newest")
    """
    protected(*with_opaque(code))
    ckptsafe("-C", "out", "rollback", "epoch=2")
    assert os.readlink("out/newest") == "step_2"


def test_a_file_that_holds_everything_stays_and_what_its_number_lacks_is_said():
    code = """
        for n in 1, 2, 3:
            put(f"out/net_{n}.pt", pickle.dumps({"model": [n], "optimizer": [n], "epoch": n}))
            if n == 3:
                die()
            save(f"out/model_buffer_{n}.pkl", n)
    """
    protected(*with_opaque(code), status=KILLED)
    (line,) = messages(protected("ls", "out"))
    assert "model_buffer_3.pkl" in line and "rollback" in line
    assert "net_3.pt" in listing()
