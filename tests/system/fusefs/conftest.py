import pytest
from support.history_mount import mount, save, weights


@pytest.fixture
def mounted():
    for seed in 1, 2, 3:
        save("model.pt", weights(seed))
    mount()
