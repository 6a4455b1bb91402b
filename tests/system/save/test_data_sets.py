"""Data sets get no histories, however their folders are cut. Sweeps and shards keep theirs."""

from pathlib import Path

import pytest
from support import log, messages, protected
from support.saves import program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}
SAMPLES = 600

WRITE_SAMPLES = """
import hashlib
workers, pattern, way = int(sys.argv[1]), sys.argv[2], sys.argv[3]
for worker in range(workers):
    if os.fork() == 0:
        for n in range(worker, {samples}, workers):
            name = hashlib.md5(b"%d" % n).hexdigest()
            path = pattern.format(n=n, tens=n // 10, hash=name, fan=name[:2])
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path + ".tmp" * (way == "rename"), "wb") as file:
                pickle.dump([0.5] * 100, file)
            if way == "rename":
                os.rename(path + ".tmp", path)
        os._exit(0)
for worker in range(workers):
    assert os.wait()[1] == 0
""".replace("{samples}", str(SAMPLES))

CUTS = {
    "siblings": "out/spk{n}a/mel.pt",
    "nested": "out/spk{tens}a/ch{n}a/mel.pt",
    "a folder in each": "out/spk{n}a/audio/mel.pt",
    "numbered folders": "out/{n:05}/mel.pt",
    "hash names": "out/{hash}.pt",
    "fanned-out hashes": "out/x{fan}/{hash}.pt",
    "flat": "out/img_{n}.pt",
}


def write_samples(cut, workers=1, way="write"):
    done = protected(*program(WRITE_SAMPLES, workers, CUTS[cut], way), env=NO_KEEPER)
    assert len([path for path in Path("out").rglob("*.pt")]) == SAMPLES
    return done


def stores():
    return list(Path().rglob(".ckptsafe"))


def kept_files():
    return sum(len(list(store.glob("loose/*"))) for store in stores())


@pytest.mark.parametrize("workers, way", [(1, "write"), (4, "write"), (1, "rename")])
@pytest.mark.parametrize("cut", CUTS)
def test_a_data_set_is_soon_left_alone_and_that_is_said(cut, workers, way):
    done = write_samples(cut, workers, way)
    assert len(stores()) <= 20 and kept_files() <= 130
    assert 1 <= len(messages(done)) <= workers
    assert all("data set" in line for line in messages(done))


def test_so_it_is_in_folders_that_were_there_before():
    for n in range(SAMPLES):
        Path(f"out/spk{n}a").mkdir(parents=True)
        Path(f"out/a{n}a").mkdir()
    write_samples("siblings")
    assert len(stores()) <= 20


def test_so_it_is_when_it_is_made_again_or_deleted():
    write_samples("siblings")
    write_samples("siblings")
    assert len(stores()) <= 20
    protected("find", "out", "-name", "*.pt", "-delete", env=NO_KEEPER)
    assert len(stores()) <= 20


@pytest.mark.parametrize(
    "way", ["save(name, n)", "save(name + '~', n); os.rename(name + '~', name)"]
)
def test_checkpoints_beside_the_folders_of_a_data_set_have_a_history(way):
    write_samples("siblings")
    protected(*program(f"for n in 1, 2, 3: name = f'out/run/net{{n}}.pt'; {way}"))
    assert len(log("out/run")[0]["files"]) == 3


SWEEPS = {
    "a model in each": "write(f'{run}/model.pt')",
    "a checkpoint by its content": "save(f'{run}/agent.pt', 1)",
    "repeated saves": "write(f'{run}/w.pt'), write(f'{run}/w.pt')",
}


@pytest.mark.parametrize("sweep", SWEEPS)
def test_every_run_of_a_sweep_has_a_history(sweep):
    code = f"""
        def write(path):
            with open(path, "wb") as file:
                pickle.dump(os.urandom(99), file)
        for n in range(60):
            os.makedirs(run := f"sweep/lr{{n}}a")
            {SWEEPS[sweep]}
    """
    protected(*program(code), env=NO_KEEPER)
    assert len(stores()) == 60


def test_thousands_of_shards_are_no_data_set():
    code = """
        for rank in range(1500):
            with open(f"rank{rank}.pt", "wb") as file:
                pickle.dump([rank], file)
    """
    assert protected(*program(code), env=NO_KEEPER).stderr == ""
    assert len(log()[0]["files"]) == 1500
