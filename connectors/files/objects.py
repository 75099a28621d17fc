"""Cuts JSON text into objects, without decoding them: the parser does that, and reports what is not JSON.

Streaming JSON libraries stop at the first error and know no line numbers, so this finds the edges itself.
"""

import re
from collections.abc import Iterable, Iterator

from connectors.files.layout import REMARK
from connectors.files.text import Text, sound, split_lines
from records.limits import EVENT_BYTES
from records.messages import Message

STRING_BODY = r'(?:[^"\\\n]++|\\.)*+'
UP_TO_A_BRACKET = re.compile(rf'(?:[^"{{}}\[\]]++|"{STRING_BODY}")*+')
UNFINISHED_STRING = re.compile(f'"{STRING_BODY}')
INDENT = re.compile(r"\n[ \t]*")
BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\x1e]++|//.*|```.*)*+")


def read_json_lines(text: Text, chunks: Iterable[str], number: int) -> Iterator[list[Message]]:
    """One message for each line below line `number`, but for blank lines and remarks."""
    for lines in split_lines(chunks):
        yield [
            _message(text, line, at)
            for at, line in enumerate(lines, number + 1)
            if line.startswith("{") or not REMARK.match(line)
        ]
        number += len(lines)


def _message(text: Text, content: str, line: int) -> Message:
    try:
        return Message(sound(content).strip().encode(), f"{text.name}:{line}", "")
    except ValueError as error:
        return text.fault(content, line, str(error))


class Documents:
    """Objects laid out in any way: in an array, over many lines, or one straight after another.

    It follows brackets alone. An object that opens where JSON allows none starts a new record, which is how
    reading recovers from one that was cut short.
    """

    def __init__(self, text: Text, number: int) -> None:
        self._text = text
        self._line = self._start = number + 1
        self._parts: list[str] = []
        """The text since the last edge of a record, as far as the limit."""
        self._size = 0
        self._open: list[str] = []
        """The brackets that are open in this record."""
        self._arrays = 0
        """How many are open around the records."""
        self._previous = ""
        self._messages: list[Message] = []

    def read(self, chunks: Iterable[str]) -> Iterator[list[Message]]:
        carried = ""
        for chunk in chunks:
            carried = self._scan(carried + chunk, kept=len(carried))
            yield self._messages
            self._messages = []
        self._cut()
        yield self._messages
        if self._arrays > 0:
            raise self._text.error("the JSON array never closes: the file may have been cut short", self._line - 1)

    def _scan(self, chunk: str, kept: int) -> str:
        """Returns what the next chunk must start with if this one ends inside a string. `kept` is that part's size."""
        position, carried = 0, ""
        while position < len(chunk):
            end = _end(UP_TO_A_BRACKET, chunk, position)
            self._previous = chunk[position:end].rstrip()[-1:] or self._previous
            mark, position = chunk[end : end + 1], end + 1
            if mark == '"':
                position = _end(UNFINISHED_STRING, chunk, end)
                if chunk[position : position + 2] in ("", "\\"):
                    carried = '"' + chunk[position:]
                    break
            elif mark == "{" and not self._expects_a_value():
                self._keep(chunk[kept:end])
                self._cut()
                kept, self._open = end, [mark]
            elif not self._open:
                self._arrays += (mark == "[") - (mark == "]")
            elif mark in ("{", "["):
                if len(self._open) < EVENT_BYTES:
                    self._open.append(mark)
            elif mark == "}":
                while self._open[-1] == "[":
                    self._open.pop()
                if len(self._open) == 1:
                    self._keep(chunk[kept:position])
                    self._cut()
                    kept = position
                self._open.pop()
            elif mark == "]" and self._open[-1] == "[":
                self._open.pop()
            elif mark == "]" and len(self._open) == 1:
                self._arrays -= 1
            self._previous = mark or self._previous
        self._keep(chunk[kept:])
        return carried

    def _expects_a_value(self) -> bool:
        return bool(self._open) and self._previous in ((":",) if self._open[-1] == "{" else ("[", ","))

    def _keep(self, part: str) -> None:
        self._line += part.count("\n")
        if self._size <= 2 * EVENT_BYTES:  # with room for indentation, which does not count
            self._parts.append(part)
            self._size += len(part)

    def _cut(self) -> None:
        """Ends a record, or the gap before one, which should hold only punctuation."""
        content = "".join(self._parts)
        if self._open:
            whole = self._size <= 2 * EVENT_BYTES
            self._messages.append(_message(self._text, INDENT.sub("", content) if whole else content, self._start))
        elif (stray := _end(BETWEEN_OBJECTS, content, 0)) < len(content):
            line = self._start + content.count("\n", 0, stray)
            self._messages.append(self._text.fault(content[stray:].rstrip("\n\t ,]"), line, "is not a JSON object"))
        self._parts, self._size, self._start = [], 0, self._line


def _end(pattern: re.Pattern[str], chunk: str, position: int) -> int:
    match = pattern.match(chunk, position)
    return match.end() if match else position
