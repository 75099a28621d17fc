"""Rows as documents, and the mapping that holds them."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import orjson
from elasticsearch import dsl

from connectors.store import FORMAT_VERSION, Kind, Row, Table
from records.base import digest

_ID_BYTES = 512  # the cluster's limit

# A longer term would make Lucene refuse the whole event. It is still stored, but cannot be searched for.
_KEYWORD = dsl.Keyword(ignore_above=8191)
# Whatever an event holds lies in one unindexed string, where it can neither add a field nor clash with one.
_OPAQUE = dsl.Keyword(index=False, doc_values=False)
_FIELDS: dict[Kind, dsl.Field] = {
    Kind.KEYWORD: _KEYWORD,
    Kind.KEYWORDS: _KEYWORD,
    Kind.TEXT: dsl.Text(norms=False),
    Kind.TIME: dsl.Date(format="epoch_millis||strict_date_optional_time"),
    Kind.INTEGER: dsl.Long(),
    Kind.REAL: dsl.Double(),
    Kind.FLAG: dsl.Boolean(),
    Kind.JSON: _OPAQUE,
    Kind.DOCUMENT: _OPAQUE,
    Kind.BYTES: dsl.Binary(),
}
_WRITERS: dict[Kind, Callable[[Any], str]] = {
    Kind.JSON: lambda value: orjson.dumps(value).decode(),
    Kind.DOCUMENT: bytes.decode,
    Kind.BYTES: lambda value: b64encode(value).decode(),
}
_READERS: dict[Kind, Callable[[str], Any]] = {Kind.JSON: orjson.loads, Kind.DOCUMENT: str.encode, Kind.BYTES: b64decode}


def field_name(table: Table, column: str) -> str:
    """ECS's name, or else one in a namespace of our own, where it cannot clash with what ECS defines."""
    return table.ecs.get(column) or f"nextlook.{column}"


def document_id(row_id: str) -> str:
    """The `_id` of a row. The row's own id is always in the document too."""
    text = row_id.encode()
    return row_id if 0 < len(text) <= _ID_BYTES else digest(text)


def fields(table: Table) -> dict[str, dict[str, Any]]:
    """The mapping of each field, by its dotted name."""
    columns = {"id": Kind.KEYWORD, **table.columns}
    return {field_name(table, column): _FIELDS[kind].to_dict() for column, kind in columns.items()}


def mapping(table: Table) -> dict[str, Any]:
    return {"dynamic": False, "_meta": {"format_version": FORMAT_VERSION}, "properties": fields(table)}


def to_documents(table: Table, *, blanks: bool) -> Callable[[Row], dict[str, Any]]:
    """Every event passes through the function that this returns. With `blanks` it keeps None, which clears a field."""
    names = {column: field_name(table, column) for column in ("id", *table.columns)}
    encoded = [(names[column], _WRITERS[kind]) for column, kind in table.columns.items() if kind in _WRITERS]

    def to_document(row: Row) -> dict[str, Any]:
        document = {names[column]: value for column, value in row.items() if value is not None or blanks}
        for name, write in encoded:
            if (value := document.get(name)) is not None:
                document[name] = write(value)
        return document

    return to_document


def to_row(table: Table, document: Mapping[str, Any], columns: Sequence[str] | None = None) -> Row:
    row = {"id": document.get(field_name(table, "id"))}
    for column in table.columns if columns is None else columns:
        kind, value = table.columns.get(column), document.get(field_name(table, column))
        if value is None:
            row[column] = [] if kind is Kind.KEYWORDS else None
        else:
            row[column] = _READERS[kind](value) if kind in _READERS else value
    return row


def source_filter(table: Table, columns: Sequence[str] | None) -> list[str] | bool:
    return True if columns is None else [field_name(table, column) for column in ("id", *columns)]
