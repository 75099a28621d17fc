"""Picks named fields out of records, however the source nests or spells its keys."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import itemgetter
from typing import Any, Final, TypeVar, cast

import orjson

from records.base import digest
from records.lines import Line
from records.messages import Record
from records.profile import fold

T = TypeVar("T")
Records = Sequence[Record] | Sequence[Line]
"""Lines must be of one table."""

ABSENT: Final = object()
"""The record has no such field, as opposed to an empty one."""

TEXT_LENGTH = 512
_REMEMBERED_KEYS = 50_000
_SCIENTIFIC = re.compile(r"\d(?:\.\d{1,16}[eE]\+?|[eE]\+)(?:0?\d|1[0-5])")  # 12e3 may well be a piece of a hash
_WHOLE_NUMBER = re.compile(r"(\d+|[1-9]\d{0,2}(?:[,'\u00a0\u202f]\d{3})+)(?:\.0+)?")


@dataclass(slots=True)
class _Layout:
    """Where the wanted fields are in an object that has certain keys."""

    keys: list[str | None]
    """For each slot, the key that holds its value."""
    direct: list[tuple[int, str]]
    nested: list[tuple[str, "_Node"]]


@dataclass(slots=True)
class _Node:
    """One part of a dotted name. The nodes form a tree of all the names that are wanted."""

    slot: int | None = None
    children: dict[str, "_Node"] = field(default_factory=dict)
    layouts: dict[tuple[str, ...], _Layout] = field(default_factory=dict)
    remembered: int = 0


class FieldReader:
    """Reads `a.b.c` from nested objects, from a key with dots in it, or from any mix of the two.

    Sources repeat a few shapes endlessly, so keys are matched once for each shape and not once for each record.
    """

    def __init__(self, names: Iterable[str], missing: Iterable[str]) -> None:
        self._missing = frozenset(text.casefold() for text in missing)
        self._root = _Node()
        self._slots: dict[str, int] = {}
        self._width = 0
        self._spellings: set[str] = set()
        for name in names:
            self._spellings.update(name.split("."))
            node = self._root
            for part in fold(name).split("."):
                node = node.children.setdefault(part, _Node())
            if node.slot is None:
                node.slot = self._width
                self._width += 1
            self._slots[name] = node.slot

    def read(self, records: Records) -> "Columns":
        if records and isinstance(records[0], Line):
            columns = self._line_columns(cast(Sequence[Line], records))
        else:
            objects = cast(Sequence[Record], records)
            columns = self._table_columns(objects) or self._object_columns(objects)
        return Columns({name: columns[slot] for name, slot in self._slots.items()}, len(records), self._missing)

    def _line_columns(self, lines: Sequence[Line]) -> list[Sequence[Any]]:
        cells = lines[0].header.cut(lines)
        return [(ABSENT,) * len(lines) if key is None else cells[key] for key in self._layout(self._root, cells).keys]

    def _table_columns(self, records: Sequence[Record]) -> list[Sequence[Any]] | None:
        """A short cut for flat records that all have the same keys, as a table's rows do."""
        if not records:
            return [()] * self._width
        layout = self._layout(self._root, records[0])
        if layout.nested or len(layout.direct) < 2 or not all(map(tuple(records[0]).__eq__, map(tuple, records))):
            return None
        slots, keys = zip(*layout.direct, strict=True)
        found = dict(zip(slots, zip(*map(itemgetter(*keys), records), strict=True), strict=True))
        return [found.get(slot) or (ABSENT,) * len(records) for slot in range(self._width)]

    def _object_columns(self, records: Sequence[Record]) -> list[Sequence[Any]]:
        rows = []
        for record in records:
            layout = self._layout(self._root, record)
            row = list(map(record.get, layout.keys, repeat(ABSENT)))  # type: ignore[arg-type]
            if layout.nested:
                self._descend(layout, record, row)
            rows.append(row)
        return list(zip(*rows, strict=True))

    def _descend(self, layout: _Layout, record: Record, row: list[Any]) -> None:
        for key, node in layout.nested:
            value = record[key]
            for inner in value if isinstance(value, list) else (value,):
                if isinstance(inner, dict):
                    inner_layout = self._layout(node, inner)
                    for slot, inner_key in inner_layout.direct:
                        if row[slot] is ABSENT or row[slot] is None:
                            row[slot] = inner[inner_key]
                    if inner_layout.nested:
                        self._descend(inner_layout, inner, row)

    def _layout(self, node: _Node, record: Record) -> _Layout:
        shape = tuple(record)
        if (layout := node.layouts.get(shape)) is None:
            layout = self._match(node, shape)
            node.remembered += len(shape) + sum(map(len, shape)) // 32
            if node.remembered > _REMEMBERED_KEYS:  # attackers choose keys too
                node.layouts, node.remembered = {}, 0
            node.layouts[shape] = layout
        return layout

    def _match(self, start: _Node, shape: tuple[str, ...]) -> _Layout:
        layout = _Layout([None] * self._width, [], [])
        # A key that is spelled as in the profile comes first, so that `_id` or a forged `ID` cannot stand in for `id`.
        for key in sorted(shape, key=lambda key: not self._spellings.issuperset(key.split("."))):
            node: _Node | None = start
            for part in fold(key).split("."):
                node = node and node.children.get(part)
            if node and node.slot is not None and layout.keys[node.slot] is None:
                layout.keys[node.slot] = key
                layout.direct.append((node.slot, key))
            if node and node.children:
                layout.nested.append((key, node))
        return layout


class Columns:
    """The fields of a batch of records. Each method takes the names of one field, and the first with a value counts."""

    def __init__(self, columns: dict[str, Sequence[Any]], rows: int, missing: frozenset[str]) -> None:
        self._rows = rows
        self._missing = missing
        self._texts: dict[tuple[str, ...], list[str | None]] = {}
        self._tested: dict[tuple[str, frozenset[str]], set[int]] = {}
        self._columns = {
            name: column
            for name, column in columns.items()
            if rows and (column[0] is not ABSENT or column.count(ABSENT) < rows)
        }

    def has(self, names: Sequence[str]) -> bool:
        """Whether any record has the field."""
        return any(name in self._columns for name in names)

    def add(self, name: str, values: Sequence[Any]) -> None:
        if values.count(ABSENT) < self._rows:
            self._columns[name] = values

    def matching(self, conditions: Sequence[Mapping[str, frozenset[str]]]) -> Sequence[int]:
        """The rows in which any of the conditions holds. A list has a value if one of its members is that value."""
        if not conditions:
            return range(self._rows)
        rows: set[int] = set()
        for condition in conditions:
            having = (self._having(name, wanted) for name, wanted in condition.items())
            rows |= set(range(self._rows)).intersection(*having)
        return sorted(rows)

    def _having(self, name: str, wanted: frozenset[str]) -> set[int]:
        def holds(value: Any) -> bool:
            members = value if isinstance(value, list | tuple) else (value,)
            return any((m.strip() if isinstance(m, str) else self.text(m) or "").lower() in wanted for m in members)

        if (name, wanted) not in self._tested:
            column = [tuple(value) if type(value) is list else value for value in self._columns.get(name, ())]
            self._tested[name, wanted] = set(compress(range(self._rows), for_each(column, holds)))
        return self._tested[name, wanted]

    def values(self, names: Sequence[str]) -> Sequence[Any]:
        """The values as the source gave them, or ABSENT."""
        found = [self._columns[name] for name in names if name in self._columns]
        merged = found[0] if found else (ABSENT,) * self._rows
        for column in found[1:]:
            merged = [
                first if second is ABSENT or usable is not None else second
                for first, second, usable in zip(merged, column, for_each(merged, self.scalar), strict=True)
            ]
        return merged

    def texts(self, names: Sequence[str]) -> list[str | None]:
        present = tuple(name for name in names if name in self._columns)
        if present not in self._texts:
            self._texts[present] = for_each(self.values(present), self.text)
        return self._texts[present].copy()

    def fingerprints(self, names: Sequence[str]) -> list[str | None]:
        """`texts`, in which an object or a list of objects stands for its whole content."""
        texts = self.texts(names)
        if self.has(names) and None in texts:
            for row, value in enumerate(self.values(names)):
                if texts[row] is None and value and isinstance(value, dict | list):
                    texts[row] = digest(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))
        return texts

    def text(self, value: Any) -> str | None:
        """One value as text. A number reads the same whether the source quoted it or not."""
        if type(value) is str and len(value) < 20 and value.isascii() and value.isdigit():  # ids, which never repeat
            return None if value in self._missing else value
        match value := self.scalar(value):
            case None:
                return None
            case str():
                return _plain(value)
            case float() if value.is_integer():
                return str(int(value))
            case _:
                return str(value).lower()

    def scalar(self, value: Any) -> str | float | None:
        """A list stands for its first member. A placeholder, an object or nothing at all is None."""
        if type(value) is list:
            value = value[0] if value else None
        if isinstance(value, str):
            value = value.strip()
            return None if value.casefold() in self._missing else value
        return value if isinstance(value, int | float) else None


def for_each(values: Sequence[Any], work: Callable[[Any], T]) -> list[T]:
    """`work` for every value, done once for those that are equal."""
    try:
        results = {value: work(value) for value in set(values)}
    except TypeError:  # a list or an object among them
        absent = work(ABSENT)
        return [absent if value is ABSENT else work(value) for value in values]
    return list(map(results.__getitem__, values))


def _plain(text: str) -> str:
    """One spelling of a text, whatever a spreadsheet did to a code or an editor to an accent."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC" if text.isdecimal() else "NFC", text)
    if len(text) > TEXT_LENGTH:  # two long values that begin alike must still differ
        return f"{text[: TEXT_LENGTH - 33]}…{digest(text.encode(errors='replace'))}"
    if text[:1].isdigit() and not text.isdigit():
        if match := _WHOLE_NUMBER.fullmatch(text):
            return "".join(filter(str.isdigit, match[1]))
        if _SCIENTIFIC.fullmatch(text) and (number := float(text)).is_integer():
            return str(int(number))
    return text
