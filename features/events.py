"""A batch of parsed events: what passes from stage to stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from features.table import FeatureTable, Indices
from records.limits import FUTURE_SECONDS
from records.lines import Line
from records.messages import Body, DeadLetter
from records.profile import Profile


class Event(msgspec.Struct, array_like=True, gc=False):
    """Everything about one event but its features."""

    id: str
    raw: Body
    """What is stored and shown as the event itself."""
    received: int
    """Milliseconds since 1970."""
    source_id: str | None = None
    time: float | None = None
    """Seconds since 1970, if the event has a time."""
    title: str | None = None
    rule: str | None = None
    severity: float | None = None
    """From 0 to 1, whatever the source's own scale."""
    entities: dict[str, str] = {}
    queued: bool = True
    stack: str | None = None
    """The id of its stack's first event. None is a stack of its own."""
    novelty: float | None = None
    revision: int = 0
    """Above 0, it replaces an earlier form of the same event."""
    whole: str | None = None
    """For one record of several, the id of the event that the context joins them into."""
    state: bytes | None = None
    """Encrypted: what the context needs to join it with other records. It is stored, and never shown."""
    stack_key: str | None = None
    """Equal for alerts that are repeats of each other."""
    unjudged: bool = False
    """Its rule had no verdict yet."""

    @property
    def future(self) -> bool:
        return self.time is not None and self.time > self.received / 1000 + FUTURE_SECONDS

    @property
    def moment(self) -> float:
        """The time by which windows count it: its own, unless that is unknown or in the future."""
        return self.received / 1000 if self.time is None or self.future else self.time


@dataclass(frozen=True, slots=True)
class Events:
    """Events of one profile, with a row of features for each."""

    items: list[Event]
    table: FeatureTable

    @classmethod
    def none(cls, profile: Profile) -> Self:
        return cls([], FeatureTable.unknown(profile, 0))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        items = [event for batch in batches for event in batch.items]
        return cls(items, FeatureTable.concatenate([batch.table for batch in batches]))

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: Indices) -> Self:
        return type(self)([self.items[row] for row in rows], self.table.take(rows))

    def to_bytes(self) -> bytes:
        table = self.table
        parts = self.items, table.names, table.numbers.tobytes(), table.words
        return msgspec.msgpack.encode(parts, enc_hook=Line.record)

    @classmethod
    def from_bytes(cls, content: bytes, profile: Profile) -> Self:
        """The batch that `to_bytes` wrote, with the features that `profile` has now."""
        items, names, numbers, words = _DECODER.decode(content)
        matrix = np.frombuffer(numbers, dtype=np.float64).reshape(len(items), len(names)).copy()
        return cls(items, FeatureTable(names, matrix, words).select(profile))


_DECODER = msgspec.msgpack.Decoder(tuple[list[Event], tuple[str, ...], bytes, dict[str, list[str | None]]])


@dataclass(frozen=True, slots=True)
class Parsed:
    """What became of a batch of messages."""

    events: Events
    dead: list[DeadLetter]
    skipped: int = 0
    """Sound records that are not events of this profile, such as the flows in a Suricata log."""
    labels: list[str | None] | None = None
    """One for each event, when they were asked for."""
