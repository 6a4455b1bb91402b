"""Two hosts on one SeaweedFS volume, all in a network namespace that has only loopback."""

import contextlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from cluster.watchdog import ended_if_hung
from support import (
    OFFLINE,
    ROOT,
    SHIM,
    end_strays,
    need_root,
    need_tool,
    run,
    start,
    strays,
    wait_for,
)
from support.mounts import mount_points

TIMEOUT = 6  # seconds of silence after which a host counts as dead


@dataclass
class Host:
    """A mount of the volume, with a host name and a pid namespace of its own."""

    name: str
    out: Path
    enter: list

    def start(self, *argv, env=None):
        return start(*self.enter, *argv, env=self._settings(env))

    def run(self, *argv, env=None, **options):
        return run(*self.enter, *argv, env=self._settings(env), **options)

    def _settings(self, env):
        return {"LD_PRELOAD": SHIM, "CKPTSAFE_TIMEOUT": TIMEOUT, "OMP_NUM_THREADS": 1} | (env or {})

    def signal(self, number):
        """Sends a signal to every process of this host, as losing the machine would."""
        namespace = self.enter[1].removeprefix("--pid=")
        ours = os.stat(namespace).st_ino
        assert ours != os.stat("/proc/self/ns/pid").st_ino
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.stat(process / "ns/pid").st_ino == ours:
                    os.kill(int(process.name), number)


# SeaweedFS joins its parts by sockets of fixed names in /tmp, which any other server would share.
# This command prefix makes a /tmp of its own. The program and the working folder stay in reach.
OWN_TMP = [
    *("unshare", "--mount", "bash", "-ec"),
    """exec 3<"$0"; mount -t tmpfs tmpfs /tmp
    mkdir -p "$PWD"; mount --no-canonicalize --bind . "$PWD"
    exec -a "$0" /proc/self/fd/3 "$@" """,
]


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    """Its two mount points, the pid whose network namespace they are in, and their daemons."""
    need_root()
    need_tool("micromamba")
    weed = Path(run(ROOT / "tools/conda-program", "seaweedfs", "4.18").stdout.strip(), "weed")
    top = tmp_path_factory.mktemp("seaweed")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": top}
    quiet["env"] = {"TMPDIR": top}  # for its logs
    flags = f"""-dir={top} -ip=127.0.0.1 -filer -master.telemetry=false -volume.minFreeSpace=0
        -master.volumeSizeLimitMB=64 -volume.max=16 -filer.localSocket={top}/filer.sock
        -master.raftHashicorp -master.electionTimeout=1s"""
    with contextlib.ExitStack() as stack:
        serve = [*OFFLINE, *OWN_TMP, weed, "server", *flags.split()]
        server = stack.enter_context(start(*serve, **quiet))
        network = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
        listening = [*network, "ss", "-Hltn", "sport = :18888"]
        wait_for(lambda: run(*listening).stdout and (top / "filer.sock").exists(), "the filer", 120)
        points, daemons = [top / "a", top / "b"], []
        for point in points:
            point.mkdir()
            flags = f"-dir={point} -cacheDir={point}-cache -localSocket={point}.sock"
            mount = [weed, "mount", "-filer=127.0.0.1:8888", *flags.split()]
            daemons.append(stack.enter_context(start(*network, *mount, **quiet)))
            stack.callback(run, "umount", "--force", "--lazy", point, status=None)
        wait_for(lambda: set(points) <= set(mount_points()), "both mounts", 120)
        (points[0] / "ready").write_text("yes")
        wait_for((points[1] / "ready").exists, "the mounts to agree")
        # The first write makes it grow seven volumes, and until then others can stall or fail.
        wait_for((top / "7.dat").exists, "the volumes", 120)
        yield points, server.pid, daemons


@pytest.fixture
def hosts(volume, tmp_path):
    points, server, daemons = volume
    with contextlib.ExitStack() as stack:
        stack.enter_context(ended_if_hung(daemons))
        stack.callback(
            end_strays, spare=strays()
        )  # which waits for them, so it must be watched too
        made = []
        for name, point in zip(("alpha", "beta"), points, strict=True):
            boot = f"hostname {name} && echo up && while :; do sleep 1000; done"
            namespaces = "unshare --uts --pid --fork --mount-proc --kill-child".split()
            init = stack.enter_context(start(*namespaces, "bash", "-c", boot))
            assert init.stdout.readline() == "up\n"
            own = f"/proc/{init.pid}/ns"
            enter = ["nsenter", f"--pid={own}/pid_for_children", f"--uts={own}/uts"]
            enter += [f"--mount={own}/mnt", f"--net=/proc/{server}/ns/net", f"--wd={tmp_path}"]
            made.append(Host(name, point / tmp_path.name, enter))
        made[0].out.mkdir()
        wait_for(made[1].out.exists, "the folder to show on both")
        yield made
