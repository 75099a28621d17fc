"""Keeps erased people from coming back with events that are sent again, or were already on their way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from features.events import Event, Events, Parsed
from features.stages import Feed, Parser
from records.base import now_ms
from records.erasure import Erasure, Names, mentions
from records.messages import Message

_CAUSE = "it could not be read, and it names a person who has been erased"

Without = Callable[[Event, Names], Event | None]
"""The event less a person: itself if it does not concern them, and None if nothing of it may stay."""


def alert_without(alert: Event, names: Names) -> Event | None:
    return None if mentions(alert.raw, names) or mentions(alert.entities, names) else alert


def honouring(feed: Feed, erasures: Callable[[], Sequence[Erasure]], without: Without) -> Feed:
    """The feed, with `erasures` applied to all that it parses or is asked to sift."""
    sieve = _Sieve(feed.parser, erasures, without)
    return replace(feed, parser=sieve, sift=sieve.sift, export=lambda messages: feed.export(sieve.spared(messages)))


@dataclass(frozen=True)
class _Sieve:
    parser: Parser
    erasures: Callable[[], Sequence[Erasure]]
    without: Without

    def parse(self, messages: Sequence[Message], received: int, *, labels: bool = False) -> Parsed:
        parsed = self.parser.parse(messages, received, labels=labels)
        if not (names := self._all_names()):
            return parsed
        rows, events = self._kept(parsed.events)
        dead = [replace(d, body=None, cause=_CAUSE) if d.body and mentions(d.body, names) else d for d in parsed.dead]
        skipped = parsed.skipped + len(parsed.events) - len(events)
        return Parsed(events, dead, skipped, parsed.labels and [parsed.labels[row] for row in rows])

    def sift(self, events: Events) -> Events:
        return self._kept(events)[1] if self.erasures() else events

    def spared(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Less those that name an erased person and would bring no event."""
        if not (names := self._all_names()):
            return messages
        return [m for m in messages if not mentions(m.body, names) or len(self.parse([m], now_ms()).events)]

    def _all_names(self) -> Names:
        return tuple(name for erasure in self.erasures() for name in erasure.names)

    def _kept(self, events: Events) -> tuple[list[int], Events]:
        erasures, kept = self.erasures(), {}
        for row, event in enumerate(events.items):
            names = tuple(name for e in erasures if e.covers(event.time, event.received) for name in e.names)
            if rest := self.without(event, names) if names else event:
                kept[row] = rest
        return list(kept), Events(list(kept.values()), events.table.take(list(kept)))
