"""Spellings that one cell cannot settle but a file can: is `1,234` a thousand, and is `01/02/2024` in January?"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import cast

import orjson

from connectors.files.fields import ProfileFields, record_of
from connectors.files.text import Text
from records.errors import NextlookError
from records.lines import Line
from records.messages import Message
from records.profile import fold
from records.values import DAY_AND_MONTH, GROUP_MARKS, DateOrder, date_orders, quote, year_first

Row = dict[str, str]
Survey = Callable[[], Iterator[list[Message]]]
"""Reads the file again from its start."""


def _number(decimal: str, grouping: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}(?:[{grouping}{GROUP_MARKS}]\d{{3}})++"
    lakhs = r"[1-9]\d?(?:,\d\d(?=,))++,\d{3}" if grouping == "," else thousands
    whole = rf"(?:\d++|{thousands}|{lakhs})"
    return rf"[-+]?(?:{whole}(?:[{decimal}]\d++)?|[{decimal}]\d++)(?:[eE][-+]?\d++)?"


SPELLINGS = {".": re.compile(_number(".", ",")), ",": re.compile(_number(",", "."))}
"""A number, by its decimal mark."""
PLAIN = {
    ".": str.maketrans("", "", "," + GROUP_MARKS),
    ",": str.maketrans(",", ".", "." + GROUP_MARKS),
}
POINTED_CODE = re.compile(
    r"(?!(?:(?:1?\d?\d|2[0-4]\d|25[0-5]|0\d\d)\b\.?){4}$)[1-9]\d{0,2}(?:\.\d{3})+"
)  # no IPv4 address
SERIAL_DATE = re.compile(r"[45]\d{4}(\.\d+)?")  # 2009 to 2064 in a spreadsheet, or 1 January 1970 in seconds


class Decimals:
    """Rewrites numbers with a decimal point and no grouping. The first rows that show the decimal mark settle it."""

    def __init__(self, columns: Sequence[str], fields: ProfileFields, delimiter: str, survey: Survey) -> None:
        self._columns = [name for name in columns if fold(name) in fields.numbers | fields.times]
        self._delimiter = delimiter
        self._survey: Survey | None = survey
        self._mark: str | None = None

    def apply(self, messages: list[Message]) -> None:
        if self._mark is None:
            self._settle(messages)
        points_matter = self._mark == "," or (self._mark is None and self._delimiter == ";")
        for message, row in _rows(messages):
            if type(row) is Line:
                together = row.text if points_matter or self._delimiter != "," else ""
            else:
                together = "".join(map(row.__getitem__, self._columns))
            if "," in together or (points_matter and "." in together):
                self._rewrite(message, _editable(message))

    def _settle(self, messages: list[Message]) -> None:
        self._mark, doubtful = self._vote(messages)
        if doubtful and not self._mark and self._survey:
            votes = (self._vote(block)[0] for block in self._survey())
            self._mark, self._survey = next(filter(None, votes), None), None

    def _vote(self, messages: list[Message]) -> tuple[str | None, bool]:
        """The mark that most of the telling cells have, and whether any cell could have either."""
        rows = [row.record() if type(row) is Line else row for _, row in _rows(messages)]
        cells = {row[name] for row in rows for name in self._columns}
        readings = [_marks(cell.strip()) for cell in cells if "." in cell or "," in cell]
        points, commas = readings.count("."), readings.count(",")
        return None if points == commas else "." if points > commas else ",", ".," in readings

    def _rewrite(self, message: Message, row: Row) -> None:
        changes = {}
        for name in self._columns:
            cell = row[name]
            if "," not in cell and (self._mark == "." or "." not in cell):
                continue
            cell = cell.strip()
            if self._mark == "," and cell.replace(",", "", 1).isdecimal():  # the usual case, which needs no pattern
                changes[name] = cell.replace(",", ".")
            elif self._mark:
                if SPELLINGS[self._mark].fullmatch(cell):
                    changes[name] = cell.translate(PLAIN[self._mark])
            # With no sign of commas, a point is a decimal point, except among semicolons: those come with commas.
            elif _marks(cell) == ".," and ("," in cell or self._delimiter == ";"):
                message.body = orjson.dumps(row)
                message.fault = (
                    f"{name}: {quote(cell)} is ambiguous, as no other number shows whether the mark is for "
                    "decimals or thousands: save the file with commas between cells and no thousands separators"
                )
                return
        row.update(changes)


class Codes:
    """Takes thousands points out of ids and categories, once `1.697.710` or a second such column shows them."""

    def __init__(self, columns: Sequence[str], fields: ProfileFields, delimiter: str) -> None:
        codes = fields.content - fields.numbers - fields.times if delimiter == ";" else frozenset()
        self._columns = [name for name in columns if fold(name) in codes]
        self._grouped = False

    def apply(self, messages: list[Message]) -> None:
        rows = [_editable(message) for message, _ in _rows(messages)] if self._columns else []
        cells = [(row, name) for row in rows for name in self._columns if POINTED_CODE.fullmatch(row[name])]
        self._grouped |= len({name for _, name in cells}) > 1 or any(row[name].count(".") > 1 for row, name in cells)
        for row, name in cells if self._grouped else ():
            row[name] = row[name].replace(".", "")


class Dates:
    """Rewrites dates with the year first, in the one order of day and month that fits the whole file."""

    def __init__(self, columns: Sequence[str], fields: ProfileFields, text: Text, survey: Survey) -> None:
        self._columns = [name for name in columns if fold(name) in fields.times]
        self._text = text
        self._survey = survey
        self._order = fields.profile.source.date_order
        self._seen: set[DateOrder] = set()
        self._started = False

    def apply(self, messages: list[Message]) -> None:
        if not self._started and (rows := _rows(messages)):
            self._started = True
            self._refuse_serial_numbers(*rows[0])
        dates = list(self._dates(messages))
        if not self._order:
            self._seen |= self._telling(dates)
        for message, row, name in dates:
            if not self._order and len(date_orders(row[name])) == 2:
                self._order = self._settle(message, name, row[name])
            try:
                row[name] = year_first(row[name], self._order)
            except ValueError as error:
                message.body, message.fault = orjson.dumps(row), f"{name}: {error}"

    def _refuse_serial_numbers(self, message: Message, row: Mapping[str, str]) -> None:
        for name in self._columns:
            if SERIAL_DATE.fullmatch(row[name]):
                cause = "looks like a spreadsheet's count of days: format the column as dates and save it again"
                raise self._error(message, f"{name}: {quote(row[name])} {cause}")

    def _error(self, message: Message, cause: str) -> NextlookError:
        return self._text.error(cause, int(message.place.rpartition(":")[2]))

    def _settle(self, message: Message, name: str, cell: str) -> DateOrder:
        for block in self._survey():
            self._seen |= self._telling(self._dates(block))
        if len(self._seen) == 1:
            return next(iter(self._seen))
        evidence = "other dates have it both ways" if self._seen else "no other date shows which"
        raise self._error(
            message,
            f"{name}: {quote(cell)} is ambiguous, as the day or the month could come first and {evidence}: "
            'set date_order to "dmy" or "mdy" under [source] in the profile',
        )

    def _dates(self, messages: list[Message]) -> Iterator[tuple[Message, Row, str]]:
        for name in self._columns:
            yield from ((m, _editable(m), name) for m, row in _rows(messages) if DAY_AND_MONTH.match(row[name]))

    @staticmethod
    def _telling(dates: Iterable[tuple[Message, Row, str]]) -> set[DateOrder]:
        return {orders[0] for _, row, name in dates if len(orders := date_orders(row[name])) == 1}


def _marks(cell: str) -> str:
    """The decimal marks with which the cell is a number."""
    return "".join(mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(cell))


def _rows(messages: list[Message]) -> list[tuple[Message, Mapping[str, str]]]:
    return [(message, message.body) for message in messages if not isinstance(message.body, bytes)]


def _editable(message: Message) -> Row:
    message.body = row = cast(Row, record_of(message))
    return row
