"""Room is taken from all of a user's histories, in order, and no more than is needed."""

import os
import shutil
from pathlib import Path

import pytest
from support import CKPTSAFE, SHIM, ckptsafe, log, messages, protected, python, report, run, start
from support.big_saves import BIG, MIB, epochs, fill_up, pack_and_keep_loose_copies, train
from support.large_models import NO_KEEPER
from support.saves import epoch_in, program, wait_until_paused

DISKS = [("tmpfs", 40), ("ext4", 48), ("xfs", 300)]


@pytest.fixture
def disk(filesystem, monkeypatch):
    monkeypatch.chdir(filesystem("tmpfs", 96))
    return Path.cwd()


def history(directory, count, more="", pack=True):
    train(
        f"for epoch in range(1, {count + 1}): big('{directory}/model.pt', epoch{more})",
        env=NO_KEEPER,
    )
    ckptsafe("-C", directory, "pack" if pack else "log")


def write_log(mebibytes, status=0):
    """A protected program writes a file that is no checkpoint."""
    code = f"open('train.log', 'ab').write(bytes({int(mebibytes * MIB)}))"
    return protected(*program(code), status=status)


@pytest.mark.parametrize("kind, megabytes", DISKS)
@pytest.mark.parametrize("removes", [False, True], ids=["finished", "removed"])
def test_a_sweep_that_fits_unprotected_fits(filesystem, kind, megabytes, removes):
    disk = filesystem(kind, megabytes)
    fill_up(disk, leaving=(6 if removes else 17) * MIB)
    for trial in "abcdef":
        out = f"{disk}/runs/{trial}/checkpoints"
        train(f"for epoch in 1, 2, 3, 4: big('{out}/model.pt', epoch, 2 << 20)")
        assert epoch_in(f"{out}/model.pt") == 4 == epochs(out)[0]
        if removes:
            protected("rm", "-r", f"{disk}/runs/{trial}")


def test_room_that_xfs_shows_but_gives_to_no_new_file_does_not_count(filesystem, monkeypatch):
    monkeypatch.chdir(filesystem("xfs", 300))
    history("out", 5, pack=False)
    fill_up(".", leaving=MIB + 300 * 1024)
    train("big('out/model.pt', 6)", env=NO_KEEPER)
    Path("within the margin").write_bytes(bytes(200 * 1024))
    Path("one more").touch()
    assert epochs()[:2] == [6, 5]


@pytest.mark.parametrize("kind, megabytes", DISKS)
def test_the_keeper_makes_room_for_the_record_of_a_save(filesystem, monkeypatch, kind, megabytes):
    """Another program has filled the disk between the save and its record."""
    monkeypatch.chdir(filesystem(kind, megabytes))
    history("earlier", 5, pack=False)
    train("big('out/model.pt', 1, 8 << 20)", env=NO_KEEPER)
    os.unlink("out/.ckptsafe/reserve")
    fill_up(".")
    ckptsafe("-C", "out", "keeper")
    assert os.listdir("out/.ckptsafe/logs") == []
    assert (epochs(), len(epochs("earlier"))) == ([1], 4)


@pytest.mark.parametrize("kind, megabytes", DISKS)
def test_no_record_is_lost_though_the_disk_is_full_at_every_close(
    filesystem, monkeypatch, kind, megabytes
):
    monkeypatch.chdir(filesystem(kind, megabytes))
    history("earlier", 24, pack=False)
    code = """
for epoch in range(1, 11):
    with open("out/model.pt", "wb", buffering=0) as file:
        file.write(state(epoch)); pause()
"""
    os.mkdir("out")
    with start(*program(code), env={"LD_PRELOAD": SHIM} | NO_KEEPER) as job:
        for _ in range(10):
            wait_until_paused(job)
            fill_up(".")
            print(file=job.stdin, flush=True)
        said = job.communicate()[1]
    assert [line for line in said.splitlines() if "thinned" not in line] == []
    os.unlink("filler")
    assert epochs()[:2] == [10, 9]


@pytest.mark.parametrize("kind, megabytes", DISKS)
def test_a_first_save_that_fits_with_nothing_to_spare_is_recorded(
    filesystem, monkeypatch, kind, megabytes
):
    """That is worth a second-newest version, but not a best one."""
    left = [3, 2, 1] if kind == "tmpfs" else [3, 1]  # a new folder takes no room on tmpfs
    monkeypatch.chdir(filesystem(kind, megabytes))
    history("earlier", 3, ", val_loss=epoch + 0.5", pack=False)
    code = """
for epoch in 1, 2:
    with open("out/model.pt", "wb", buffering=0) as file:
        file.write(state(epoch)); pause()
    pause()
"""
    os.mkdir("out")
    with start(*program(code), env={"LD_PRELOAD": SHIM} | NO_KEEPER) as job:
        for _ in 1, 2:
            wait_until_paused(job)
            fill_up(".")
            print(file=job.stdin, flush=True)
            wait_until_paused(job)
            assert (epochs()[-1], epochs("earlier")) == (1, left)
            print(file=job.stdin, flush=True)
        job.communicate()


@pytest.mark.parametrize("kind, megabytes", DISKS)
def test_saves_that_are_not_recorded_yet_give_room_too(filesystem, monkeypatch, kind, megabytes):
    monkeypatch.chdir(filesystem(kind, megabytes))
    train("for epoch in range(1, 6): big('out/model.pt', epoch)", env=NO_KEEPER)
    fill_up(".")
    write_log(1)
    assert epochs()[:2] == [5, 4]


def test_a_save_a_moment_old_lets_the_version_before_it_go(disk):
    code = """
for epoch in 1, 2: big('out/model.pt', epoch)
pause()
open('out/train.log', 'wb').write(bytes(1 << 19))
"""
    with start(*program(BIG + code), env={"LD_PRELOAD": SHIM} | NO_KEEPER) as job:
        wait_until_paused(job)
        fill_up(disk)
        said = job.communicate("\n")[1]
    assert job.returncode == 0, said
    assert epochs() == [2]


def test_room_is_taken_in_order_and_one_line_says_what_went(disk, torch_run):
    code = """
        import os, torch
        os.makedirs("adam")
        for epoch in 1, 2, 3:
            state = {"state": {0: {"exp_avg": torch.randn(1 << 19)}}, "param_groups": [{"lr": 1}]}
            weights = {"weight": torch.randn(1 << 18)}
            torch.save({"epoch": epoch, "model": weights, "optimizer": state}, "adam/model.pt")
    """
    torch_run(code, env=NO_KEEPER)
    ckptsafe("-C", "adam", "pack")
    history("gone", 1)
    protected("rm", "-r", "gone")
    history("far/away/in/another/tree", 4)
    protected(*program("half_save('far/away/in/another/tree/model.pt', 5).close()"), env=NO_KEEPER)
    kinds = []
    for _ in range(12):
        fill_up(disk)
        done = write_log(0.01, status=None)
        if done.returncode:
            break
        (line,) = messages(done)
        assert "history was thinned" in line
        words = "removed run", "failed save", "second copy", "optimizer state", "old version"
        kinds += [word for word in words if word in line and word not in kinds]
    assert kinds == list(words)
    assert (epochs("adam"), epochs("far/away/in/another/tree")) == ([3], [4])
    assert "thinned" in ckptsafe("-C", "adam", "status").stdout


def test_no_more_goes_than_is_needed_and_the_whole_span_stays_covered(disk):
    history("out", 41, pack=False)
    fill_up(disk)
    write_log(29)
    left = epochs()
    assert len(left) == 11 and left[:2] == [41, 40] and left[-1] == 1
    assert max(newer - older for newer, older in zip(left, left[1:], strict=False)) <= 8


def test_only_as_many_removed_runs_go_as_are_needed_the_oldest_first(disk):
    for trial in "abc":
        history(f"runs/{trial}", 3)
        protected("rm", "-r", f"runs/{trial}")
    protected("rmdir", "runs")
    fill_up(disk)
    write_log(2)
    assert [Path(row["path"]).name for row in report(".", "ls")] == ["b", "c"]


def test_what_an_interrupted_packing_has_left_goes_before_versions(disk):
    history("out", 5, pack=False)
    pack_and_keep_loose_copies("out")
    fill_up(disk)
    write_log(4)
    assert epochs() == [5, 4, 3, 2, 1]
    ckptsafe("-C", "out", "verify")


def test_the_larger_history_gives_first(disk):
    history("small", 5, pack=False)
    history("large", 20, pack=False)
    fill_up(disk)
    write_log(8)
    assert (len(epochs("small")), len(epochs("large"))) == (5, 11)


def test_the_tagged_and_the_newest_never_go_and_the_best_goes_last(disk):
    history("out", 8, ", val_loss=abs(epoch - 4) + 0.5", pack=False)
    ckptsafe("-C", "out", "tag", "keep-me", "epoch=2")
    fill_up(disk)
    write_log(4.5)
    assert epochs() == [8, 4, 2]
    fill_up(disk)
    assert "a best one too" in write_log(0.5).stderr
    fill_up(disk)
    write_log(0.5, status=1)
    assert epochs() == [8, 2]


def test_nothing_goes_for_a_write_that_would_not_fit_anyway(disk):
    history("out", 6)
    fill_up(disk, leaving=2 * MIB)
    protected(*program(BIG + "big('out/model.pt', 7, 20 << 20)"), status=1, env=NO_KEEPER)
    assert epochs() == [6, 5, 4, 3, 2, 1]


def test_versions_that_hold_only_live_files_stay_since_they_would_free_nothing(disk):
    train("for epoch in range(1, 7): big(f'out/model-{epoch}.pt', epoch)")
    for _ in range(8):
        fill_up(disk)
        write_log(0.1, status=None)
    assert len(epochs()) == 6 and report("out", "status")["stored_bytes"] < MIB / 2
    ckptsafe("-C", "out", "verify")


def test_another_user_s_history_is_never_touched(disk, user):
    for directory in "theirs", "their-trash/gone":
        history(directory, 4)
    protected("rm", "-r", "their-trash/gone")
    for directory in "theirs", "their-trash":
        user.own(directory)
    history("mine", 3)
    for _ in range(5):
        fill_up(disk)
        write_log(0.5, status=None)
    ckptsafe("prune", "-r", "--keep", "1", "--removed")
    assert [row["versions"] for row in report(".", "ls")] == [1, 5, 4]  # a removal is a version too


def test_what_a_live_job_would_go_back_to_stays(disk):
    code = """
for epoch in 1, 2, 3: big('out/model.pt', epoch); big('out/optimizer.pt', epoch)
big('out/model.pt', 4); pause(); die()
"""
    with start(*program(BIG + code), env={"LD_PRELOAD": SHIM}) as job:
        wait_until_paused(job)
        for _ in range(5):
            fill_up(disk)
            write_log(0.5, status=None)
        os.unlink("filler")
        job.communicate("\n")
    ckptsafe("-C", "out", "recover")
    assert epoch_in("out/model.pt") == epoch_in("out/optimizer.pt") == 3


def test_a_chain_of_deltas_is_cut_from_its_end_when_nothing_can_be_rewritten(disk):
    code = """
        import numpy, os
        os.mkdir("out")
        weights = numpy.random.randn(5 << 18).astype("f4")
        for epoch in range(12):
            weights += numpy.random.randn(5 << 18).astype("f4") * 1e-4
            numpy.save("out/model.npy", weights)
    """
    protected(*python(code), env=NO_KEEPER)
    ckptsafe("-C", "out", "pack")
    fill_up(disk)
    write_log(6)
    left = [version["version"] for version in log("out")]
    assert left[:2] == [12, 11] and left[-1] == 1 and len(left) >= 10
    ckptsafe("-C", "out", "verify")


def test_histories_are_found_without_a_walk_and_without_a_home(disk):
    homeless = {"HOME": "/proc/nowhere", "XDG_STATE_HOME": ""} | NO_KEEPER
    train("for epoch in range(1, 6): big('a/b/c/d/e/out/model.pt', epoch)", env=homeless)
    os.rename("a/b", "a/renamed")
    for index in range(200):
        os.makedirs(f"data/set/{index}/deep")
    fill_up(disk)
    trace = "strace", "-fo", "/dev/stdout", "-e", "trace=getdents64"
    ask = CKPTSAFE, "room", f"--needed={MIB}"
    done = run(*trace, *ask, env=homeless)
    assert "1 old version" in done.stderr or "2 old versions" in done.stderr
    assert len(done.stdout.splitlines()) < 400


def test_a_run_finishes_on_a_disk_with_few_inodes(tmp_path):
    os.mkdir("few")
    run("mount", "-t", "tmpfs", "-o", "nr_inodes=80", "test", "few")
    done = train("for epoch in range(1, 81): big('few/out/model.pt', epoch, 5000)")
    assert "failed" not in done.stderr and "misses" not in done.stderr
    assert epochs("few/out")[:2] == [80, 79]
    protected(*program("for index in range(40): open(f'few/{index}.log', 'w').close()"))
    ckptsafe("-C", "few/out", "verify")


@pytest.mark.parametrize("env", [{}, NO_KEEPER], ids=["keeper", "no keeper"])
def test_ranks_that_all_run_short_at_once_all_finish(disk, env):
    history("earlier", 30, pack=False)
    fill_up(disk, leaving=MIB)
    code = """
for rank in range(8):
    if not os.fork():
        big(f'out/rank{rank}.pt', 1, 2 << 20)
        os._exit(0)
assert not any(os.wait()[1] for _ in range(8))
"""
    train(code, env=env)
    assert len(log("out")[0]["files"]) == 8
    # The ranks take 16 versions or 17. The rest are too few for the keeper to make room with.
    assert epochs("earlier")[:2] == [30, 29] and len(epochs("earlier")) >= (13 if env else 5)


WRITERS = {
    "write": "open('new/data.bin', 'wb', buffering=0).write(bytes(size))",
    "pwrite": "os.pwrite(os.open('new/data.log', os.O_WRONLY | os.O_CREAT), bytes(size), 0)",
    "fallocate": "os.posix_fallocate(os.open('new/data', os.O_WRONLY | os.O_CREAT), 0, size)",
    "stdio": "numpy.save('new/predictions.npy', numpy.ones(size, 'u1'))",
    "a save by stdio": "numpy.save('new/model.npy', numpy.ones(size, 'u1'))",
    "a mapping": "numpy.lib.format.open_memmap('new/model.npy', 'w+', 'u1', (size,))[:] = 1",
    "sendfile": "shutil.copyfile(sys.argv[1], 'new/model.pt')",
    "cp": "subprocess.check_call(['cp', sys.argv[1], 'new/data.log'])",
}


@pytest.mark.parametrize("way", WRITERS.values(), ids=WRITERS)
def test_a_program_never_sees_the_error_however_it_writes(filesystem, monkeypatch, tmp_path, way):
    monkeypatch.chdir(filesystem("ext4", 32))
    history("out", 10, pack=False)
    (tmp_path / "source").write_bytes(bytes(3 * MIB))
    fill_up(".")
    code = f"import numpy, os, shutil, subprocess, sys; size = 3 << 20; os.mkdir('new'); {way}"
    protected(*python(code, tmp_path / "source"))
    (written,) = Path("new").glob("[!.]*")
    assert written.stat().st_size >= 3 * MIB and len(epochs()) >= 2
    assert shutil.disk_usage(".").free < 5 * MIB
