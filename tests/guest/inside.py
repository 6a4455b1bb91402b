"""What scenes share. They run inside the guest, as root, with the standard library alone."""

import json
import re
import subprocess
import time
import traceback
from pathlib import Path

MIB = 1 << 20
CKPTSAFE, SHIM = "/run/bin/ckptsafe", "/run/bin/libckptsafe.so"
DISK = Path("/srv")


def asked(key):
    return json.loads(Path("/mnt/asked").read_text())[key]


def shell(line, **options):
    return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, **options).stdout


def mount_disk():
    shell(f"mount -o loop,usrquota,grpquota,prjquota /run/image {DISK}")


def make_disk(kind):
    options = "-b 4096 -I 256 -O quota,project" if kind == "ext4" else ""
    shell(f"truncate -s 400M /run/image && mkfs.{kind} -q {options} /run/image")
    mount_disk()


def start_nfs_threads():
    shell(f"exportfs -i -o rw,sync,fsid=0,no_root_squash,no_subtree_check '*:{DISK}'")
    shell("rpc.nfsd --grace-time 10 4 >&2")


def serve_nfs():
    """Exports a new ext4 disk, which NFS 3 calls DISK and NFS 4 calls /."""
    make_disk("ext4")
    shell("modprobe -d /mnt -a nfsd nfsv3 nfsv4 && ip link set lo up")
    shell("mount -t tmpfs tmpfs /var/lib/nfs && mount -t nfsd nfsd /proc/fs/nfsd")
    shell("cd /var/lib/nfs && mkdir sm sm.bak v4recovery && touch etab rmtab")
    shell("echo 'hosts: files' >/run/names && mount --bind /run/names /etc/nsswitch.conf")
    shell("rpcbind >&2 && rpc.statd --no-notify >&2 && rpc.mountd 2>/dev/null >&2")
    start_nfs_threads()
    for ending in "nfsd/v4_end_grace", "lockd/nlm_end_grace":
        Path("/proc/fs", ending).write_text("Y")


def play(scenes):
    """Takes pairs of a name and a function, and leaves each one's failure, or None, behind."""
    # With one processor, the keeper would take the kernel's own work for a busy training.
    shell("mount --bind /dev/null /proc/stat")
    results = {}
    for name, scene in scenes:
        began = time.monotonic()
        if not re.search(asked("only"), name):
            continue
        print("==", name)
        try:
            results[name] = scene()
        except Exception:
            results[name] = traceback.format_exc()
        print(results[name] or f"holds, in {time.monotonic() - began:.0f} s")
    Path("/mnt/results").write_text(json.dumps(results))
