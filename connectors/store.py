"""The contract that every store keeps: a few operations on tables of rows.

Everything that Nextlook knows about events, verdicts or tokens is written once on top of it, so a new store is one
class that passes tests/connectors/test_store_contract.py.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Protocol

from records.errors import NextlookError

FORMAT_VERSION = 2

Row = dict[str, Any]
"""Values by column. Every row has a text `id`. A column without a value reads as None, a KEYWORDS column as []."""


class Kind(Enum):
    KEYWORD = auto()
    KEYWORDS = auto()
    """A list of texts. A condition holds when it holds for one of them."""
    TEXT = auto()
    """Searched by `Mentions`."""
    TIME = auto()
    """Milliseconds since 1970."""
    INTEGER = auto()
    REAL = auto()
    FLAG = auto()
    JSON = auto()
    """Any value that JSON can hold. This kind and those below cannot be searched or sorted."""
    DOCUMENT = auto()
    """UTF-8 bytes, kept as they are."""
    BYTES = auto()


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: Mapping[str, Kind]
    """Every column but `id`. A store adds the columns that its copy of the table lacks."""
    indexes: Sequence[Sequence[str]] = ()
    """Columns that queries use together, for stores that do not index everything."""
    ecs: Mapping[str, str] = field(default_factory=dict)
    """The Elastic Common Schema's name for each column that has one."""
    bulk: bool = False
    """What is written may take a second to reach queries. `get`, `modify` and `amend` always read it as it is."""


@dataclass(frozen=True)
class OneOf:
    values: Sequence[Any]


@dataclass(frozen=True)
class Between:
    """`low <= value < high`. A row without a value does not match."""

    low: Any = None
    high: Any = None


@dataclass(frozen=True)
class Mentions:
    """Every word of `text` occurs, in any letter case."""

    text: str


@dataclass(frozen=True)
class Not:
    """The condition does not hold, which includes rows without a value. `Not(None)` is "has a value"."""

    condition: Any


Where = Mapping[str, Any]
"""Conditions by column, all of which must hold. A plain value means "equals", and None "has no value"."""

Search = tuple[Where, Sequence[str]]
"""Conditions and an order."""


@dataclass(frozen=True)
class Added:
    existing: frozenset[str] = frozenset()
    """Ids that were there already, and were left as they were."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """Ids that the store will never take, each with its reason."""


class StoreUnavailableError(NextlookError):
    """The store cannot do this now, through no fault of the rows. Trying again is safe."""

    def __init__(self, cause: str, remaining: Sequence[Row] | None = None, added: Added | None = None) -> None:
        super().__init__(cause)
        self.remaining = remaining
        """From an `add` that partly succeeded: the rows still to be sent. `added` tells of the others."""
        self.added = added or Added()


class Store(Protocol):
    """Safe to share between threads and processes. A write is durable when it returns.

    `order` names columns, each with `-` before it for descending; rows without a value come last either way.
    `columns` limits what is read; `id` always is.
    """

    def add(self, table: Table, rows: Sequence[Row]) -> Added:
        """Insert the rows whose ids are new."""

    def put(self, table: Table, rows: Sequence[Row]) -> None:
        """Insert the rows, replacing any with the same ids."""

    def update(self, table: Table, rows: Sequence[Row]) -> None:
        """Set the given columns of rows that exist, and leave their other columns alone."""

    def modify(self, table: Table, row_id: str, change: Callable[[Row | None], Row | None]) -> Row | None:
        """Atomically set the columns that `change` returns, given the row as it is, and return the row as it ends.

        `change` gets None if there is no such row, and may create it. It returns None or raises to change nothing.
        It may be called more than once, and must not use the store.
        """

    def amend(
        self, table: Table, ids: Sequence[str], columns: Sequence[str], change: Callable[[Row], Row | None]
    ) -> int:
        """`modify` for many rows that exist, in one write. Returns how many were changed.

        `change` gets each row's `columns`. A row that someone else writes meanwhile may be left as they wrote it.
        """

    def get(self, table: Table, ids: Sequence[str], columns: Sequence[str] | None = None) -> dict[str, Row]:
        """Those of the rows that exist, by id."""

    def find(
        self, table: Table, where: Where, order: Sequence[str], limit: int, columns: Sequence[str] | None = None
    ) -> list[Row]:
        """The first `limit` matching rows, 10,000 at most."""

    def find_each(
        self, table: Table, searches: Sequence[Search], limit: int, columns: Sequence[str] | None = None
    ) -> list[list[Row]]:
        """`find` for each search, in one round trip."""

    def scan(
        self, table: Table, where: Where, order: Sequence[str] = (), columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        """Every matching row, in bounded memory. The store may be written to meanwhile."""

    def count(self, table: Table, where: Where) -> int: ...

    def tally(self, table: Table, where: Where, column: str, limit: int) -> dict[Any, int]:
        """The commonest values of a KEYWORD column among the matching rows, with their counts, commonest first."""

    def histogram(self, table: Table, where: Where, column: str, step: int) -> dict[int, int]:
        """Counts of matching rows by a TIME column, rounded down to a multiple of `step`. Empty steps are left out."""

    def delete(self, table: Table, where: Where) -> int:
        """Remove the matching rows, and say how many there were."""

    def refresh(self, table: Table) -> None:
        """Return once queries see everything written so far."""

    def close(self) -> None: ...
