"""The agents' stages without a store: from batches of messages to JSON lines, in order, on every core."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import repeat
from operator import attrgetter
from typing import Any, BinaryIO

from features.decoding import lines_of_one_table
from features.events import Events, Parsed
from features.settling import Settling
from features.stages import Context, Feed
from policies.model import Model
from records.base import now_ms
from records.lines import Header, Line
from records.messages import DeadLetter, Message
from streams.forking import on_every_core
from streams.suggestions import suggest

_MEMBERS = attrgetter(*(field.name for field in fields(Message)))


@dataclass
class Totals:
    read: int = 0
    suggested: int = 0
    """Fewer than were read, where records join or are not queued."""
    dead: int = 0
    skipped: int = 0


class _Batch(list[Message]):
    """Travels to a forked process as columns of plain values, in a fraction of the time that pickling objects takes."""

    def __reduce__(self) -> tuple[Callable[..., list[Message]], tuple[object, ...]]:
        bodies, *others = zip(*map(_MEMBERS, self), strict=True)
        if lines := lines_of_one_table(self):
            return _unpack, (lines[0].header, [line.text for line in lines], *others)
        return _unpack, (None, bodies, *others)


def _unpack(header: Header | None, bodies: Iterable[Any], *others: Iterable[Any]) -> list[Message]:
    return list(map(Message, map(Line, repeat(header), bodies) if header else bodies, *others))


def enrich_batches(
    feed: Feed,
    model: Model | None,
    context: Context | None,
    batches: Iterable[Sequence[Message]],
    output: BinaryIO,
    on_dead: Callable[[Sequence[DeadLetter]], None],
) -> Totals:
    """Parsing fans out. So does scoring, unless a context must first see every event in order.

    The parser runs in forked processes, so it may not use a connection of this one.
    """
    totals, settling = Totals(), Settling(feed.profile)

    def parse(messages: Sequence[Message]) -> Parsed:
        return feed.parser.parse(messages, now_ms())

    def lines(events: Events) -> bytes:
        return b"\n".join([*suggest(feed.profile, model, events).documents, b""])

    def write(count: int, text: bytes) -> None:
        totals.suggested += count
        output.write(text)
        output.flush()

    def account(read: int, skipped: int, dead: Sequence[DeadLetter]) -> None:
        on_dead(dead)
        totals.read += read
        totals.skipped += skipped
        totals.dead += len(dead)

    def parse_and_score(messages: Sequence[Message]) -> tuple[int, int, Sequence[DeadLetter], bytes]:
        parsed = parse(messages)
        return len(parsed.events), parsed.skipped, parsed.dead, lines(parsed.events)

    def finish_scored(result: tuple[int, int, Sequence[DeadLetter], bytes]) -> None:
        read, skipped, dead, text = result
        account(read, skipped, dead)
        write(read, text)

    def finish_parsed(parsed: Parsed) -> None:
        assert context
        account(len(parsed.events), parsed.skipped, parsed.dead)
        for events in settling.add(context.derive(parsed.events)):
            write(len(events), lines(events))

    try:
        if context is None:
            on_every_core(parse_and_score, map(_Batch, batches), finish_scored)
        else:
            on_every_core(parse, map(_Batch, batches), finish_parsed)
    finally:  # a file that breaks off costs none of the emails before that point
        for events in settling.release():
            write(len(events), lines(events))
    return totals
