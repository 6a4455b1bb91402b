import contextlib

import pytest
from support.remotes import S3, Folder


@pytest.fixture
def folder():
    return Folder()


@pytest.fixture
def s3():
    with contextlib.ExitStack() as stack:
        yield S3(stack)


@pytest.fixture(params=["folder", "s3"])
def remote(request):
    return request.getfixturevalue(request.param)
