"""Rows of CSV and its kin. A damaged row costs only itself."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from connectors.files.cells import split_cells
from connectors.files.layout import Layout
from connectors.files.text import TOO_LONG, UNDECODED, Text, sound, split_lines
from records.limits import EVENT_BYTES
from records.lines import Header, Line
from records.messages import Message
from records.profile import fold

PATIENCE_SECONDS = 1.0
"""How long a pipe may stay empty before an open quote stops holding back the rows after it."""

UNCLOSED = 'a quote opens and never closes: close it, or write a quote inside a cell as ""'
TOTALS = frozenset(
    spell(word) for word in ("total", "totals", "grand total", "sum") for spell in (str, str.title, str.upper)
)
WORD = re.compile(r"[^\W\d_]{2}")


class Table:
    """Reads the lines below a header."""

    columns: tuple[str, ...]
    _shared: Header
    _width: int
    _spare: int
    """How many cells a row may have beyond its columns, because lines end with a delimiter."""

    def __init__(self, text: Text, layout: Layout, missing: Collection[str]) -> None:
        self._text = text
        self._delimiter = layout.delimiter
        self._missing = {"", *missing}
        self._above = set(layout.above) - {layout.above[number - 1] for number in layout.damaged} | {"```"}
        self._header = sorted(filter(None, map(fold, layout.columns)))
        self._set_columns(layout.columns)
        # A row that starts with any other cell and has the right width needs no second look.
        titles = (line.split(layout.delimiter)[0] for line in self._above)
        spellings = (spell(name) for name in layout.columns for spell in (str, str.lower, str.upper, str.title))
        self._suspect = frozenset((*self._missing, *TOTALS, *titles, *spellings))
        self._first = True
        self._line = len(layout.above)
        self._waiting: deque[str] = deque()

    def read(self, chunks: Iterable[str]) -> Iterator[list[Message]]:
        blocks = split_lines(chunks)
        for lines in blocks:
            self._waiting.extend(lines)
            while self._waiting:
                yield self._rows()
                if self._waiting:
                    yield self._row_of_many_lines(blocks)

    def _rows(self) -> list[Message]:
        """The waiting rows, up to the first whose quotes stay open. Most need neither the csv module nor a check."""
        messages = []
        waiting, delimiter, suspect, name = self._waiting, self._delimiter, self._suspect, self._text.name
        padding = delimiter + " "
        while waiting:
            line = waiting.popleft()
            self._line += 1
            try:
                content = sound(line)
                if '"' in content or (" " in content and padding in delimiter + content):
                    cells, is_open = split_cells(content, delimiter)
                    if is_open:
                        waiting.appendleft(line)
                        self._line -= 1
                        break
                elif content.count(delimiter) + 1 == self._width and content.partition(delimiter)[0] not in suspect:
                    messages.append(Message(Line(self._shared, content), f"{name}:{self._line}", ""))
                    continue
                else:
                    cells = content.split(delimiter)
                if len(cells) == self._width and cells[0] not in suspect:
                    messages.append(Message(dict(zip(self.columns, cells, strict=True)), f"{name}:{self._line}", ""))
                else:
                    messages += self._second_look(line, cells, self._line)
            except ValueError as error:
                if line not in self._above:
                    messages.append(self._text.fault(line, self._line, str(error)))
        self._first &= not messages
        return messages

    def _row_of_many_lines(self, blocks: Iterator[list[str]]) -> list[Message]:
        """Unless the quotes close on a sound row, only the first line is at fault and the others are read afresh."""
        first = self._waiting.popleft()
        self._line += 1
        start = self._line
        taken: list[str] = []
        try:
            width, is_open, size = len(split_cells(first, self._delimiter)[0]), True, len(first)
            while is_open:
                taken.append(line := self._next_line(blocks, taken))
                if (size := size + len(line) + 1) > EVENT_BYTES:
                    raise ValueError(TOO_LONG)
                if '"' in line:
                    cells, is_open = split_cells(f'"{line}', self._delimiter)
                    if (width := width + len(cells) - 1) > self._width + self._spare + 1:
                        raise ValueError(UNCLOSED)
            whole = sound("\n".join([first, *taken]))
            messages = self._second_look(whole, split_cells(whole, self._delimiter)[0], start)
        except ValueError as error:
            self._waiting.extendleft(reversed(taken))
            cause = f"{UNCLOSED}. Otherwise the row is {TOO_LONG}" if str(error) == TOO_LONG else UNCLOSED
            return [self._text.fault(first, start, cause)]
        self._line += len(taken)
        return messages

    def _next_line(self, blocks: Iterator[list[str]], taken: list[str]) -> str:
        while not self._waiting:
            holds_a_row = bool(taken) and taken[-1].count(self._delimiter) >= self._width - 1
            if (holds_a_row and self._text.idle(PATIENCE_SECONDS)) or (lines := next(blocks, None)) is None:
                raise ValueError(UNCLOSED)
            self._waiting.extend(lines)
        return self._waiting.popleft()

    def _second_look(self, line: str, cells: list[str], number: int) -> list[Message]:
        """A row, or nothing for an empty row or a repeated title or header. Raises ValueError for anything else."""
        if line in self._above and not self._is_header(cells):
            return []
        if all(cell.strip().casefold() in self._missing for cell in cells):
            return []
        if self._is_header(cells):  # of a second export, whose columns may be in another order
            spelling = {fold(name): name for name in self.columns}
            self._set_columns([spelling.get(fold(cell), "") for cell in cells])
            return []
        if cells[0] in TOTALS and not WORD.search(" ".join(cells[1:])):
            raise ValueError("is a row of totals, not an event")
        beyond = cells[self._width :]
        if self._first and beyond == [""]:  # every row ends with a delimiter, though the header does not
            self._spare = max(self._spare, 1)
        if len(cells) < self._width or len(beyond) > self._spare:
            raise ValueError(f"has {len(cells)} cells where the table has {self._width} columns")
        row = dict(zip(self.columns, cells, strict=False))
        row |= {f"column {index}": cell for index, cell in enumerate(beyond, self._width + 1) if cell.strip()}
        return [Message(row, f"{self._text.name}:{number}", "")]

    def _is_header(self, cells: list[str]) -> bool:
        return bool(cells) and cells[0] in self._suspect and self._header == sorted(filter(None, map(fold, cells)))

    def _set_columns(self, header: Iterable[str]) -> None:
        """Columns with no name, or with one that is taken, are named by their number."""
        names = [UNDECODED.sub("\ufffd", name) for name in header]
        self._spare = 0
        while names and not names[-1]:
            names.pop()
            self._spare += 1
        taken: dict[str, None] = {}
        for number, name in enumerate(names, 1):
            while not name or name in taken:
                name = f"{name or 'column'} {number}"
            taken[name] = None
        self.columns = tuple(taken)
        self._shared = Header(self.columns, self._delimiter)
        self._width = len(self.columns)
