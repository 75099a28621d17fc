"""Chooses the index for a query.

Left to itself, SQLite takes the index with most equal columns. For the queue that is one on which a million rows
match, all of which it then reads and sorts. It cannot know better without statistics, which go stale as a store grows.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from connectors.store import Between, Kind, Mentions, Not, Table, Where


def best_index(table: Table, where: Where, order: Sequence[str], limited: bool) -> Sequence[str] | None:
    """None leaves it to SQLite. Between indexes that are equally good, the one declared first wins."""
    if "id" in where and _is_equality(where["id"]):
        return None
    plain = (index for index in table.indexes if table.columns[index[0]] is not Kind.KEYWORDS)
    merits = {index: merit for index in map(tuple, plain) if (merit := _merit(index, where, order, limited))}
    return max(merits, key=merits.__getitem__, default=None)


def _merit(index: Sequence[str], where: Where, order: Sequence[str], limited: bool) -> tuple[int, ...] | None:
    equal = list(takewhile(lambda column: column in where and _is_equality(where[column]), index))
    rest = index[len(equal) :]
    narrowing = len(equal) + bool(rest and isinstance(where.get(rest[0]), Between))
    if not narrowing:
        return None
    is_key = len(index) == 1 and not rest  # such as a verdict's event
    in_order = bool(order and rest) and order[0].removeprefix("-") == rest[0]
    decides = set(where) <= set(index)  # no row need be read, only to be turned down
    return is_key, decides and in_order, decides, in_order and limited, narrowing, in_order


def _is_equality(condition: Any) -> bool:
    return not isinstance(condition, Between | Mentions | Not)
