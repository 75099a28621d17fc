"""`store` runs a test against every kind of store; `sqlite` against the embedded one alone."""

from contextlib import closing

import pytest

from connectors.sqlite import SqliteStore


@pytest.fixture
def sqlite(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db")) as store:
        yield store


@pytest.fixture
def elasticsearch(elasticsearch_settings):
    from connectors.elastic import ElasticStore

    with closing(ElasticStore(elasticsearch_settings)) as store:
        yield store


@pytest.fixture
def opensearch(opensearch_settings):
    from connectors.elastic import ElasticStore

    with closing(ElasticStore(opensearch_settings)) as store:
        yield store


@pytest.fixture(
    params=["sqlite", *(pytest.param(name, marks=pytest.mark.servers) for name in ("elasticsearch", "opensearch"))]
)
def store(request):
    return request.getfixturevalue(request.param)
