"""The store on a search cluster. It uses no scripts and no by-query APIs, which clusters may have switched off."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson
from elasticsearch.dsl import A

from connectors.elastic import bulk
from connectors.elastic.cluster import Cluster, ClusterError, explain
from connectors.elastic.documents import document_id, field_name, source_filter, to_row
from connectors.elastic.indices import Indices
from connectors.elastic.query import matching, sorting
from connectors.elastic.scrolling import scroll, shortfall
from connectors.store import Added, Kind, OneOf, Row, Search, StoreUnavailableError, Table, Where
from records.errors import NextlookError
from records.pages import pages
from records.settings.elasticsearch import ElasticsearchSettings

_PAGE = 1000
_PAGE_OF_BYTES = 50  # such a column may hold megabytes
_ATTEMPTS = 50
_UNCOUNTED = {"track_total_hits": False}  # which lets a sorted search skip what cannot come first


class ElasticStore:
    """Keeps the contract of `connectors.store.Store`. Nothing is sent until a table is first used."""

    def __init__(self, settings: ElasticsearchSettings) -> None:
        self.cluster = Cluster(settings)
        self.indices = Indices(self.cluster, settings)

    def add(self, table: Table, rows: Sequence[Row]) -> Added:
        outcome = bulk.write(self.cluster, self.indices.ready(table), table, "create", rows)
        added = Added(frozenset(outcome.conflicts), outcome.refused)
        if outcome.remaining:
            raise StoreUnavailableError(outcome.cause, outcome.remaining, added)
        return added

    def put(self, table: Table, rows: Sequence[Row]) -> None:
        self._write(table, "index", rows)

    def update(self, table: Table, rows: Sequence[Row]) -> None:
        if self._write(table, "update", rows, retry_on_conflict=_ATTEMPTS).conflicts:
            raise StoreUnavailableError(f"rows of {self.indices.name(table)} are changing too fast to be updated")

    def modify(self, table: Table, row_id: str, change: Callable[[Row | None], Row | None]) -> Row | None:
        for attempt in range(_ATTEMPTS):
            found = next(self._documents(table, [row_id], None), None)
            row = to_row(table, found["_source"]) if found else None
            if (changes := change(row and dict(row))) is None:
                return row
            changed = changes | {"id": row_id}
            if found:
                outcome = self._write(table, "update", [bulk.Conditional(changed, found)])
            else:
                outcome = self._write(table, "create", [changed])
            if not outcome.conflicts and not outcome.absent:
                return (row or to_row(table, {})) | changed
            time.sleep(random.uniform(0, 0.005 * attempt))
        raise StoreUnavailableError(f"the row {row_id} of {self.indices.name(table)} is changing too fast to modify")

    def amend(
        self, table: Table, ids: Sequence[str], columns: Sequence[str], change: Callable[[Row], Row | None]
    ) -> int:
        changed = []
        for found in self._documents(table, ids, columns):
            row = to_row(table, found["_source"], columns)
            if changes := change(row):
                changed.append(bulk.Conditional(changes | {"id": row["id"]}, found))
        outcome = self._write(table, "update", changed)
        return len(changed) - len(outcome.conflicts) - len(outcome.absent)

    def get(self, table: Table, ids: Sequence[str], columns: Sequence[str] | None = None) -> dict[str, Row]:
        rows = (to_row(table, found["_source"], columns) for found in self._documents(table, ids, columns))
        return {row["id"]: row for row in rows}

    def find(
        self, table: Table, where: Where, order: Sequence[str], limit: int, columns: Sequence[str] | None = None
    ) -> list[Row]:
        return _rows(table, self._search(table, _listing(table, where, order, limit, columns)), columns)

    def find_each(
        self, table: Table, searches: Sequence[Search], limit: int, columns: Sequence[str] | None = None
    ) -> list[list[Row]]:
        listings = (_UNCOUNTED | _listing(table, where, order, limit, columns) for where, order in searches)
        lines = b"".join(b"{}\n%b\n" % orjson.dumps(listing) for listing in listings)
        answers = self._request(table, "_msearch", lines)["responses"] if searches else []
        return [_rows(table, self._whole(table, answer), columns) for answer in answers]

    def scan(
        self, table: Table, where: Where, order: Sequence[str] = (), columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        kinds = [kind for column, kind in table.columns.items() if columns is None or column in columns]
        listing = _listing(table, where, order, _PAGE_OF_BYTES if Kind.BYTES in kinds else _PAGE, columns)
        with self._index(table) as path:
            for answer in scroll(self.cluster, path, listing):
                yield from _rows(table, self._whole(table, answer), columns)

    def count(self, table: Table, where: Where) -> int:
        answer = self._search(table, {"query": matching(table, where), "size": 0, "track_total_hits": True})
        return int(answer["hits"]["total"]["value"])

    def tally(self, table: Table, where: Where, column: str, limit: int) -> dict[Any, int]:
        # By default the cluster first numbers every value in the index, and again after each refresh.
        few = {"execution_hint": "map"} if isinstance(where.get(column), OneOf) else {}
        return self._buckets(table, where, A("terms", field=field_name(table, column), size=limit, **few).to_dict())

    def histogram(self, table: Table, where: Where, column: str, step: int) -> dict[int, int]:
        steps = A("date_histogram", field=field_name(table, column), fixed_interval=f"{step}ms", min_doc_count=1)
        return self._buckets(table, where, steps.to_dict())

    def delete(self, table: Table, where: Where) -> int:
        if table.bulk:
            self.refresh(table)
        deleted = 0
        for page in pages(self.scan(table, where, columns=()), 10 * _PAGE):
            deleted += len(page) - len(self._write(table, "delete", page).absent)
        if deleted and table.bulk:
            self.refresh(table)
        return deleted

    def refresh(self, table: Table) -> None:
        self._request(table, "_refresh")

    def close(self) -> None:
        self.cluster.close()

    def _write(self, table: Table, action: bulk.Action, rows: Sequence[Row], **options: int) -> bulk.Outcome:
        index = self.indices.ready(table)
        outcome = bulk.write(self.cluster, index, table, action, rows, **options)
        if outcome.remaining:
            raise StoreUnavailableError(outcome.cause)
        for row_id, cause in outcome.refused.items():
            raise NextlookError(f"the index {index} refused the row {row_id}: {cause}")
        return outcome

    @contextmanager
    def _index(self, table: Table) -> Iterator[str]:
        """Its path. An index that turns out to be gone is made again at the next use."""
        try:
            yield f"/{self.indices.ready(table)}"
        except ClusterError as error:
            if error.kind == "index_not_found_exception":
                self.indices.forget()
            raise

    def _request(self, table: Table, endpoint: str, body: dict[str, Any] | bytes | None = None) -> Any:
        with self._index(table) as path:
            return self.cluster.request("POST", f"{path}/{endpoint}", body)

    def _documents(self, table: Table, ids: Sequence[str], columns: Sequence[str] | None) -> Iterator[dict[str, Any]]:
        """Those that exist, as they are now: unlike a search, this waits for no refresh."""
        wanted = source_filter(table, columns)
        for page in pages(ids, _PAGE):
            docs = [{"_id": document_id(row_id), "_source": wanted} for row_id in page]
            for found in self._request(table, "_mget", {"docs": docs})["docs"]:
                if self._whole(table, found)["found"]:
                    yield found

    def _search(self, table: Table, search: dict[str, Any]) -> Any:
        return self._whole(table, self._request(table, "_search", _UNCOUNTED | search))

    def _whole(self, table: Table, answer: Any) -> Any:
        """One part of an answer with status 200 may have failed, and must not pass for missing rows."""
        if "error" in answer:
            self.indices.forget()
            raise StoreUnavailableError(f"{self.indices.name(table)} cannot be read: {explain(answer['error'])}")
        if "_shards" in answer and (cause := shortfall(answer)):
            raise StoreUnavailableError(f"{self.indices.name(table)} cannot be read: {cause}")
        return answer

    def _buckets(self, table: Table, where: Where, aggregation: dict[str, Any]) -> dict[Any, int]:
        answer = self._search(table, {"query": matching(table, where), "size": 0, "aggs": {"by": aggregation}})
        return {bucket["key"]: bucket["doc_count"] for bucket in answer["aggregations"]["by"]["buckets"]}


def _listing(
    table: Table, where: Where, order: Sequence[str], size: int, columns: Sequence[str] | None
) -> dict[str, Any]:
    query, source = matching(table, where), source_filter(table, columns)
    return {"query": query, "sort": sorting(table, order), "size": size, "_source": source}


def _rows(table: Table, answer: Any, columns: Sequence[str] | None) -> list[Row]:
    return [to_row(table, hit["_source"], columns) for hit in answer["hits"]["hits"]]
