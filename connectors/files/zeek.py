"""Zeek's own log format: tabs, no quotes, and lines of metadata that start with `#`."""

import re
from collections.abc import Iterable, Iterator

from connectors.files.text import Text, sound, split_lines
from records.messages import Message

ESCAPES = re.compile(r"(?:\\x[0-9a-fA-F]{2})+")


def read_zeek(text: Text, chunks: Iterable[str], number: int) -> Iterator[list[Message]]:
    """The rows below line `number`. A `#fields` line counts wherever it is, since logs are often joined."""
    columns: list[str] = []
    for lines in split_lines(chunks):
        messages = []
        for line in lines:
            number += 1
            try:
                cells = sound(line).split("\t")
                if cells[0] == "#fields":
                    columns = cells[1:]
                elif not line.startswith("#") and line.strip():  # Zeek escapes a `#` that would start a row
                    if len(cells) != len(columns):
                        raise ValueError(f"has {len(cells)} cells where #fields names {len(columns)} columns")
                    if "\\" in line:
                        cells = [ESCAPES.sub(_unescape, cell) for cell in cells]
                    messages.append(Message(dict(zip(columns, cells, strict=False)), f"{text.name}:{number}", ""))
            except ValueError as error:
                messages.append(text.fault(line, number, str(error)))
        yield messages


def _unescape(match: re.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("\\x", "")).decode(errors="backslashreplace")
