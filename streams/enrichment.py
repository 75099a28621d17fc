"""The agents' stages without a store: from batches of messages to JSON lines, in order, on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import BinaryIO

from features.events import Events
from features.settling import settled
from features.stages import Context, Feed
from policies.model import Model
from records.base import now_ms
from records.messages import DeadLetter, Message
from streams.suggestions import Suggestions, suggest

_MOST_THREADS = 8  # reading and parsing, on one thread, cannot feed more


@dataclass
class Totals:
    read: int = 0
    suggested: int = 0
    """Fewer than were read, where records join or are not queued."""
    dead: int = 0
    skipped: int = 0


def enrich_batches(
    feed: Feed,
    model: Model | None,
    context: Context | None,
    batches: Iterable[Sequence[Message]],
    output: BinaryIO,
    on_dead: Callable[[Sequence[DeadLetter]], None],
) -> Totals:
    """Writing has a thread of its own, so that a line comes out even while the reader waits for the next."""

    def write(scoring: Future[Suggestions]) -> None:
        output.write(b"\n".join([*scoring.result().documents, b""]))
        output.flush()

    def derived() -> Iterator[Events]:
        for messages in batches:
            parsed = feed.parser.parse(messages, now_ms())
            on_dead(parsed.dead)
            totals.read += len(parsed.events)
            totals.dead += len(parsed.dead)
            totals.skipped += parsed.skipped
            yield context.derive(parsed.events) if context else parsed.events

    totals = Totals()
    threads = min(_usable_cores(), _MOST_THREADS)
    writes: deque[Future[None]] = deque()
    with ThreadPoolExecutor(threads) as scorers, ThreadPoolExecutor(1) as writer:
        for events in settled(feed.profile, derived()):
            writes.append(writer.submit(write, scorers.submit(suggest, feed.profile, model, events)))
            while len(writes) > threads or (writes and writes[0].done()):
                writes.popleft().result()
            totals.suggested += len(events)
        for pending in writes:
            pending.result()
    return totals


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
