"""The agents' stages without a store: from batches of messages to JSON lines, in order, on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from itertools import starmap
from operator import attrgetter
from threading import Lock
from typing import Any, BinaryIO

from features.events import Events
from features.settling import settled
from features.stages import Context, Feed
from policies.model import Model
from records.base import now_ms
from records.messages import DeadLetter, Message
from streams.forking import Job, forked
from streams.suggestions import suggest

_MOST_THREADS = 4  # one reader cannot feed more
_MEMBERS = attrgetter(*(field.name for field in fields(Message)))


@dataclass
class Totals:
    read: int = 0
    suggested: int = 0
    """Fewer than were read, where records join or are not queued."""
    dead: int = 0
    skipped: int = 0


@dataclass(frozen=True, slots=True)
class _Part:
    """What one stage made of one batch."""

    read: int = 0
    suggested: int = 0
    skipped: int = 0
    dead: Sequence[DeadLetter] = ()
    lines: bytes = b""


class _Batch(list[Message]):
    """Travels to a forked process as plain tuples, in little more than half the time that pickling objects takes."""

    def __reduce__(self) -> tuple[Callable[..., list[Message]], tuple[object]]:
        return _unpack, (list(map(_MEMBERS, self)),)


def _unpack(members: list[tuple[Any, ...]]) -> list[Message]:
    return list(starmap(Message, members))


def enrich_batches(
    feed: Feed,
    model: Model | None,
    context: Context | None,
    batches: Iterable[Sequence[Message]],
    output: BinaryIO,
    on_dead: Callable[[Sequence[DeadLetter]], None],
) -> Totals:
    """Without context, batches are independent, so whole ones go to other processes. With it, only scoring fans out."""

    def parse(messages: Sequence[Message]) -> tuple[Events, _Part]:
        parsed = feed.parser.parse(messages, now_ms())
        return parsed.events, _Part(read=len(parsed.events), skipped=parsed.skipped, dead=parsed.dead)

    def score(events: Events) -> _Part:
        return _Part(suggested=len(events), lines=b"\n".join([*suggest(feed.profile, model, events).documents, b""]))

    def parse_and_score(messages: Sequence[Message]) -> list[_Part]:
        events, part = parse(messages)
        return [part, *map(score, settled(feed.profile, [events]))]

    def derived(context: Context) -> Iterator[Events]:
        for events, part in map(parse, batches):
            account([part])
            yield context.derive(events)

    def account(parts: Iterable[_Part]) -> None:
        for part in parts:
            if part.lines:
                output.write(part.lines)
                output.flush()
            on_dead(part.dead)
            with counting:
                totals.read += part.read
                totals.suggested += part.suggested
                totals.dead += len(part.dead)
                totals.skipped += part.skipped

    totals, counting = Totals(), Lock()
    threads = min(_usable_cores(), _MOST_THREADS)
    if context:
        _in_order(lambda events: [score(events)], settled(feed.profile, derived(context)), account, threads)
    else:
        with forked(parse_and_score, threads - 1) as work:
            _in_order(work, map(_Batch, batches), account, threads)
    return totals


def _in_order(
    work: Callable[[Job], list[_Part]], jobs: Iterable[Job], finish: Callable[[list[_Part]], None], threads: int
) -> None:
    """Finishing has a thread of its own, so that a line comes out even while the reader waits for the next."""
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(threads) as workers, ThreadPoolExecutor(1) as finisher:
        for job in jobs:
            pending.append(finisher.submit(lambda done: finish(done.result()), workers.submit(work, job)))
            while len(pending) > threads + 1 or (pending and pending[0].done()):
                pending.popleft().result()
        for rest in pending:
            rest.result()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
