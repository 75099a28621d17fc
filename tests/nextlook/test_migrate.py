import pytest

from connectors.migration import check_same_key, copy_table
from connectors.store import Kind
from connectors.tables import all_tables
from connectors.tables.events import EVENTS
from connectors.tables.privacy import SECRETS
from records.errors import NextlookError
from tests.support.servers import variables
from tests.support.service import Home

pytestmark = pytest.mark.servers

VALUES = {
    Kind.KEYWORD: "Two Words",
    Kind.KEYWORDS: ["b", "a"],
    Kind.TEXT: "«text»",
    Kind.TIME: 1_421_927_414_123,
    Kind.INTEGER: 7,
    Kind.REAL: 0.1 + 0.2,
    Kind.FLAG: False,
    Kind.JSON: {"a.b": [None, 1.5]},
    Kind.DOCUMENT: '{"é": 1}'.encode(),
    Kind.BYTES: bytes(range(256)),
}


def test_every_column_of_every_table_arrives(tmp_path, opensearch, opensearch_settings):
    with Home(tmp_path).runtime() as runtime:
        for table in all_tables():
            runtime.store.add(
                table, [{"id": "bare"}, {"id": "full"} | {c: VALUES[k] for c, k in table.columns.items()}]
            )
        report = Home(tmp_path, variables(elasticsearch=opensearch_settings)).run("migrate").stdout
        assert report.count("2 copied") == len(all_tables())
        for table in all_tables():
            assert list(opensearch.scan(table, {}, ["id"])) == list(runtime.store.scan(table, {}, ["id"])), table.name


def test_a_second_copy_keeps_what_has_changed_in_the_cluster_unless_told(sqlite, opensearch):
    def copy(overwrite):
        copied = copy_table(sqlite, opensearch, EVENTS, overwrite=overwrite, on_rows=lambda *_: None)
        return copied.new, copied.same, copied.different, opensearch.get(EVENTS, ["a"])["a"]["status"]

    sqlite.add(EVENTS, [{"id": "a", "status": "open"}, {"id": "b", "status": "open"}])
    assert copy(False) == (2, 0, 0, "open")
    opensearch.update(EVENTS, [{"id": "a", "status": "judged"}])
    assert copy(False) == (0, 1, 1, "judged")
    assert copy(True) == (0, 1, 1, "open")


def test_a_cluster_with_another_email_key_is_refused(sqlite, opensearch):
    sqlite.add(SECRETS, [{"id": "email", "content": b"ours"}])
    check_same_key(sqlite, opensearch)
    opensearch.add(SECRETS, [{"id": "email", "content": b"theirs"}])
    with pytest.raises(NextlookError, match="nothing was copied"):
        check_same_key(sqlite, opensearch)
