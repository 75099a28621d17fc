"""Files and standard input, as batches of messages."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from xopen import xopen

from records.base import digest
from records.messages import Message
from records.profile import Profile, fold


def read_lines(body: bytes, origin: str) -> list[Message]:
    """The messages in a body of JSON lines."""
    lines = enumerate(body.split(b"\n"), 1)
    return [Message(line.strip(), f"line {n}", f"{origin}:{n}") for n, line in lines if line.strip()]


def read_table(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row of a side file with a header, behind its place."""
    with xopen(path, "rt", encoding="utf-8-sig", errors="replace", threads=0) as text:
        rows = csv.DictReader(text)
        for row in rows:
            yield f"{path.name}:{rows.line_num}", row


def read_file(
    path: Path, profile: Profile, *, size: int = 2048, on_bytes: Callable[[int, int | None], None] | None = None
) -> Iterator[list[Message]]:
    """The file's events, at most `size` at a time."""
    messages = _messages(path, profile)
    while batch := list(islice(messages, size)):
        yield batch


def _messages(path: Path, profile: Profile) -> Iterator[Message]:
    with xopen(path, "rb", threads=0) as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", "replace")
        first = text.readline()
        origin = digest(first.encode())[:16]
        if first.startswith("{"):
            for number, line in enumerate(chain([first], text), 1):
                if line.strip():
                    yield Message(line.strip().encode(), f"{path.name}:{number}", f"{origin}:{number}")
            return
        rows = csv.reader(chain([first], text))
        header = list(profile.source.columns)
        if not header or fold(profile.required[0][0]) in fold(first):
            header = next(rows)
        for number, row in enumerate(rows, 1):
            yield Message(dict(zip(header, row, strict=False)), f"{path.name}:{rows.line_num}", f"{origin}:{number}")
