"""max-size is kept to at every save, not only some time afterwards."""

import pytest
from support import ckptsafe, report
from support.big_saves import MIB, epochs, pack_and_keep_loose_copies, train
from support.large_models import NO_KEEPER

DU = "int(subprocess.run(['du', '-sB1', 'out'], capture_output=True).stdout.split()[0])"


@pytest.mark.parametrize("keeper", [{}, NO_KEEPER], ids=["keeper", "no keeper"])
@pytest.mark.parametrize("stored", [False, True], ids=["setting", "config"])
def test_history_is_under_its_limit_after_every_save(keeper, stored):
    if stored:
        ckptsafe("-C", "out", "config", "max-size", "5.5M")
    env = keeper | ({} if stored else {"CKPTSAFE_MAX_SIZE": "5.5M"})
    done = train(f"for epoch in range(1, 21): big('out/model.pt', epoch); print({DU})", env=env)
    live = MIB + 8192
    assert max(map(int, done.stdout.split())) - live <= 5.5 * MIB
    assert epochs() == [20, 19, 18, 17, 16]


def test_live_files_that_outgrow_the_limit_are_kept_by_links_and_no_version_goes():
    code = "for epoch in range(1, 9): big(f'out/model-{epoch}.pt', epoch)"
    train(code, env={"CKPTSAFE_MAX_SIZE": "3M"})
    assert report("out", "status")["stored_bytes"] <= 3 * MIB
    assert len(epochs()) == 8
    ckptsafe("-C", "out", "verify")


def test_failed_saves_go_before_versions():
    train("for epoch in 1, 2, 3: big('out/model.pt', epoch)")
    train("open('out/model.pt', 'wb').write(pickle.dumps(os.urandom(3 << 20))[:-9])")
    assert report("out", "status")["aside"]
    assert report("out", "prune", "--max-size", "4M")["pruned"] == []
    assert report("out", "status")["stored_bytes"] <= 4 * MIB


def test_what_an_interrupted_packing_has_left_goes_before_versions():
    limited = NO_KEEPER | {"CKPTSAFE_MAX_SIZE": "5.5M"}  # the replaced file is held for a moment
    train("for epoch in 1, 2, 3: big('out/model.pt', epoch)", env=limited)
    pack_and_keep_loose_copies("out")
    train("big('out/model.pt', 4)", env=limited)
    assert epochs() == [4, 3, 2, 1]
