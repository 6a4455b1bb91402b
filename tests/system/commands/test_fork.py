"""`ckptsafe fork`: what the new directory holds, and that it stands alone."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import SHIM, ckptsafe, log, messages, report, run, snapshot, start
from support.big_saves import fill_up
from support.forks import NOISY, epochs, five_epochs, fork, train
from support.large_models import NO_KEEPER, save_models, write_model
from support.refusals import refused
from support.saves import epoch_in, program, wait_until_paused


def inodes(folder):
    return {path.stat().st_ino for path in Path(folder).rglob("*") if path.is_file()}


def unchecked(versions):
    """Whether a version has been checked for NaNs yet is a matter of timing."""
    return [{**version, "live": None, "finite": None, "diverged": None} for version in versions]


@pytest.mark.parametrize("number", [2, 4, 5])
def test_a_fork_has_the_version_s_files_and_the_history_up_to_it(number):
    five_epochs()
    before = snapshot("out", stores=True)
    made = json.loads(fork(f"epoch={number}", "new/branch", "--json").stdout)
    assert snapshot("out", stores=True) == before
    assert (made["version"], made["versions"], made["files"]) == (number, number, 1)
    ckptsafe("-C", "out", "restore", f"v{number}", "--to", "restored")
    assert snapshot("new/branch", modes=True) == snapshot("restored", modes=True)
    assert os.stat("new/branch/model.pt").st_mtime_ns == os.stat("restored/model.pt").st_mtime_ns
    assert unchecked(log("new/branch")) == unchecked(log("out")[-number:])
    assert log("new/branch")[0]["live"]
    assert epochs("new/branch") == list(range(1, number + 1))
    assert os.listdir("new") == ["branch"]
    assert [Path(row["path"]).name for row in report(".", "ls")] == ["branch", "out"]


def test_training_goes_on_in_the_fork_with_the_next_number():
    five_epochs()
    fork("v2")
    assert train("noisy('branch/model.pt', load('branch/model.pt') + 10)").stderr == ""
    assert [(v["version"], v["kind"], v["line"]) for v in log("branch")] == [
        (number, "save", 1) for number in (3, 2, 1)
    ]
    ckptsafe("-C", "branch", "rollback", "previous")
    assert (epoch_in("branch/model.pt"), epoch_in("out/model.pt")) == (2, 5)
    assert epochs("out") == [1, 2, 3, 4, 5]


def overwrite_in_place(directory):
    for path in [Path(directory, "model.pt"), *Path(directory).glob(".ckptsafe/[lm]*/*")]:
        with path.open("r+b") as file:
            file.write(b"\0" * 100)


def prune_on_a_full_disk(directory):
    Path(directory, ".ckptsafe/reserve").unlink()
    fill_up(".")
    ckptsafe("-C", directory, "prune", "--keep", "1", status=None)
    os.unlink("filler")
    assert len(log(directory)) == 1


HARMS = [shutil.rmtree, overwrite_in_place, prune_on_a_full_disk]


@pytest.mark.parametrize("harm", HARMS, ids=lambda harm: harm.__name__)
@pytest.mark.parametrize(("harmed", "other"), [("out", "branch"), ("branch", "out")])
def test_harm_to_either_side_leaves_the_other_whole(filesystem, harm, harmed, other):
    os.chdir(filesystem("tmpfs", 40))
    five_epochs()
    fork("latest")
    harm(harmed)
    assert epochs(other) == [1, 2, 3, 4, 5]
    assert epoch_in(f"{other}/model.pt") == 5


def test_only_packs_are_linked_and_with_copy_nothing_is():
    save_models("out", 5, 2)
    save_models("out", 1, 1, pack=False)
    packs = inodes("out/.ckptsafe/packs")
    linked = json.loads(fork("v3", "linked", "--json").stdout)
    assert inodes("linked") & inodes("out") == packs != set()
    assert linked["shared_bytes"] > 4 << 20 > linked["copied_bytes"]
    assert json.loads(fork("v3", "copied", "--copy", "--json").stdout)["shared_bytes"] == 0
    assert inodes("copied") & inodes("out") == set()
    for pack in Path("out/.ckptsafe/packs").iterdir():
        os.truncate(pack, 1000)
    assert len(epochs("copied")) == 3


@pytest.mark.parametrize("kind", ["xfs", "btrfs"])
def test_where_there_are_reflinks_they_take_the_place_of_links_and_copies(filesystem, kind):
    def used():
        run("sync", "--file-system", ".")
        return shutil.disk_usage(".").used

    os.chdir(filesystem(kind, 320))
    save_models("out", 6, 1)
    save_models("out", 8, 1, pack=False)
    ckptsafe("-C", "out", "log")
    before = used()
    fork("v2")
    assert used() - before < 2 << 20
    assert inodes("branch") & inodes("out") == set()
    shutil.rmtree("out")
    assert len(epochs("branch")) == 2


def test_a_fork_on_another_filesystem_takes_no_room_for_later_versions(filesystem):
    five_epochs()
    small = filesystem("tmpfs", 4)
    fork("v1", small / "branch")
    assert epochs(small / "branch") == [1]
    stored = sum(path.stat().st_size for path in small.glob("branch/.ckptsafe/packs/*"))
    assert stored < 1.1 * os.path.getsize(small / "branch/model.pt")


def test_without_room_nothing_is_left(filesystem):
    five_epochs()
    small = filesystem("tmpfs", 3)
    assert "No space left" in fork("v5", small / "branch", status=1).stderr
    assert [name for name in os.listdir(small) if "index" not in name] == []


def test_a_read_only_original_can_be_forked(filesystem):
    disk = filesystem("tmpfs", 16)
    five_epochs(disk / "out")
    run("mount", "-o", "remount,ro", disk)
    fork("v4", out=disk / "out")
    assert epochs("branch") == [1, 2, 3, 4]


def test_another_user_gets_a_fork_of_their_own_without_what_they_may_not_read(user):
    out = user.home / "out"
    train("noisy(sys.argv[1], 1); os.chmod(sys.argv[1], 0o600)", out / "model.pt")
    ckptsafe("-C", out, "pack")
    (out / "model.pt").unlink()
    train("for epoch in 2, 3: noisy(sys.argv[1], epoch)", out / "model.pt")
    ckptsafe("-C", out, "pack")
    user.copy_programs()
    done = user.run("ckptsafe", "-C", "out", "fork", "epoch=2", "mine")
    assert "lacks the versions with 'model.pt' of v1: Permission denied" in done.stderr
    assert {path.lstat().st_uid for path in (user.home / "mine").rglob("*")} == {user.uid}
    user.run("ckptsafe", "-C", "mine", "verify")
    assert epoch_in(user.home / "mine/model.pt") == 2


def test_a_job_may_go_on_saving_and_pruning_meanwhile():
    code = """
noisy('out/model.pt', 1, 50_000); pause()
for epoch in range(2, 10**6): noisy('out/model.pt', epoch, 50_000); time.sleep(0.005)
"""
    with start(*program(NOISY + code), env={"LD_PRELOAD": SHIM, "CKPTSAFE_KEEP": 3}) as job:
        wait_until_paused(job)
        ckptsafe("-C", "out", "tag", "start", "v1")
        fork("latest", "resting")
        print(file=job.stdin, flush=True)
        for name in "abc":
            ckptsafe("-C", "out", "pack")
            ckptsafe("-C", "out", "tag", name)
            fork(name, name)
    for name in "resting", *"abc":
        assert ckptsafe("-C", name, "recover").stderr == ""
        assert epochs(name)[-1] == epoch_in(f"{name}/model.pt")


def test_a_damaged_version_cannot_be_forked_and_is_left_out_of_a_later_fork():
    five_epochs()
    (fourth,) = Path("out/.ckptsafe/loose").glob(log("out")[1]["files"][0]["xxh128"] + "*")
    os.truncate(fourth, 10)
    assert "'model.pt' of v4" in refused("-C", "out", "fork", "v4", "branch")
    assert os.listdir() == ["out"]
    assert "lacks the versions with 'model.pt' of v4" in fork("v5").stderr
    assert epochs("branch") == [1, 2, 3, 5]


def test_the_settings_follow_but_the_remote_does_not():
    five_epochs()
    ckptsafe("-C", "out", "config", "keep", "7")
    ckptsafe("-C", "out", "config", "remote", Path("remote").absolute())
    fork("v2")
    assert report("branch", "config") == report("out", "config") | {"remote": None}
    assert "remote" not in Path("branch/.ckptsafe/config").read_text()


def test_small_unprotected_files_follow_and_the_others_are_named():
    five_epochs()
    for name, size in ("args.yaml", 10), ("vocab.txt", 10), ("train.log", 10), ("big.dat", 5 << 20):
        Path("out", name).write_bytes(b"x" * size)
    os.mkdir("out/samples")
    done = fork("v2", "branch", "--json")
    made = json.loads(done.stdout)
    assert made["unprotected"] == ["args.yaml", "vocab.txt"]
    assert made["left_out"] == ["big.dat", "samples", "train.log"]
    assert sorted(snapshot("branch")) == ["args.yaml", "model.pt", "vocab.txt"]
    assert len(messages(done)) == 1 and "'big.dat', among others, is no part of v2" in done.stderr


def test_a_name_that_the_store_has_learned_is_known_in_the_fork():
    write_model("source", 1)
    five_epochs()
    train("open('out/brain.xyz', 'wb').write(open('source', 'rb').read())")
    assert report("out", "explain")["learned"]
    fork("latest")
    assert report("branch", "explain")["learned"] == report("out", "explain")["learned"]


def test_an_absolute_symlink_leads_into_the_fork_and_an_absolute_pointer_is_warned_of():
    train("""
for epoch in 1, 2, 3:
    time.sleep(0.05)
    noisy(path := os.path.abspath(f"out/epoch-{epoch}.pt"), epoch)
    if epoch > 1:
        os.unlink("out/last.pt")
    os.symlink(path, "out/last.pt")
    with open("out/last_checkpoint", "w") as file:
        file.write(path)
""")
    assert "'last_checkpoint' names files of the original" in fork("epoch=2").stderr
    shutil.rmtree("out")
    assert epoch_in("branch/last.pt") == 2
    assert epochs("branch") == [1, 2]
    ckptsafe("-C", "branch", "rollback", "epoch=1")
    assert os.readlink("branch/last.pt") == "epoch-1.pt"


STEP_FOLDERS = """
for step in 1, 2, 3:
    time.sleep(0.05)
    save(f"out/checkpoint-{step}/model.pt", step), save(f"out/checkpoint-{step}/optimizer.pt", step)
"""


def test_a_target_that_is_taken_or_is_the_original_s_is_refused():
    train(STEP_FOLDERS)
    Path("file").touch()
    os.makedirs("full/folder")
    os.symlink("nowhere", "dangling")
    for target, said in [
        ("file", "is no folder"),
        ("dangling", "is no folder"),
        ("full", "not empty"),
        ("out", "not empty"),
        ("out/.ckptsafe/x", "part of the original"),
        ("out/checkpoint-1/x", "part of the original"),
        ("out/checkpoint-9", "part of the original"),
        ("out/checkpoint-9/x/y", "part of the original"),
    ]:
        assert said in refused("-C", "out", "fork", "v1", target), target
    assert "Not a directory" in fork("v1", "file/x", status=1).stderr
    assert (
        "working directory" in fork("v1", ".", out="../../out", cwd="full/folder", status=1).stderr
    )
    refused("-C", "out", "fork", "v1", "", status=2)
    refused("-C", "out", "fork", "v9", "branch")


def test_an_empty_folder_keeps_its_mode_and_one_inside_the_original_stays_apart():
    train(STEP_FOLDERS)
    os.mkdir("empty", 0o750)
    fork("v2", "empty/")
    assert os.stat("empty").st_mode & 0o777 == 0o750
    assert sorted(os.listdir("empty")) == [".ckptsafe", "checkpoint-1", "checkpoint-2"]
    assert fork("v3", "out/branch").stderr == ""
    before = snapshot("out/branch")
    ckptsafe("-C", "out", "rollback", "v1")
    assert snapshot("out/branch") == before and epochs("out/branch") == [1, 2, 3]
    assert "named like a step" in fork("v2", "runs/2").stderr


def test_with_stores_kept_elsewhere_the_fork_gets_one_and_no_earlier_history_is_replaced():
    env = NO_KEEPER | {"CKPTSAFE_STORE": Path("stores").absolute()}
    five_epochs(env=env)
    fork("v4", env=env)
    assert os.listdir("branch") == ["model.pt"] and len(os.listdir("stores")) == 2
    ckptsafe("-C", "branch", "verify", env=env)
    assert len(report("branch", "log", env=env)) == 4
    shutil.rmtree("branch")
    assert "already has a history" in fork("v1", env=env, status=1).stderr
    os.mkdir("branch")
    assert len(report("branch", "log", env=env)) == 4
