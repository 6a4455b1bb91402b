"""How many fsyncs a save waits for. The crash suite shows that they are enough."""

import re

import pytest
from support import SHIM, ckptsafe, need_tool, run
from support.saves import program

WAYS = {
    "over one file": "put('out/model.pt', epoch)",
    "to step folders": "put(f'out/checkpoint-{epoch}/model.pt', epoch)",
    "by a rename": "put('out/model.tmp', epoch); os.rename('out/model.tmp', 'out/model.pt')",
}
SAVES = """
def put(path, epoch):
    with open(path, "wb") as file:
        pickle.dump(bytes([epoch]) * int(sys.argv[2]), file)
for epoch in 1, 2, 3:
    os.makedirs(f"out/checkpoint-{epoch}" if "checkpoint" in sys.argv[1] else "out", exist_ok=True)
    os.access("/begin", 0)
    exec(sys.argv[1])
    os.access("/end", 0)
"""


def fsyncs_of_each_save(folder, way, size, **settings):
    tracing = need_tool("strace"), "-e", "trace=/sync$,syncfs,/access", "-E", f"LD_PRELOAD={SHIM}"
    env = settings | {"CKPTSAFE_KEEPER": "off"}
    trace = run(*tracing, *program(SAVES, way, size), env=env, cwd=folder).stderr
    saves = re.findall(r'"/begin"(.*?)"/end"', trace, re.DOTALL)
    return [len(re.findall(r"^\w*sync", save, re.MULTILINE)) for save in saves]


@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_a_save_waits_for_three_fsyncs_and_in_the_background_for_none(filesystem, kind):
    disk = filesystem(kind, 320)
    for number, way in enumerate(WAYS.values()):
        for size in 20_000, 5 << 20:
            for sync, wanted in ("close", 3), ("background", 0):
                (folder := disk / f"{number}-{size}-{sync}").mkdir()
                settings = {"CKPTSAFE_SYNC": sync} if wanted == 0 else {}
                for launch in "first", "second":
                    found = fsyncs_of_each_save(folder, way, size, **settings)
                    assert found == [wanted] * 3, (way, size, sync, launch)
                ckptsafe("-C", folder / "out", "verify")
                run("rm", "-r", folder)


def test_on_btrfs_a_big_save_waits_for_its_reflink_too(filesystem):
    disk = filesystem("btrfs", 160)
    for size, wanted in (20_000, 3), (2 << 20, 4):
        (folder := disk / str(size)).mkdir()
        assert fsyncs_of_each_save(folder, WAYS["over one file"], size)[1:] == [wanted] * 2
    found = fsyncs_of_each_save(disk, WAYS["over one file"], 2 << 20, CKPTSAFE_SYNC="background")
    assert found[1:] == [0, 0]
