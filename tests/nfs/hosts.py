"""NFS clients inside the guest, and the programs on them."""

import ast
import collections
import contextlib
import itertools
import json
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

from inside import CKPTSAFE, DISK, SHIM, shell

NUMBERS = itertools.count(1)
# Evaluates each line that it is given, and answers with the value or the error's name.
PROGRAM = """
import errno, os, pickle, shutil, struct, sys
def put(path, data):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
def state(epoch, size=20_000):
    return pickle.dumps({"epoch": epoch, "weights": os.urandom(size)})
def save(path, epoch, size=20_000):
    put(path, state(epoch, size))
def weights(size):
    head = b'{"w":{"dtype":"F16","shape":[%d],"data_offsets":[0,%d]}}' % (size // 2, size)
    finite = os.urandom(size).translate(bytes(byte & 0xBF for byte in range(256)))
    return struct.pack("<Q", len(head)) + head + finite
def load(path):
    with open(path, "rb") as file:
        return pickle.load(file)["epoch"]
for line in sys.stdin:
    try:
        answer = eval(line)
    except OSError as error:
        answer = errno.errorcode[error.errno]
    print(repr(answer), flush=True)
"""


def wait_for(condition, what, patience=120):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


class Program:
    def __init__(self, process):
        self.process = process

    def tell(self, expression):
        print(expression, file=self.process.stdin, flush=True)

    def answer(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return ast.literal_eval(line)

    def __call__(self, expression):
        self.tell(expression)
        return self.answer()

    def do(self, expression):
        assert not isinstance(failure := self(expression), str), failure

    def end(self):
        """Returns what it has said."""
        return self.process.communicate()[1]

    def die(self):
        self.tell("os.kill(os.getpid(), 9)")
        return self.end()


class Host:
    """Clients that share a network namespace share their NFS 4 state, and ckptsafe goes by the
    boot id and the pid namespace. So a host has all of these to itself."""

    def __init__(self, version, folder, options="defaults"):
        number = next(NUMBERS)
        self.link, self.folder = f"host{number}", folder
        self.server, self.address = f"10.0.{number}.1", f"10.0.{number}.2"
        shell(f"ip netns add {self.link}")
        shell(f"ip link add {self.link} up type veth peer name eth0 netns {self.link}")
        shell(f"ip address add {self.server}/24 dev {self.link}")
        Path(f"/run/boot{number}").write_text(f"{uuid.uuid4()}\n")
        export = DISK if version == "3" else "/"
        steps = (
            f"hostname {self.link}",
            f"ip link set lo up; ip link set eth0 up; ip address add {self.address}/24 dev eth0",
            f"ip route add default via {self.server}",
            f"mount --bind /run/boot{number} /proc/sys/kernel/random/boot_id",
            "mount --bind /dev/null /proc/stat",
            # The lock daemons of NFS 3 need folders of their own.
            "mount -t tmpfs tmpfs /var/lib/nfs; mkdir /var/lib/nfs/sm /var/lib/nfs/sm.bak",
            "mount -t tmpfs tmpfs /run; ln -s /mnt/bin /run",
            "rpcbind; rpc.statd --no-notify" if version == "3" else "",
            f"umount {DISK}",  # or the server could not let go of its disk
            f"mount -t nfs -o vers={version},{options} {self.server}:{export} {DISK}",
            "echo up; sleep infinity & wait",
        )
        apart = "unshare --mount --uts --pid --fork --mount-proc --kill-child"
        self.init = subprocess.Popen(
            [
                "nsenter",
                f"--net=/run/netns/{self.link}",
                *apart.split(),
                "sh",
                "-ec",
                "\n".join(steps),
            ],
            stdout=subprocess.PIPE,
        )
        assert self.init.stdout.readline(), "cannot mount"
        self.spaces = Path(f"/proc/{self.init.pid}/ns")

    def start(self, *argv, protected=True, beside="", **env):
        """`beside` is another library to preload."""
        spaces = [f"--{kind}={self.spaces / kind}" for kind in ("net", "uts")]
        spaces += [f"--mount={self.spaces}/mnt", f"--pid={self.spaces}/pid_for_children"]
        env |= {"LD_PRELOAD": f"{SHIM} {beside}".strip()} if protected else {}
        settings = [f"{name}={value}" for name, value in env.items()]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["nsenter", *spaces, "env", "-C", self.folder, *settings, *map(str, argv)]
        return subprocess.Popen(command, text=True, **pipes)

    def program(self, **options):
        program = Program(self.start("python3", "-Sc", PROGRAM, **options))
        program("0")
        return program

    def command(self, *args, directory="out", **env):
        """Returns the command's JSON."""
        process = self.start(CKPTSAFE, "-C", directory, *args, "--json", protected=False, **env)
        printed, said = process.communicate()
        assert process.returncode == 0, said
        return json.loads(printed)

    def epochs(self):
        """Of the complete versions, oldest first, once all of them are verified."""
        self.command("verify")
        return [each["epoch"] for each in self.command("log")[::-1] if each["state"] == "complete"]

    def processes(self, *words):
        """The ids of those whose command lines have all the words."""
        ours = os.stat(self.spaces / "pid_for_children").st_ino
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                line = (process / "cmdline").read_text().split("\0")
                if os.stat(process / "ns/pid").st_ino == ours and set(words) <= set(line):
                    yield int(process.name)

    def signal(self, number, *words):
        for process in self.processes(*words):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, number)

    def _operations(self):
        table = Path(f"/proc/{self.init.pid}/mountstats").read_text()
        rows = table.partition("per-op statistics\n")[2].partition("\n\n")[0].splitlines()
        return {name.strip(): row.split() for name, row in (row.split(":") for row in rows)}

    def calls(self):
        """The RPCs so far, by their names."""
        return collections.Counter({name: int(row[0]) for name, row in self._operations().items()})

    def bytes_sent(self):
        return sum(int(row[3]) for row in self._operations().values())

    def vanish(self):
        """The server hears no more of it, so its locks and open files stay."""
        shell(f"ip link set {self.link} down")
        self.shut_down()

    def shut_down(self):
        self.init.send_signal(signal.SIGKILL)
