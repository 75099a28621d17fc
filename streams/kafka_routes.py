"""The agents on Kafka: what is done with each topic's messages, and where the results go.

    <prefix>.events.<profile> -> parse ------------------------------------------------------------> score -> store
                                   `-> <prefix>.context.<profile> -> derive -> <prefix>.derived.<profile> -'

A profile with stream context takes the lower way. Its context topic has one partition, so the group gives it to one
worker, while every worker parses and scores. Only parsed events go there, and so no email's body does.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence

import msgspec

from connectors.kafka.messages import Fetched, place_of, to_message
from connectors.kafka.publisher import Publisher, TooLargeError
from connectors.kafka.reader import Gap
from connectors.store import Store
from connectors.tables.gaps import GAPS
from features.events import Events
from features.stages import Feed
from records.base import now_ms
from records.messages import DeadLetter, Message
from records.settings.kafka import KafkaSettings
from streams import metrics
from streams.agents import BATCH_SIZE, Agents
from streams.faults import halves
from streams.pipeline import letter_of
from streams.suggestions import Suggestions

log = logging.getLogger(__name__)

_PIECE_BYTES = 768 << 10


class KafkaRoutes:
    def __init__(
        self,
        settings: KafkaSettings,
        agents: Agents,
        store: Store,
        publisher: Publisher,
        take_feedback: Callable[[Sequence[Message]], object],
    ) -> None:
        self._settings = settings
        self._agents = agents
        self._store = store
        self._publisher = publisher
        self._take_feedback = take_feedback

    async def handle(self, topic: str, records: Sequence[Fetched]) -> None:
        """Returns once every record is in the store, as an event or a dead letter, or on the next topic."""
        # A record without a value is a tombstone, which deletes a key from a compacted topic.
        messages = [to_message(record) for record in records if record.value is not None]
        match self._settings.route(topic):
            case None:
                await asyncio.to_thread(self._take_feedback, messages)
            case "events", profile:
                await self._agents.deliver(profile, messages, self.to_owner)
            case stage, profile:
                feed = await asyncio.to_thread(self._agents.pipeline.feed, profile)
                batches = self._unpack(feed, messages)
                while events := await asyncio.to_thread(next, batches, None):
                    if stage == "context" and feed.new_context:
                        await self._agents.derive(feed, events, self._to_scorers)
                    else:
                        await self._agents.score(feed, events)

    async def to_owner(self, feed: Feed, events: Events) -> list[DeadLetter]:
        return await self._pass_on(feed, events, self._settings.topic("context", feed.profile.name), partition=0)

    async def publish_suggestions(self, suggestions: Suggestions) -> None:
        pairs = zip(suggestions.events.items, suggestions.documents, strict=True)
        queued = {event.id: document for event, document in pairs if event.queued}
        if self._settings.suggestions_topic and queued:
            await self._publisher.publish(self._settings.suggestions_topic, list(queued.values()), list(queued))

    async def note_gap(self, gap: Gap) -> None:
        place, lost = place_of(gap.topic, gap.partition, gap.first), gap.end - gap.first
        row = {"topic": gap.topic, "partition": gap.partition, "first": gap.first, "lost": lost, "found": now_ms()}
        await asyncio.to_thread(
            self._agents.pipeline.patience.insist, lambda: self._store.put(GAPS, [row | {"id": place}])
        )
        metrics.LOST.labels(gap.topic).inc(lost)
        log.error(
            "%s: Kafka deleted %d messages before they were read; raise its retention or add workers", place, lost
        )

    async def _to_scorers(self, feed: Feed, events: Events) -> list[DeadLetter]:
        return await self._pass_on(feed, events, self._settings.topic("derived", feed.profile.name))

    async def _pass_on(self, feed: Feed, events: Events, topic: str, partition: int | None = None) -> list[DeadLetter]:
        """An event that the topic will never take is scored here and now, if it can be without its context."""
        pieces, dead = list(_pieces(events)), []
        try:
            await self._publisher.publish(topic, [content for _, content in pieces], partition=partition)
        except TooLargeError as error:
            for piece, _ in (pieces[position] for position in error.positions):
                if len(piece) > 1:
                    for rows in halves(len(piece)):
                        dead += await self._pass_on(feed, piece.take(rows), topic, partition)
                elif piece.items[0].whole:
                    dead.append(letter_of(feed, piece.items[0], str(error)))
                    await asyncio.to_thread(self._agents.pipeline.bury, dead[-1:])
                else:
                    log.warning("event %s goes straight to scoring: %s", piece.items[0].id, error)
                    dead += await self._agents.score(feed, piece)
        return dead

    def _unpack(self, feed: Feed, messages: Sequence[Message]) -> Iterator[Events]:
        """The pieces on an internal topic, joined into full batches."""
        pieces: list[Events] = []
        waiting = 0
        for message in messages:
            try:
                pieces.append(Events.from_bytes(message.text, feed.profile))
                waiting += len(pieces[-1])
            except (msgspec.DecodeError, ValueError):
                message.fault = "this topic is internal, and Nextlook did not write the message"
                self._agents.pipeline.parse(feed, [message])
            if waiting >= BATCH_SIZE:
                yield Events.concatenate(pieces)
                pieces, waiting = [], 0
        if waiting:
            yield Events.concatenate(pieces)


def _pieces(events: Events) -> Iterator[tuple[Events, bytes]]:
    """The batch in order, in parts that fit a message, each with that message."""
    content = events.to_bytes()
    parts = min(len(events), -(-len(content) // _PIECE_BYTES))
    if parts <= 1:
        yield events, content
        return
    for part in range(parts):
        yield from _pieces(events.take(range(part * len(events) // parts, (part + 1) * len(events) // parts)))
