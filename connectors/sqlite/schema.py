"""A table's form in SQLite."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import orjson

from connectors.store import Kind, Row, Table

_TYPES = {
    Kind.TIME: "INTEGER",
    Kind.INTEGER: "INTEGER",
    Kind.FLAG: "INTEGER",
    Kind.REAL: "REAL",
    Kind.DOCUMENT: "BLOB",
    Kind.BYTES: "BLOB",
}
_AS_JSON = (Kind.JSON, Kind.KEYWORDS)
_READERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.JSON: lambda text: text and orjson.loads(text),
    Kind.KEYWORDS: lambda text: orjson.loads(text) if text else [],
    Kind.FLAG: lambda number: None if number is None else bool(number),
}


def quoted(names: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in names)


def index_name(table: Table, index: Sequence[str]) -> str:
    return "_".join((table.name, "by", *index))


def lookup_table(table: Table, column: str) -> tuple[str, Sequence[str]] | None:
    """SQLite cannot index a list, so an index that starts with one is a table: its name, and its other columns."""
    for first, *others in table.indexes:
        if first == column and table.columns[first] is Kind.KEYWORDS:
            return index_name(table, [first, *others]), [*others, "id"]
    return None


def missing_statements(connection: sqlite3.Connection, table: Table) -> list[str]:
    """What would bring the file up to the table's declaration. Usually nothing, and then no lock is needed."""
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema")}
    have = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table.name])}
    columns = [f'"{name}" {_TYPES.get(kind, "TEXT")}' for name, kind in table.columns.items() if name not in have]
    if have:
        statements = [f'ALTER TABLE "{table.name}" ADD COLUMN {column}' for column in columns]
    else:
        statements = [f'CREATE TABLE "{table.name}" (id TEXT PRIMARY KEY NOT NULL, {", ".join(columns)})']
    for index in table.indexes:
        if lookup := lookup_table(table, index[0]):
            statements += [] if lookup[0] in present else _lookup_statements(table.name, index[0], *lookup)
        elif (name := index_name(table, index)) not in present:
            statements.append(f'CREATE INDEX "{name}" ON "{table.name}" ({quoted(index)})')
    return statements


def _lookup_statements(table: str, column: str, lookup: str, keys: Sequence[str]) -> list[str]:
    fill = f'INSERT OR IGNORE INTO "{lookup}" SELECT json_each.value, {quoted(keys, "new.")} FROM'
    insert = f'{fill} json_each(new."{column}");'
    delete = (
        f'DELETE FROM "{lookup}" WHERE member IN (SELECT value FROM json_each(old."{column}")) '
        f"AND ({quoted(keys)}) = ({quoted(keys, 'old.')});"
    )
    types = ", ".join(f'"{key}" {"TEXT" if key == "id" else "NUMERIC"}' for key in keys)
    return [
        f'CREATE TABLE "{lookup}" (member TEXT, {types}, PRIMARY KEY (member, {quoted(keys)})) WITHOUT ROWID',
        f'{fill} "{table}" AS new, json_each(new."{column}")',
        f'CREATE TRIGGER "{lookup}_insert" AFTER INSERT ON "{table}" BEGIN {insert} END',
        f'CREATE TRIGGER "{lookup}_delete" AFTER DELETE ON "{table}" BEGIN {delete} END',
        f'CREATE TRIGGER "{lookup}_update" AFTER UPDATE OF {quoted([column, *keys])} ON "{table}" '
        f"BEGIN {delete} {insert} END",
    ]


def to_column(table: Table, name: str, rows: Sequence[Row]) -> list[Any]:
    values = [row.get(name) for row in rows]
    if table.columns.get(name) in _AS_JSON:
        return [None if value is None else orjson.dumps(value).decode() for value in values]
    return values


def to_rows(table: Table, names: Sequence[str], results: Iterable[Sequence[Any]]) -> Iterator[Row]:
    readers = [(name, _READERS[kind]) for name in names if (kind := table.columns.get(name)) in _READERS and kind]
    for values in results:
        row = dict(zip(names, values, strict=True))
        for name, read in readers:
            row[name] = read(row[name])
        yield row
