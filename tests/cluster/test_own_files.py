"""O_EXCL need not exclude another host on FUSE, and a file that two make can hang SeaweedFS."""

import re
from pathlib import Path

from support import CKPTSAFE, SHIM, need_root, need_tool, run
from support.mounts import mount_points
from support.saves import program

SAVES = """
    import subprocess
    for epoch in range(int(sys.argv[1]), int(sys.argv[1]) + 2):
        save("out/model.pt", epoch)
    subprocess.run([sys.argv[2], "-C", "out", "pack"], check=True)
"""


def first_on_a_new_volume(host, epoch, as_host=("unshare", "--pid", "--fork", "--mount-proc")):
    """The names that a host opens with O_CREAT there, and the names that it leaves."""
    disk, point, trace = (Path(f"{host}-{part}").absolute() for part in ("disk", "mount", "trace"))
    disk.mkdir(), point.mkdir(), (disk / "out").mkdir()
    run(need_tool("bindfs"), disk, point)
    assert point in mount_points()
    tracing = [need_tool("strace"), "-fy", "-o", trace, "-e", "trace=openat"]
    # The namespace lasts until the keeper has ended.
    job = ["-E", f"LD_PRELOAD={SHIM}", *program(SAVES, epoch, CKPTSAFE)]
    run(*as_host, *tracing, *job, cwd=point)
    opens = re.findall(r'openat\(\w+<(.*?)>, "(.*?)", \S*O_CREAT', trace.read_text())
    paths = [Path(folder, name) for folder, name in opens]
    made = {path.relative_to(point) for path in paths if path.is_relative_to(point)}
    # Only the holder of the ledger's lease writes these.
    made -= {path for path in made if path.parent.name in ("ledger", "mirror")}
    return made, {path.name for path in disk.rglob("*")}


def test_two_hosts_that_both_come_first_create_no_file_under_one_name():
    need_root()
    (ours, left), (theirs, _) = first_on_a_new_volume("a", 1), first_on_a_new_volume("b", 3)
    assert ours and theirs and ours & theirs == set()
    assert left >= {".ckptsafe-index-0", ".gitignore", ".swept", "reserve", "format"}


def test_one_host_probes_each_of_its_mounts_under_another_name():
    need_root()
    made = [first_on_a_new_volume(mount, 1, as_host=())[0] for mount in "ab"]
    ours, theirs = ({path for path in paths if "probe" in path.name} for paths in made)
    assert ours and theirs and ours & theirs == set()
