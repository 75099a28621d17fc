"""Writing many documents, and learning what became of each. `_bulk` answers 200 even when items fail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from connectors.elastic.cluster import Cluster, ClusterError, explain
from connectors.elastic.documents import document_id, to_documents
from connectors.store import Row, Table

Action = Literal["create", "index", "update", "delete"]
Item = tuple[Row, bytes]
"""A row, and its lines in a request."""

REQUEST_BYTES = 5 << 20
# Only these are the row's own fault. A closed index answers 400 too, and must never cost an event.
_ROW_FAULTS = {"mapper_parsing_exception", "document_parsing_exception"}


class Conditional(dict[str, Any]):
    """A row that is written only if its document is still as it was read."""

    def __init__(self, row: Row, read: dict[str, Any]) -> None:
        super().__init__(row)
        self.condition = b',"if_seq_no":%d,"if_primary_term":%d' % (read["_seq_no"], read["_primary_term"])


@dataclass
class Outcome:
    """Rows that are in none of these were written."""

    conflicts: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)
    refused: dict[str, str] = field(default_factory=dict)
    remaining: list[Row] = field(default_factory=list)
    """Rows that may succeed later. `cause` says why they did not now."""
    cause: str = ""


def write(cluster: Cluster, index: str, table: Table, action: Action, rows: Sequence[Row], **options: int) -> Outcome:
    """Apply `action` to the rows, in order. `options` go in each item's header."""
    outcome = Outcome()
    requests = list(_requests(_items(table, action, rows, options, outcome)))[::-1]
    while requests:
        items = requests.pop()
        try:
            answer = cluster.request(
                "POST",
                f"/{index}/_bulk",
                b"".join([lines for _, lines in items]),
                refresh="false" if table.bulk else "true",
                filter_path="items.*.status,items.*.error",
            )
        except ClusterError as error:
            if error.status != 413:
                outcome.remaining += [row for request in (items, *reversed(requests)) for row, _ in request]
                outcome.cause = str(error)
                break
            if half := len(items) // 2:
                requests += [items[half:], items[:half]]
            else:
                row, lines = items[0]
                outcome.refused[row["id"]] = f"{cluster.url} takes no request of {len(lines):,} bytes (413)"
            continue
        for (row, _), result in zip(items, answer["items"], strict=True):
            if result[action]["status"] >= 300:
                _note_failure(outcome, index, row, result[action])
    return outcome


def _items(
    table: Table, action: Action, rows: Sequence[Row], options: dict[str, int], outcome: Outcome
) -> Iterator[Item]:
    to_document = to_documents(table, blanks=action == "update")
    body = {"delete": b"", "update": b'{"doc":%b}\n'}.get(action, b"%b\n")
    header = orjson.dumps({action: {"_id": orjson.Fragment(b"%b"), **options}}, option=orjson.OPT_APPEND_NEWLINE)
    form = header + body
    for row in rows:
        try:
            identity = orjson.dumps(document_id(row["id"])) + (row.condition if isinstance(row, Conditional) else b"")
            lines = form % (identity, orjson.dumps(to_document(row))) if body else form % identity
        except (UnicodeError, orjson.JSONEncodeError) as error:
            outcome.refused[row["id"]] = f"it cannot be written as JSON: {error}"
        else:
            yield row, lines


def _requests(items: Iterator[Item]) -> Iterator[list[Item]]:
    request: list[Item] = []
    size = 0
    for item in items:
        if request and size + len(item[1]) > REQUEST_BYTES:
            yield request
            request, size = [], 0
        request.append(item)
        size += len(item[1])
    if request:
        yield request


def _note_failure(outcome: Outcome, index: str, row: Row, result: dict[str, Any]) -> None:
    error = result.get("error", {})
    if result["status"] == 409:
        outcome.conflicts.add(row["id"])
    elif result["status"] == 404 and error.get("type") in (None, "document_missing_exception"):
        outcome.absent.add(row["id"])
    elif error.get("type") in _ROW_FAULTS:
        outcome.refused[row["id"]] = explain(error)
    else:
        outcome.remaining.append(row)
        outcome.cause = f"the index {index} answered {result['status']}: {explain(error)}"
