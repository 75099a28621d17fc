"""`store` runs a test against every kind of store; `sqlite` against the embedded one alone."""

from contextlib import closing

import pytest

from connectors.sqlite import SqliteStore


@pytest.fixture
def sqlite(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db")) as store:
        yield store


@pytest.fixture(params=["sqlite"])
def store(request):
    return request.getfixturevalue(request.param)
