import pytest
from support import protected
from support.pair_saves import PAIRS
from support.saves import program


@pytest.fixture
def pairs():
    """A model and its optimizer, saved at epochs 1 to 4."""
    protected(*program(PAIRS))
