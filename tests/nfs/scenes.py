"""Stories of two NFS clients, which run inside the guest. The server sees their folder as it is."""

import contextlib
import fcntl
import functools
import os
import pickle
import re
import signal
import struct
import time
from pathlib import Path

from handles import handle_of, links_of
from hosts import Host, wait_for
from inside import (
    CKPTSAFE,
    DISK,
    MIB,
    asked,
    mount_disk,
    play,
    serve_nfs,
    shell,
    start_nfs_threads,
)
from spool_scenes import SPOOL_SCENES

VERSION = asked("version")
BIG = 2 * MIB  # history links a file of this size, and copies a smaller one
NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
# A reader need not wait for a sign of life that no keeper will give.
BRIEF = {"CKPTSAFE_TIMEOUT": 1}
SET = [f"out/{name}.pt" for name in ("model", "optimizer", "scheduler")]
RESUME = f"[load(path) for path in {SET}]"


def in_store(host, folder):
    path = Path(host.folder, "out/.ckptsafe", folder)
    return sorted(name for name in path.glob("*") if not name.name.startswith("."))


def wait_until_packed(host):
    wait_for(lambda: in_store(host, "packs") and not in_store(host, "loose"), "the keeper to pack")
    wait_for(lambda: not is_leased(host, "packing"), "the end of its turn")


def is_leased(host, lease):
    claims = [path for path in in_store(host, "leases") if path.stem == lease]
    return claims and "released=0" in claims[-1].read_text()


def is_recorded(host, text):
    with contextlib.suppress(FileNotFoundError):
        return any(text in path.read_text() for path in in_store(host, "ledger"))


def break_a_set(job, last):
    for epoch in range(last - 2, last + 1):
        job.do(f"[save(path, {epoch}) for path in {SET}]")
    job.do(f"save('{SET[0]}', {last + 1})")


def stop_holding_the_lease(host, *args, **env):
    """Starts a command that is stopped when it has just taken the ledger's lease."""
    logs = f"{host.folder}/out/.ckptsafe/logs"
    # Its first listing, of two calls, looks for spools to drain before it takes the lease.
    stop = "-e", "trace=getdents64", "-P", logs, "-e", "inject=getdents64:signal=STOP:when=3"
    argv = "strace", "-o", "/run/trace", *stop, CKPTSAFE, "-C", "out", *args
    command = host.start(*argv, protected=False, **env)
    trace = Path(f"/proc/{host.init.pid}/root/run/trace")
    wait_for(lambda: trace.exists() and "stopped by" in trace.read_text(), "the command to stop")
    assert is_leased(host, "ledger")
    return command


def a_protected_reader_gets_the_newest_save(a, b):
    """Without a keeper, history keeps every big file that has been replaced alive."""
    writer, reader = a.program(**NO_KEEPER, **BRIEF), b.program(**NO_KEEPER)
    reader.do("save('out/rank1.pt', 0)")
    files = "out/model.pt", "out/checkpoint-1/part.unusual"
    for epoch in range(1, 5):
        writer.do(f"[save(path, {epoch}, {BIG}) for path in {files}]")
        writer.do(f"put('out/state.json', b'{epoch}'.ljust({BIG}))")
        assert reader(f"[load(path) for path in {files}]") == [epoch] * 2
        assert reader("int(open('out/state.json').read())") == epoch


def it_does_so_from_the_first_protected_save_on(a, b):
    reader = b.program()
    a.program(protected=False).do(f"save('out/model.pt', 1, {BIG})")
    assert b.program(protected=False)("load('out/model.pt'), os.path.exists('out/.ckptsafe')") == (
        1,
        False,
    )
    writer = a.program(**NO_KEEPER)
    writer.do(f"save('out/model.pt', 2, {BIG})")
    writer.end()
    assert reader("load('out/model.pt')") == 2


def a_first_save_finds_the_store_that_another_host_has_just_made(a, b):
    """Otherwise it would build on the broken set, which then could not go back."""
    write = "(file := open('{}', 'wb')).write(state(9)), file.close()"
    ways = (
        write.format("{}/scheduler.pt"),
        write.format("new") + ", os.rename('new', '{}/scheduler.pt')",
    )
    for folder, way in zip(("out", "other"), ways, strict=True):
        a.program(protected=False).do(f"save('{folder}/notes', 0)")
        job, other = a.program(**NO_KEEPER, **BRIEF), b.program(**NO_KEEPER, **BRIEF)
        paths = [path.replace("out", folder) for path in SET]
        assert not b.program(protected=False)(f"os.path.exists('{folder}/.ckptsafe')")
        for epoch in 1, 2, 3:
            job.do(f"[save(path, {epoch}) for path in {paths}]")
        job.do(f"save('{paths[0]}', 4)")
        job.die()
        other.do(way.format(folder))
        assert "Put back" in other.die()


def an_append_goes_to_the_file_that_has_the_name_now(a, b):
    writer, other = a.program(**NO_KEEPER, **BRIEF), b.program(**NO_KEEPER)
    other.do(f"save('out/model.pt', 1, {BIG})")
    writer.do(f"save('out/model.pt', 2, {BIG})")
    other.do("(file := open('out/model.pt', 'ab')).write(state(3)), file.close()")
    with open(f"{a.folder}/out/model.pt", "rb") as file:
        assert [pickle.load(file)["epoch"] for _ in range(2)] == [2, 3]


def two_hosts_write_one_file_and_each_sees_the_other_s_part(a, b):
    launch = {"CKPTSAFE_RUN": "one", "WORLD_SIZE": 2}
    first, second = a.program(RANK=0, **launch), b.program(RANK=1, **launch)
    second("os.mkdir('out'), os.path.exists('out/model.pt')")
    first.do("(file := open('out/model.pt', 'wb')).fileno()")
    second.do("(file := open('out/model.pt', 'r+b')).write(b'second'), file.close()")
    first.do(f"file.seek({BIG}), file.write(b'first'), file.close()")
    ends = "(data := open('out/model.pt', 'rb').read())[:6], data[-5:]"
    assert (found := [first(ends), second(ends)]) == [(b"second", b"first")] * 2, found
    assert (said := first.end() + second.end()) == "", said
    b.command("verify")
    a.command("restore", "latest", "model.pt", "--to", "copy")
    assert (
        Path(a.folder, "copy/model.pt").read_bytes() == Path(a.folder, "out/model.pt").read_bytes()
    )


def a_save_that_another_host_joins_at_once_ends_well_and_without_a_word(a, b):
    """Only some rounds fall within one tick of the server's clock."""
    # Ahead of the programs, since NFS 3 does not show a change in the tick that made the folder.
    for number in range(40):
        os.mkdir(f"{b.folder}/run_{number}")
    launch = {"CKPTSAFE_RUN": "one", "WORLD_SIZE": 2} | NO_KEEPER
    first, second = a.program(RANK=0, **launch), b.program(RANK=1, **launch)
    for number in range(40):
        path = f"run_{number}/model.pt"
        second(f"os.path.exists('{path}')")
        first.do(f"(file := open('{path}', 'wb')).fileno()")
        second.do(f"(file := open('{path}', 'r+b')).write(b'second'), file.close()")
        if number % 2:  # the host then knows the file by both its names
            os.listdir(f"{a.folder}/run_{number}")
        first.do(f"file.seek({BIG}), file.write(b'first'), file.close()")
        data = Path(a.folder, path).read_bytes()
        assert (data[:6], data[-5:]) == (b"second", b"first")
    assert (said := first.end() + second.end()) == "", said


def a_change_in_place_shows_on_the_host_whose_keeper_has_the_file_open(a, b, after_writes="0"):
    first, second = a.program(), b.program(protected=False)
    first.do("save('out/other.pt', 0)")
    (keeper,) = wait_for(lambda: list(a.processes("keeper")), "the keeper")
    wait_for(lambda: in_store(a, "ledger"), "its first fold")
    first.do("(unfinished := open('out/other.pt', 'wb')).write(b'holds the set open')")
    finish = f"file.flush(), {after_writes}, file.close()"
    first.do(f"(file := open('out/model.pt', 'wb')).write(bytes({BIG})), {finish}")

    def kept():
        with contextlib.suppress(FileNotFoundError):
            return any("/loose/" in os.readlink(fd) for fd in Path(f"/proc/{keeper}/fd").iterdir())

    wait_for(kept, "the keeper to have it open")
    second.do(f"(file := open('out/model.pt', 'r+b')).write(b'second'), {finish}")
    assert first("open('out/model.pt', 'rb').read(6)") == b"second"


def it_does_so_within_one_tick_of_the_server_s_clock(a, b):
    """Both writes then leave one time, and the server's clock has not passed it."""
    tick = (int(time.time()) + 3600) * 10**9 + 1
    a_change_in_place_shows_on_the_host_whose_keeper_has_the_file_open(
        a, b, f"os.utime(file.fileno(), ns=({tick}, {tick}))"
    )


def an_unprotected_reader_gets_the_newest_save_or_the_writer_is_told(a, b):
    def replace(path, epoch, size):
        """The server frees a file a moment late, and a read in that moment may keep it alive."""
        earlier = handle_of(f"{a.folder}/{path}")
        writer.do(f"save('{path}', {epoch}, {size})")
        assert not links_of(earlier)
        wait_for(lambda: links_of(earlier) is None, "the earlier file to go", patience=15)

    def wait_for_its_only_link():
        wait_for(lambda: os.stat(f"{a.folder}/out/model.pt").st_nlink == 1, "the keeper to pack")

    writer, reader = a.program(), b.program(protected=False)
    writer.do("save('small/model.pt', 1)")
    assert reader("load('small/model.pt')") == 1
    for epoch in 2, 3, 4:
        replace("small/model.pt", epoch, 20_000)
        assert reader("load('small/model.pt')") == epoch
    writer.do(f"save('out/model.pt', 1, {BIG})")
    assert reader("load('out/model.pt')") == 1
    wait_for_its_only_link()
    replace("out/model.pt", 2, BIG)
    assert reader("load('out/model.pt')") == 2
    wait_for_its_only_link()
    assert writer.end() == ""
    writer = a.program(**NO_KEEPER)
    writer.do(f"[save('out/model.pt', epoch, {BIG}) for epoch in (3, 4, 5)]")
    said = writer.end()
    assert said.count("\n") == 1 and "lookupcache=none" in said, said
    (check,) = [each for each in b.command("doctor")["checks"] if each["name"] == "other clients"]
    assert check["holds"] == "weaker" and "lookupcache=none" in check["detail"]


def read_while_the_earlier_file_lives(writer, reader, path, size):
    """Returns what the reader got for epoch 2. NFS 4 delegates no file that is open to write, so
    the reader has no delegation for the rename to recall, and may get one afterwards."""
    writer.do(f"save('{path}', 1, {size})")
    on_server = Path(writer("os.getcwd()"), path)
    with on_server.open("r+b"):
        assert reader(f"load('{path}')") == 1
    with on_server.open("rb"):
        writer.do(f"save('{path}', 2, {size})")
        return reader(f"load('{path}')")


def a_protected_reader_gets_past_an_earlier_file_that_its_host_still_opens(a, b):
    writer, unprotected = a.program(**NO_KEEPER, **BRIEF), b.program(protected=False)
    reader = b.program(**NO_KEEPER, **BRIEF)
    for size in 20_000, BIG:
        path = f"of_{size}_bytes/model.pt"
        epoch = read_while_the_earlier_file_lives(writer, unprotected, path, size)
        if VERSION != "3":  # which has no delegations
            assert epoch == unprotected(f"load('{path}')") == 1
        assert reader(f"load('{path}')") == 2


def the_mount_option_that_is_named_cures_it(*_):
    with hosts_in("cured", "lookupcache=none") as (a, b):
        writer, reader = a.program(**NO_KEEPER), b.program(protected=False)
        for epoch in range(1, 4):
            writer.do(f"save('out/model.pt', {epoch}, {BIG})")
            assert reader("load('out/model.pt')") == epoch
        assert read_while_the_earlier_file_lives(writer, reader, "out/small.pt", 20_000) == 2
        assert writer.end() == ""


def a_load_outlasts_the_replacing_and_packing_of_its_file(a, b):
    writer, reader = a.program(), b.program()
    writer.do(f"save('out/model.pt', 1, {4 * BIG})")
    reader.do("len(head := (file := open('out/model.pt', 'rb')).read(4096))")
    writer.do(f"save('out/model.pt', 2, {4 * BIG})")
    wait_until_packed(a)
    assert reader("pickle.loads(head + file.read())['epoch']") == 1


def the_keeper_opens_no_live_file_by_its_name(a, b):
    a.program(protected=False).do("save('out/checkpoint-1/adopted.pt', 1)")
    job = a.program(**NO_KEEPER, CKPTSAFE_RUN="one")
    for step in 2, 3:
        job.do(f"put('out/checkpoint-{step}/model.safetensors', weights({BIG}))")
    job.end()
    argv = "strace", "-fy", "-e", "trace=openat", CKPTSAFE, "-C", "out", "keeper"
    trace = a.start(*argv, protected=False).communicate()[1]
    opened = re.findall(r"= \d+<(.*)>", trace)
    assert any("/loose/" in path for path in opened) and not in_store(a, "loose")
    assert [path for path in opened if re.search(r"checkpoint-\d/", path)] == []
    assert [version["kind"] for version in a.command("log")] == ["save", "save", "adopt"]


def rotation_works_while_someone_here_has_a_checkpoint_open(a, b):
    job, holder = a.program(), a.program(protected=False)
    for step in 1, 2, 3:
        job.do(f"save('out/checkpoint-{step}/model.pt', {step})")
        holder.do(f"(file{step} := open('out/checkpoint-{step}/model.pt', 'rb')).fileno()")
    job.do("shutil.rmtree('out/checkpoint-1')")
    job.do("save('out/checkpoint-2/model.pt', 4)")
    assert len(os.listdir(f"{a.folder}/out/checkpoint-2")) == 2
    job.do("shutil.rmtree('out/checkpoint-2')")
    assert sorted(os.listdir(f"{a.folder}/out")) == [".ckptsafe", "checkpoint-3"]
    holder.end()
    job.do(f"save('out/model.pt', 5, {BIG})")
    job.do("shutil.rmtree('out')")
    assert not os.path.exists(f"{a.folder}/out") and job.end() == ""


def saves_follow_a_directory_that_another_host_has_made_anew(a, b):
    first, second = a.program(**NO_KEEPER), b.program(**NO_KEEPER, **BRIEF)
    first.do("save('out/model.pt', 1)")
    second.do("save('out/other.pt', 1), shutil.rmtree('out'), os.mkdir('out')")
    first.do("(file := open('out/model.pt', 'wb')).write(state(2)), file.close()")
    shell(f"rm -r {a.folder}/out/.ckptsafe")
    first.do("save('out/model.pt', 3)")
    assert first.end() == "" and b.epochs() == [2, 3]


def a_resume_waits_once_for_a_host_that_vanished_with_the_lease(a, b):
    timeout = {"CKPTSAFE_TIMEOUT": 12}
    job = a.program(**timeout, **NO_KEEPER)
    job.do(f"[save(path, 0, {BIG}) for path in {SET}]")
    a.command("pack")
    break_a_set(job, 3)
    a.command("verify")
    stop_holding_the_lease(a, "recover", **timeout)
    resumed = b.program(**timeout)
    a.vanish()
    began = time.monotonic()
    assert resumed(RESUME) == [3, 3, 3]
    print(f"resumed in {(waited := time.monotonic() - began):.1f} s")
    assert 12 < waited < 2 * 12


def a_recovery_that_has_lost_its_lease_raises_no_alarm(a, b):
    timeout = {"CKPTSAFE_TIMEOUT": 2}
    job = a.program(**timeout, **NO_KEEPER)
    break_a_set(job, 3)
    job.die()
    command = stop_holding_the_lease(a, "recover", **timeout)
    assert b.program(**timeout)(RESUME) == [3, 3, 3]
    a.signal(signal.SIGCONT, "recover")
    assert command.communicate() == ("nothing to recover\n", "") and command.returncode == 0
    assert a.epochs() == [1, 2, 3, 3]


def hosts_take_turns_to_crash_and_resume(a, b):
    for turn, host in enumerate([a, b, a, b]):
        job = host.program()
        assert not turn or (found := job(RESUME)) == [3 * turn] * 3, (turn, found, job.end())
        break_a_set(job, 3 * turn + 3)
        said = [line for line in job.die().splitlines() if "waiting up to" not in line]
        assert ["Put back" in line for line in said] == [True] * bool(turn), said


def a_keeper_steps_in_when_the_folding_host_has_vanished(a, b):
    jobs, keys = {}, {}
    for host in a, b:
        jobs[host] = host.program(CKPTSAFE_TIMEOUT=2)
        jobs[host].do(f"save('out/{host.link}.pt', 1)")
        wait_for(functools.partial(is_recorded, host, f"{host.link}.pt"), "its version")
        (log,) = [log for log in in_store(host, "logs") if log.name[:16] not in keys.values()]
        keys[host] = log.name[:16]
    folding, other = sorted(keys, key=keys.get)
    folding.vanish()
    jobs[other].do(f"save('out/{other.link}.pt', 77)")
    wait_for(lambda: is_recorded(other, "epoch=77"), "the other keeper to record it")


def saves_that_wait_for_each_other_keep_their_order_whatever_the_clocks(a, b):
    (faketime,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    ahead = {"FAKETIME": "+1h", "NO_FAKE_STAT": 1, "DONT_FAKE_MONOTONIC": 1, "beside": faketime}
    jobs = a.program(**ahead), b.program()
    for epoch in range(1, 7):
        jobs[epoch % 2].do(f"save('out/model.pt', {epoch})")
    for job in jobs:
        job.end()
    assert (found := b.epochs()) == [1, 2, 3, 4, 5, 6], found


def calls_of(hosts, action):
    """Of the host that makes most."""
    before = [host.calls() for host in hosts]
    action()
    made = (host.calls() - then for host, then in zip(hosts, before, strict=True))
    return max(made, key=lambda calls: calls.total())


def a_save_costs_the_server_few_calls(a, b):
    def save_and_wait(size, ready):
        segments = len(in_store(a, "mirror"))
        job.do(f"save('out/model.pt', 1, {size})")
        if ready:
            wait_for(lambda: len(in_store(a, "mirror")) != segments, "a fold")
            wait_for(lambda: not is_leased(a, "ledger"), "its end")
            ready(a)

    def least(size, ready=None):
        """The first saves make the store, and a slow machine adds heartbeats."""
        each = [calls_of([a], functools.partial(save_and_wait, size, ready)) for _ in range(5)]
        calls = min(each, key=lambda calls: calls.total())
        print(calls.total(), dict(calls))
        return calls

    job = a.program(**NO_KEEPER)
    assert least(20_000).total() <= 25
    job.end()
    job = a.program()
    assert least(20_000, lambda _: None).total() <= 100
    big = least(BIG, wait_until_packed)
    assert big["READ"] <= 4  # small files of the store; the save would take 16
    assert big.total() - big["WRITE"] <= 120  # leases and open files are checked by the clock


def idle_keepers_make_under_a_call_a_second(a, b):
    seconds = 12
    for rank, host in enumerate((a, b)):
        host.program(CKPTSAFE_RUN="one").do(f"save('out/model_rank{rank}.pt', 1)")
    wait_for(lambda: all(is_recorded(a, f"rank{rank}.pt") for rank in (0, 1)), "both saves' record")
    wait_for(lambda: not is_leased(a, "ledger"), "the end of that fold")
    calls = calls_of([a, b], lambda: time.sleep(seconds))
    print(calls.total(), dict(calls))
    assert calls.total() <= seconds


def cut_the_server_s_power():
    """What it has not made durable is lost, and it comes back with no memory of its clients."""
    assert Path("/sys/block/loop0/loop/backing_file").read_text() == "/run/image\n"
    assert shell(f"findmnt -no SOURCE {DISK}") == b"/dev/loop0\n"
    shell("rpc.nfsd 0 && exportfs -ua")
    shutdown, without_flushing = 0x8004587D, 2
    disk = os.open(DISK, os.O_RDONLY)
    fcntl.ioctl(disk, shutdown, struct.pack("I", without_flushing))
    os.close(disk)
    shell(f"umount {DISK}")
    mount_disk()
    start_nfs_threads()


def a_save_outlasts_a_power_cut_on_the_server(a, b):
    job = a.program()
    job.do(f"[save('out/model.pt', epoch, {BIG}) for epoch in (1, 2)]")
    job.do(f"len(data := state(3, {8 * BIG}))")
    job.do(f"(file := open('out/model.pt', 'wb')).write(data[:{6 * BIG}]), file.flush()")
    staged = Path(a.folder, "out").glob
    wait_for(lambda: [path for path in staged(".*staged*") if path.stat().st_size], "some bytes")
    cut_the_server_s_power()
    assert pickle.loads(Path(a.folder, "out/model.pt").read_bytes())["epoch"] == 2
    job.do(f"file.write(data[{6 * BIG}:]), file.close()")
    assert "fail" not in job.end()
    assert b.program()("load('out/model.pt')") == 3 and b.epochs() == [1, 2, 3]


def dcp_resumes_from_the_last_whole_set(a, b):
    def launch(port, *args):
        shared = {"MASTER_ADDR": a.address, "MASTER_PORT": port, "WORLD_SIZE": 2}
        shared |= {"GLOO_SOCKET_IFNAME": "eth0", "OMP_NUM_THREADS": 1}
        argv = asked("python"), "/mnt/ranks.py", "out", 4, *args
        return [host.start(*argv, RANK=rank, **shared) for rank, host in enumerate((a, b))]

    first, second = launch(29500, "1:3:die")
    said = second.communicate()[1]
    assert second.returncode == -signal.SIGKILL, said
    first.communicate()
    ranks = launch(29501)
    for rank, process in enumerate(ranks):
        printed, said = process.communicate()
        assert (process.returncode, printed) == (0, f"rank {rank} resumed from 2\n"), said
    b.command("verify")
    states = [version["state"] for version in b.command("log")]
    assert states == ["complete"] * 3 + ["incomplete"] + ["complete"] * 2


SCENES = (
    a_protected_reader_gets_the_newest_save,
    it_does_so_from_the_first_protected_save_on,
    a_first_save_finds_the_store_that_another_host_has_just_made,
    an_append_goes_to_the_file_that_has_the_name_now,
    two_hosts_write_one_file_and_each_sees_the_other_s_part,
    a_save_that_another_host_joins_at_once_ends_well_and_without_a_word,
    a_change_in_place_shows_on_the_host_whose_keeper_has_the_file_open,
    it_does_so_within_one_tick_of_the_server_s_clock,
    an_unprotected_reader_gets_the_newest_save_or_the_writer_is_told,
    a_protected_reader_gets_past_an_earlier_file_that_its_host_still_opens,
    the_mount_option_that_is_named_cures_it,
    a_load_outlasts_the_replacing_and_packing_of_its_file,
    the_keeper_opens_no_live_file_by_its_name,
    rotation_works_while_someone_here_has_a_checkpoint_open,
    saves_follow_a_directory_that_another_host_has_made_anew,
    a_resume_waits_once_for_a_host_that_vanished_with_the_lease,
    a_recovery_that_has_lost_its_lease_raises_no_alarm,
    hosts_take_turns_to_crash_and_resume,
    a_keeper_steps_in_when_the_folding_host_has_vanished,
    saves_that_wait_for_each_other_keep_their_order_whatever_the_clocks,
    a_save_costs_the_server_few_calls,
    idle_keepers_make_under_a_call_a_second,
    *(SPOOL_SCENES if asked("thorough") else SPOOL_SCENES[:1]),
    a_save_outlasts_a_power_cut_on_the_server,
)


@contextlib.contextmanager
def hosts_in(name, *options):
    folder = DISK / name
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        hosts = [Host(VERSION, folder, *options) for _ in range(2)]
        for host in hosts:
            stack.callback(host.shut_down)
        yield hosts


def with_new_hosts(scene):
    with hosts_in(scene.__name__) as hosts:
        scene(*hosts)


serve_nfs()
shell("modprobe -d /mnt veth && mount -t sysfs sysfs /sys")
Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
chosen = [dcp_resumes_from_the_last_whole_set] if asked("python") else SCENES
play((scene.__name__, functools.partial(with_new_hosts, scene)) for scene in chosen)
