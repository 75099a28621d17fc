"""Lets the messages of a file out as a stream."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count

from features.stages import Feed
from records.base import now_ms
from records.messages import Message

Schedule = Callable[[Sequence[Message]], list[float]]
"""For each message, the seconds after the start at which it is due. They never fall."""

_TICK_SECONDS = 0.05


def at_rate(per_second: float) -> Schedule:
    numbers = count()
    return lambda messages: [next(numbers) / per_second for _ in messages]


def by_event_time(feed: Feed, speed: float) -> Schedule:
    """A message without a time, or one that is out of order, goes with the one before it."""
    first: float | None = None
    due = 0.0

    def next_due(message: Message) -> float:
        nonlocal first, due
        for event in feed.parser.parse([message], now_ms()).events.items:
            if event.time is not None and not event.future:
                first = event.time if first is None else first
                due = max(due, (event.time - first) / speed)
        return due

    return lambda messages: list(map(next_due, messages))


def paced(batches: Iterable[Sequence[Message]], schedule: Schedule) -> Iterator[Sequence[Message]]:
    """Whatever has fallen due goes out together, so a receiver that falls behind gets larger batches."""
    started: float | None = None
    for messages in batches:
        due, sent = schedule(messages), 0
        started = time.monotonic() if started is None else started
        while sent < len(messages):
            if (early := started + due[sent] - time.monotonic()) > 0:
                time.sleep(max(early, _TICK_SECONDS))
            ready = max(sent + 1, bisect_right(due, time.monotonic() - started))
            yield messages[sent:ready]
            sent = ready
