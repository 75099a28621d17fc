"""Reads alerts as their profile describes them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import fastnumbers
import numpy as np
from numpy.typing import NDArray

from features.decoding import decode
from features.events import Event, Events, Parsed
from features.fields import ABSENT, Columns, FieldReader
from features.table import FeatureTable
from records.base import digest
from records.messages import DeadLetter, Message
from records.profile import Profile
from records.values import parse_number, parse_time

Faults = dict[int, str]
"""The first thing found wrong with each faulty row."""


class AlertParser:
    """Works a column at a time, so that sound values cost no Python of their own."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        event = profile.event
        fields = [
            *profile.read.values(),
            *profile.required,
            *event.identity,
            *event.entities.values(),
            *(event.source_id, event.time, event.title, event.rule),
        ]
        self._fields = FieldReader((name for names in fields for name in names), profile.source.missing)
        self._label_field = FieldReader(profile.label.field, profile.source.missing)

    def parse(self, messages: Sequence[Message], received: int, *, labels: bool = False) -> Parsed:
        messages, records, unreadable = decode(messages)
        columns = self._fields.read(records)
        faults = self._lacking(columns)
        table = self._features(columns, len(records), faults)
        events = Events(self._events(messages, columns, table, received, faults), table)
        found = self._labels(self._label_field.read(records)) if labels else None
        if faults:
            sound = [row for row in range(len(records)) if row not in faults]
            events = events.take(sound)
            found = found and [found[row] for row in sound]
        rejected = [*unreadable, *((messages[row], faults[row]) for row in sorted(faults))]
        dead = [DeadLetter.of(self._profile.name, message, cause) for message, cause in rejected]
        return Parsed(events, dead, labels=found)

    def _lacking(self, columns: Columns) -> Faults:
        lacking: dict[int, list[str]] = {}
        for names in self._profile.required:
            if ABSENT in (values := columns.values(names)):
                for row in (row for row, value in enumerate(values) if value is ABSENT):
                    lacking.setdefault(row, []).append(names[0])
        name = self._profile.name
        return {row: f"lacks {', '.join(names)}, which the profile {name} needs" for row, names in lacking.items()}

    def _features(self, columns: Columns, rows: int, faults: Faults) -> FeatureTable:
        table = FeatureTable.unknown(self._profile, rows)
        for index, name in enumerate(table.names):
            names = self._profile.read.get(name, ())
            if not columns.has(names):
                continue
            if name in table.words:
                table.words[name] = columns.texts(names)
            else:
                table.numbers[:, index] = _numbers(columns, names, faults)
        return table

    def _events(
        self, messages: Sequence[Message], columns: Columns, table: FeatureTable, received: int, faults: Faults
    ) -> list[Event]:
        fields, source = self._profile.event, self._profile.source
        times: list[float | None] = [None] * len(messages)
        if columns.has(fields.time):
            read = _converter(columns, fields.time, lambda v: parse_time(v, source.timezone, source.date_order), faults)
            times = [read(row, value) for row, value in enumerate(columns.values(fields.time))]
        entities: list[dict[str, str]] = [{} for _ in messages]
        for role, names in fields.entities.items():
            for found, text in zip(entities, columns.texts(names), strict=True):
                if text:
                    found[role] = text.casefold()
        ids = self._ids(messages, columns, table, times, entities)
        texts = (columns.texts(names) for names in (fields.source_id, fields.title, fields.rule))
        return [
            Event(event_id, message.body, received, source_id, time, title, rule, None, found, not message.backfill)
            for event_id, message, time, found, source_id, title, rule in zip(
                ids, messages, times, entities, *texts, strict=True
            )
        ]

    def _ids(
        self,
        messages: Sequence[Message],
        columns: Columns,
        table: FeatureTable,
        times: list[float | None],
        entities: list[dict[str, str]],
    ) -> list[str]:
        """A counter or a stamp can come round again with another event, so the parsed content joins either."""
        fields = self._profile.event
        identity = [
            times if names == fields.time else columns.texts(names) for names in fields.identity or [()]
        ]  # a time is compared as an instant, however it is spelled
        prefix = f"{self._profile.name}\0"
        contents = zip(times, entities, *table.words.values(), strict=True)
        ids = []
        for message, key, content, numbers in zip(
            messages, zip(*identity, strict=True), contents, table.numbers, strict=True
        ):
            if key[0] is None:
                ids.append(digest(f"{prefix}{message.stamp}{content}".encode() + numbers.tobytes()))
            elif fields.identity_repeats:
                ids.append(digest(f"{prefix}{key}{content}".encode() + numbers.tobytes()))
            else:
                ids.append(digest(f"{prefix}{key}".encode()))
        return ids

    def _labels(self, columns: Columns) -> list[str | None]:
        label = self._profile.label
        values, texts = columns.values(label.field), columns.texts(label.field)
        spelled = {text: label.spell(text) if text else label.blank for text in set(texts)}
        return [None if value is ABSENT else spelled[text] for value, text in zip(values, texts, strict=True)]


def _numbers(columns: Columns, names: Sequence[str], faults: Faults) -> NDArray[np.float64]:
    values = columns.values(names)
    nan = math.nan
    numbers: NDArray[np.float64] = fastnumbers.try_array(values, inf=nan, nan=nan, on_fail=nan, on_type_error=nan)
    if len(unusual := np.flatnonzero(np.isnan(numbers))):
        read = _converter(columns, names, parse_number, faults)
        for row in unusual.tolist():
            if (number := read(row, values[row])) is not None and math.isfinite(number):
                numbers[row] = number
    return numbers


def _converter(
    columns: Columns, names: Sequence[str], parse: Callable[[Any], float], faults: Faults
) -> Callable[[int, Any], float | None]:
    """`parse` for the cells of one column: a placeholder is None, and a bad value is also the row's fault."""

    def convert(row: int, value: Any) -> float | None:
        try:
            return None if (scalar := columns.scalar(value)) is None else parse(scalar)
        except ValueError as error:
            faults.setdefault(row, f"{next(name for name in names if columns.has([name]))}: {error}")
            return None

    return convert
