"""The store contract on one SQLite file, shared by the threads and processes of one machine."""

import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from connectors.sqlite.query import known, matching, ordered
from connectors.sqlite.schema import missing_statements, quoted, to_column, to_rows
from connectors.store import FORMAT_VERSION, Added, Not, OneOf, Row, Search, StoreUnavailableError, Table, Where
from records.errors import NextlookError

_PRAGMAS = """
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;          -- an acknowledged event survives a power cut
    PRAGMA secure_delete = ON;          -- what is erased does not linger in free pages
    PRAGMA recursive_triggers = ON;     -- REPLACE keeps the lookup tables right
    PRAGMA cache_size = -16384;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA journal_size_limit = 67108864;
"""
_INSERTED_AT_ONCE = 64, 8, 1  # few sizes, since each connection keeps every statement that it has prepared
_DELETED_AT_ONCE = 5000


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: queue.LifoQueue[sqlite3.Connection] = queue.LifoQueue()
        self._writing = threading.Lock()  # threads queue here, and not in SQLite's sleep-and-retry
        self._ready: set[Table] = set()
        if not path.exists():
            path.touch(mode=0o600)
        with self._connection() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version < FORMAT_VERSION:
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if version > FORMAT_VERSION:
            self.close()
            raise NextlookError(f"{path} has format {version}, and this Nextlook reads {FORMAT_VERSION}: upgrade it")

    def add(self, table: Table, rows: Sequence[Row]) -> Added:
        with self._transaction(table) as connection:
            source, parameters = matching(table, {"id": OneOf([row["id"] for row in rows])})
            existing = frozenset(row_id for (row_id,) in connection.execute(f"SELECT id {source}", parameters))
            _insert(connection, table, "IGNORE", [row for row in rows if row["id"] not in existing])
        return Added(existing)

    def put(self, table: Table, rows: Sequence[Row]) -> None:
        with self._transaction(table) as connection:
            _insert(connection, table, "REPLACE", rows)

    def update(self, table: Table, rows: Sequence[Row]) -> None:
        with self._transaction(table) as connection:
            _update(connection, table, rows)

    def modify(self, table: Table, row_id: str, change: Callable[[Row | None], Row | None]) -> Row | None:
        with self._transaction(table) as connection:
            before = next(_select(connection, table, {"id": row_id}), None)
            if (changes := change(before and dict(before))) is None:
                return before
            if before is None:
                _insert(connection, table, "ABORT", [changes | {"id": row_id}])
            else:
                _update(connection, table, [changes | {"id": row_id}])
            return next(_select(connection, table, {"id": row_id}))

    def amend(
        self, table: Table, ids: Sequence[str], columns: Sequence[str], change: Callable[[Row], Row | None]
    ) -> int:
        with self._transaction(table) as connection:
            rows = list(_select(connection, table, {"id": OneOf(ids)}, columns=columns))
            changed = [changes | {"id": row["id"]} for row in rows if (changes := change(row))]
            _update(connection, table, changed)
        return len(changed)

    def get(self, table: Table, ids: Sequence[str], columns: Sequence[str] | None = None) -> dict[str, Row]:
        return {row["id"]: row for row in self.scan(table, {"id": OneOf(ids)}, columns=columns)}

    def find(
        self, table: Table, where: Where, order: Sequence[str], limit: int, columns: Sequence[str] | None = None
    ) -> list[Row]:
        with self._connection(table) as connection:
            return list(_select(connection, table, where, order, limit, columns))

    def find_each(
        self, table: Table, searches: Sequence[Search], limit: int, columns: Sequence[str] | None = None
    ) -> list[list[Row]]:
        return [self.find(table, where, order, limit, columns) for where, order in searches]

    def scan(
        self, table: Table, where: Where, order: Sequence[str] = (), columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        with self._connection(table) as connection:
            yield from _select(connection, table, where, order, None, columns)

    def count(self, table: Table, where: Where) -> int:
        return int(self._query(table, "count(*)", where)[0][0])

    def tally(self, table: Table, where: Where, column: str, limit: int) -> dict[Any, int]:
        name = known(table, column)
        ending = f"AND {name} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limit:d}"
        return dict(self._query(table, f"{name}, count(*)", where, ending))

    def histogram(self, table: Table, where: Where, column: str, step: int) -> dict[int, int]:
        name = known(table, column)
        start = f"{name} - ({name} % {step:d} + {step:d}) % {step:d}"
        return dict(self._query(table, f"{start}, count(*)", {column: Not(None), **where}, "GROUP BY 1 ORDER BY 1"))

    def delete(self, table: Table, where: Where) -> int:
        """In short transactions, so that intake and verdicts get their turn."""
        source, parameters = matching(table, where)
        statement = f'DELETE FROM "{table.name}" WHERE id IN (SELECT id {source} LIMIT {_DELETED_AT_ONCE})'
        deleted = 0
        while True:
            with self._transaction(table) as connection:
                count = connection.execute(statement, parameters).rowcount
            deleted += count
            if count < _DELETED_AT_ONCE:
                return deleted

    def refresh(self, table: Table) -> None:
        """Queries see every write at once."""

    def empty_log(self) -> None:
        """The write-ahead log holds earlier forms of pages, and so what has been deleted, until it is written over."""
        with self._connection() as connection:
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreUnavailableError("another process keeps SQLite's log in use: try again")

    def reusable_bytes(self) -> int:
        """The room that deleted rows have left inside the file."""
        with self._connection() as connection:
            query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            return int(connection.execute(query).fetchone()[0])

    def close(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()

    def _query(self, table: Table, what: str, where: Where, ending: str = "") -> list[Any]:
        source, parameters = matching(table, where)
        with self._connection(table) as connection:
            return connection.execute(f"SELECT {what} {source} {ending}", parameters).fetchall()

    @contextmanager
    def _connection(self, table: Table | None = None) -> Iterator[sqlite3.Connection]:
        """A connection that no one else is using, to a file that has the table."""
        try:
            try:
                connection = self._idle.get_nowait()
            except queue.Empty:
                connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
                connection.executescript(_PRAGMAS)
                connection.create_function("casefold", 1, lambda text: text and text.casefold(), deterministic=True)
            try:
                if table and table not in self._ready:
                    self._create(connection, table)
                yield connection
            finally:
                self._idle.put(connection)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise StoreUnavailableError(f"{self.path}: {error}") from error

    def _create(self, connection: sqlite3.Connection, table: Table) -> None:
        if missing_statements(connection, table):
            with self._locked(connection):
                for statement in missing_statements(connection, table):  # another process may have been quicker
                    connection.execute(statement)
        self._ready.add(table)

    @contextmanager
    def _transaction(self, table: Table) -> Iterator[sqlite3.Connection]:
        with self._connection(table) as connection, self._locked(connection):
            yield connection

    @contextmanager
    def _locked(self, connection: sqlite3.Connection) -> Iterator[None]:
        with self._writing, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield


def _select(
    connection: sqlite3.Connection,
    table: Table,
    where: Where,
    order: Sequence[str] = (),
    limit: int | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[Row]:
    names = ["id", *(table.columns if columns is None else columns)]
    source, parameters = matching(table, where, order, limit is not None)
    ending = ordered(table, order) + ("" if limit is None else f" LIMIT {limit:d}")
    cursor = connection.execute(f"SELECT {', '.join(known(table, n) for n in names)} {source} {ending}", parameters)
    try:
        yield from to_rows(table, names, cursor)
    finally:
        cursor.close()


def _insert(connection: sqlite3.Connection, table: Table, on_conflict: str, rows: Sequence[Row]) -> None:
    """Many rows a statement: after each statement, a thread may wait milliseconds for the interpreter's lock."""
    left = len(rows)
    columns = {name: to_column(table, name, rows) for name in ("id", *table.columns)}
    columns = {name: values for name, values in columns.items() if name == "id" or values.count(None) < left}
    statement = f'INSERT OR {on_conflict} INTO "{table.name}" ({quoted(columns)}) VALUES '
    values, blanks = zip(*columns.values(), strict=True), f"({','.join('?' * len(columns))})"
    for size in _INSERTED_AT_ONCE:
        count, left = divmod(left, size)
        if count:
            groups = (list(chain.from_iterable(islice(values, size))) for _ in range(count))
            connection.executemany(statement + ",".join([blanks] * size), groups)


def _update(connection: sqlite3.Connection, table: Table, rows: Sequence[Row]) -> None:
    for keys, group in groupby(rows, key=tuple):
        if names := [name for name in keys if name != "id"]:
            assignments = ", ".join(f"{known(table, name)} = ?" for name in names)
            statement = f'UPDATE "{table.name}" SET {assignments} WHERE id = ?'
            alike = list(group)
            connection.executemany(statement, zip(*(to_column(table, n, alike) for n in (*names, "id")), strict=True))
