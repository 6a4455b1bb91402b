import os

import pytest
from support import protected
from support.saves import program


@pytest.fixture(params=["new", "replacing"])
def earlier(request):
    """Whether out/model.pt is there already."""
    os.mkdir("out")
    if request.param == "replacing":
        protected(*program("save('out/model.pt', 1)"))
    return request.param == "replacing"
