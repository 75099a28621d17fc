"""Puts the parts together: a file's form, its conventions, the check against the profile, stamps and batches."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from connectors.files.conventions import Codes, Dates, Decimals
from connectors.files.delimited import Table
from connectors.files.fields import ProfileFields, flatten, record_of
from connectors.files.hits import out_of_hits
from connectors.files.layout import Layout, find_layout
from connectors.files.objects import Documents, read_json_lines
from connectors.files.text import CHUNK_BYTES, Progress, Text
from connectors.files.zeek import read_zeek
from records.base import digest
from records.errors import NextlookError
from records.messages import ENVELOPE, Message, Record
from records.profile import Profile, fold

Blocks = Iterator[list[Message]]
"""Messages as they come, a chunk of text at a time. A block may be empty."""

BATCH_CHARACTERS = 8 << 20
RECORDS_TO_MATCH = 1000
"""A JSON file is for another profile if a required field is in none of its first so many records."""
_LINE_END = re.compile(rb"\r\n?|\n")


def read_file(
    path: Path, profile: Profile, *, size: int = 2048, on_bytes: Progress | None = None
) -> Iterator[list[Message]]:
    """The events in a file, or on standard input for `-`, at most `size` at a time.

    A record that cannot be read is a message with a fault. A file that cannot be read any further raises
    NextlookError, after everything before that point has been given out.
    """
    text, fields = Text(path, on_bytes), ProfileFields(profile)
    return _batched(_stamped(_blocks(text, fields), fields), text, size)


def read_table(path: Path) -> Iterator[tuple[str, Record]]:
    """Each record of a side file, behind its place. The file names its own columns, and any damage is an error."""
    for messages in _blocks(Text(path), None):
        for message in messages:
            if (record := record_of(message)) is None:
                raise NextlookError(f"{message.place}: {message.fault or 'is not a JSON object'}")
            yield message.place, record


def read_lines(body: bytes, origin: str) -> Iterator[Message]:
    """The messages in a body of JSON lines, each stamped with `origin` and its line. The body is never held twice."""
    start, number = len(codecs.BOM_UTF8) * body.startswith(codecs.BOM_UTF8), 0
    while start < len(body):
        end = found.end() if (found := _LINE_END.search(body, start + CHUNK_BYTES)) else len(body)
        for line in map(bytes.strip, body[start:end].splitlines()):
            number += 1
            if line:
                yield Message(line, f"line {number}", f"{origin}:{number}")
        start = end


def _blocks(text: Text, fields: ProfileFields | None) -> Blocks:
    layout, chunks = find_layout(text, fields)
    line = len(layout.above)
    stray = "is not a JSON object" if layout.form in ("lines", "documents") else "is neither a title nor a sound row"
    yield [text.fault(layout.above[number - 1], number, stray) for number in layout.damaged]
    if layout.form == "zeek":
        yield from read_zeek(text, chunks, line)
    elif layout.form == "table":
        yield from _rows(text, layout, chunks, fields) if fields else Table(text, layout, ()).read(chunks)
    else:
        blocks = read_json_lines(text, chunks, line) if layout.form == "lines" else Documents(text, line).read(chunks)
        yield from _matching(out_of_hits(blocks, fields), text, fields) if fields else blocks


def _rows(text: Text, layout: Layout, chunks: Iterator[str], fields: ProfileFields) -> Blocks:
    names = Counter(map(fold, layout.columns))
    if twice := [name for name in layout.columns if names[fold(name)] > 1 and fold(name) in fields.content]:
        raise text.error(f"more than one column is named {twice[0]}: remove or rename the others", len(layout.above))
    missing = fields.profile.source.missing

    def survey() -> Blocks:
        if text.repeatable:
            with suppress(NextlookError):  # the first reading will meet the damage in its turn
                again = Text(text.path)
                yield from Table(again, layout, missing).read(find_layout(again, fields)[1])

    table = Table(text, layout, missing)
    decimals = Decimals(table.columns, fields, layout.delimiter, survey)
    codes = Codes(table.columns, fields, layout.delimiter)
    dates = Dates(table.columns, fields, text, survey)
    for messages in table.read(chunks):
        decimals.apply(messages)
        codes.apply(messages)
        dates.apply(messages)
        yield messages


def _matching(blocks: Blocks, text: Text, fields: ProfileFields) -> Blocks:
    """Holds back the first JSON records until they have shown the required fields, or a pipe has run dry."""
    wanted = fields.known | {fold(ENVELOPE)}
    present: set[str] = set()
    held: list[Message] = []
    count = 0
    try:
        for messages in blocks:
            held += messages
            for record in (record for record in map(record_of, messages) if record is not None):
                count += 1
                present.update(name for name, _ in flatten(record) if name in wanted)
                if fold(ENVELOPE) in present or not fields.lacking(present):
                    released, held = held, []
                    yield released
                    yield from blocks
                    return
            if count >= RECORDS_TO_MATCH:
                break
            if text.idle() or text.characters > BATCH_CHARACTERS:
                yield held
                held = []
    except NextlookError:
        yield held
        raise
    if count:
        raise text.error(fields.refusal(fields.lacking(present), "field"))
    yield held


def _stamped(blocks: Blocks, fields: ProfileFields) -> Blocks:
    """Numbers records from the first readable one, so that debris above it changes no other record's stamp."""
    origin, count = "", 0
    for messages in blocks:
        for message in messages:
            if not origin and (record := record_of(message)) is not None:
                origin, count = fields.fingerprint(record), 0
            count += 1
            message.stamp = f"{origin or digest(message.text)[:16]}:{count}"
        yield messages


def _batched(blocks: Blocks, text: Text, size: int) -> Blocks:
    """Fills batches to `size`, unless the events are large or a pipe has nothing more to give for now."""
    held: list[Message] = []
    start = 0
    try:
        for messages in blocks:
            held += messages
            hurried = text.characters - start > BATCH_CHARACTERS or text.idle()
            if ready := len(held) if hurried else len(held) - len(held) % size:
                yield from (held[first : first + size] for first in range(0, ready, size))
                held, start = held[ready:], text.characters
    except NextlookError:
        if held:
            yield held
        raise
    if held:
        yield held
