"""Finds where the data in a file begins, and what form it has."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import orjson

from connectors.files.cells import DELIMITERS, loose_cells
from connectors.files.fields import ProfileFields
from connectors.files.hits import hit_columns
from connectors.files.text import TOO_LONG, UNDECODED, Text
from records.errors import NextlookError
from records.limits import EVENT_BYTES
from records.profile import fold
from records.values import quote

LINES_ABOVE = 100
"""How far down the data may begin, not counting blank lines."""

JSON_START = re.compile(r'[ \t]*(\{\s*("|\}|$)|\[\s*(\{|\]|$))')
REMARK = re.compile(r"\s*(#(?![,;\t|])|//|```|sep=|$)")  # a `#` on its own is the name of a column
SEPARATOR_LINE = re.compile(r'"?sep=([^"\w ])', re.IGNORECASE)
NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*")


@dataclass(frozen=True, slots=True)
class Layout:
    form: Literal["table", "zeek", "lines", "documents"]
    above: list[str]
    """The lines before the data, with the header if there is one."""
    damaged: list[int]
    """The numbers of those that are no title or remark, and so may be what is left of a record."""
    columns: tuple[str, ...] = ()
    delimiter: str = ","


def find_layout(text: Text, fields: ProfileFields | None) -> tuple[Layout, Iterator[str]]:
    """The layout and the text below `above`. With a profile, it reads no line that it does not need."""
    head = _Head(text)
    lines: list[str] = []
    delimiters = DELIMITERS
    layout = None
    filled = size = 0
    while not layout and filled < LINES_ABOVE and size <= EVENT_BYTES and (line := head.line(len(lines))) is not None:
        filled += bool(line.strip())
        size += len(line) + 1
        if JSON_START.match(line):
            damaged = [number for number, above in enumerate(lines, 1) if not REMARK.match(above)]
            layout = Layout(_json_form(head, len(lines)), lines, damaged)
        elif len(line) > EVENT_BYTES:
            raise text.error(f"the line is {TOO_LONG}", len(lines) + 1)
        elif line.startswith("#fields\t"):
            if fields and (lacking := fields.lacking(set(map(fold, line.split("\t"))))):
                raise text.error(fields.refusal(lacking, "column"), len(lines) + 1)
            layout = Layout("zeek", lines, _rows_among(lines, "\t", line.count("\t")), delimiter="\t")
        else:
            if declared := SEPARATOR_LINE.match(line):
                delimiters = declared[1]
            layout = _table_at(line, lines, delimiters, fields) if fields and line.strip() else None
            lines.append(line)
    if layout is None:
        layout = _last_resort(text, lines, delimiters, fields)
    return layout, head.after(len(layout.above))


class _Head:
    """The first lines of a text, read on demand and then given back."""

    def __init__(self, text: Text) -> None:
        self._chunks = text.chunks()
        self._lines = [""]

    def line(self, index: int) -> str | None:
        """None at the end of the text. Of a line past the limit it gives the beginning."""
        while index >= len(self._lines) - 1 and len(self._lines[-1]) <= EVENT_BYTES:
            if (chunk := next(self._chunks, None)) is None:
                return None
            self._lines[-1:] = (self._lines[-1] + chunk).split("\n")
        return self._lines[index] if index < len(self._lines) else None

    def after(self, count: int) -> Iterator[str]:
        return chain(["\n".join(self._lines[count:])], self._chunks)


def _json_form(head: _Head, index: int) -> Literal["lines", "documents"]:
    """JSON lines if the first line is an object or, as it may be damaged, if the second is and is no array's member."""

    def is_object(offset: int) -> bool:
        line = head.line(index + offset) or ""
        with suppress(orjson.JSONDecodeError):
            return isinstance(orjson.loads(line.encode(errors="replace")), dict)
        return False

    first = (head.line(index) or "").strip()
    if first.startswith("{") and (is_object(0) or (is_object(1) and (not first.endswith("[") or is_object(2)))):
        return "lines"
    return "documents"


def _table_at(line: str, above: list[str], delimiters: str, fields: ProfileFields) -> Layout | None:
    """The layout, if this line is the profile's header or a row of its columns."""
    delimiter, cells = _best_split(line, delimiters, fields)
    cells = hit_columns(cells, fields)
    names = set(map(fold, cells))
    if len(names & fields.known) >= min(2, len(fields.known)) and not fields.lacking(names):
        return Layout("table", [*above, line], _rows_among(above, delimiter, len(cells)), tuple(cells), delimiter)
    columns = fields.profile.source.columns
    if not columns or len(cells) < len(columns) or any(cells[len(columns) :]) or len(names & fields.known) > 1:
        return None
    numbers = [cell for column, cell in zip(columns, cells, strict=False) if fold(column) in fields.numbers]
    if REMARK.match(line) or _is_title(cells) or (numbers and not any(map(NUMBER.fullmatch, numbers))):
        return None
    if any(_is_header(loose_cells(other, delimiter), fields) for other in above if not REMARK.match(other)):
        return None  # and it is not this profile's
    damaged = [
        number
        for number, other in enumerate(above, 1)
        if not REMARK.match(other) and not _is_title(loose_cells(other, delimiter))
    ]
    return Layout("table", [*above], damaged, columns, delimiter)


def _best_split(line: str, delimiters: str, fields: ProfileFields) -> tuple[str, list[str]]:
    """The delimiter that uncovers most of the profile's names, or else the number of columns that it expects."""
    width = len(fields.profile.source.columns)

    def merit(split: tuple[str, list[str]]) -> tuple[int, bool, int]:
        cells = split[1]
        return len(fields.known.intersection(map(fold, cells))), len(cells) - width in (0, 1), len(cells)

    return max(((delimiter, loose_cells(line, delimiter)) for delimiter in delimiters), key=merit)


def _is_header(cells: list[str], fields: ProfileFields) -> bool:
    names = {cell for cell in cells if cell[:1].isalpha()}
    known = fields.known.intersection(map(fold, names))
    return len(known) > 1 or len(names) >= len(fields.profile.source.columns)


def _is_title(cells: list[str]) -> bool:
    """A few words, perhaps with a date, but no cell that is a plain number or an address."""
    filled = [cell for cell in cells if cell]
    return not filled or (len(filled) <= 2 and filled[0][0].isalpha() and not any(map(NUMBER.fullmatch, filled)))


def _rows_among(above: list[str], delimiter: str, width: int) -> list[int]:
    """The numbers of the lines above a header that look like data, as after sorting a file with its header."""
    rows = ((number, loose_cells(line, delimiter)) for number, line in enumerate(above, 1) if not REMARK.match(line))
    return [
        number
        for number, cells in rows
        if sum(map(bool, cells)) > max(2, width // 2) and any(map(str.isdigit, "".join(cells)))
    ]


def _last_resort(text: Text, lines: list[str], delimiters: str, fields: ProfileFields | None) -> Layout:
    """No line is the profile's header. Without a profile the table's shape shows it; with one, that is an error."""
    sample = "".join(lines)[:4096]
    if sum(not (mark.isprintable() or mark.isspace()) for mark in UNDECODED.sub("", sample)) > len(sample) / 25:
        raise text.error("is not CSV or JSON but binary data")
    if not any(map(str.strip, lines)):
        if text.repeatable:
            raise text.error("is empty")
        return Layout("lines", lines, [])
    index, delimiter, cells = _header_by_shape(lines, delimiters)
    if fields:
        raise _wrong_profile(text, index + 1, cells, fields)
    above = lines[:index]
    return Layout("table", lines[: index + 1], _rows_among(above, delimiter, len(cells)), tuple(cells), delimiter)


def _header_by_shape(lines: list[str], delimiters: str) -> tuple[int, str, list[str]]:
    """The first line that is as wide as most are, and mostly filled."""
    kept = {index: line for index, line in enumerate(lines) if not REMARK.match(line)} or dict(enumerate(lines))
    splits = {d: {index: loose_cells(line, d) for index, line in kept.items()} for d in delimiters}
    shapes = Counter((d, len(cells)) for d, rows in splits.items() for cells in rows.values() if len(cells) > 1)
    (delimiter, width), count = max(shapes.items(), key=lambda s: (s[1], s[0][1]), default=((delimiters[0], 1), 0))
    rows = splits[delimiter]
    if count < len(rows) / 4:
        width = 1
    headers = (
        index
        for index, cells in rows.items()
        if sum(map(bool, cells)) > width / 2 and (len(cells) >= width or not any(map(str.isdigit, "".join(cells))))
    )
    index = next(headers, next(iter(rows)))
    return index, delimiter, rows[index]


def _wrong_profile(text: Text, line: int, cells: list[str], fields: ProfileFields) -> NextlookError:
    profile = fields.profile
    present = set(map(fold, cells))
    lacking = fields.lacking(present) or [names[0] for names in profile.read.values() if fold(names[0]) not in present]
    cause = f"{fields.refusal(lacking, 'column')} Its first row has {len(cells)} cells: {quote(', '.join(cells))}"
    if profile.source.columns:
        cause += f". With no header, a file for this profile has {len(profile.source.columns)}"
    return text.error(cause, line)
