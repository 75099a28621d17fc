"""What a reader needs to know of a profile: which fields it has, which it needs, and what identifies a file."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, cast
from unicodedata import normalize

import orjson

from records.base import digest
from records.lines import Line
from records.messages import Message, Record
from records.profile import Profile, fold
from records.values import parse_number, parse_time


class ProfileFields:
    """A profile's field names, folded."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        event, features = profile.event, profile.features
        self.times = _folded([event.time])
        numbers = [names for name, names in profile.read.items() if features[name].type == "number"]
        self.numbers = _folded([*numbers, *(scale.fields for scale in event.severity)])
        self.labels = _folded([profile.label.field])
        inputs = [computed.inputs for computed in profile.computed.values()]
        naming = [*event.identity, *event.entities.values(), event.source_id, event.title, event.rule]
        self.content = self.times | _folded([*profile.read.values(), *inputs, *naming])
        self.known = self.content | self.labels | _folded(profile.required)

    def lacking(self, present: Collection[str]) -> list[str]:
        """The required fields that are not among these folded names."""
        return [names[0] for names in self.profile.required if not any(fold(name) in present for name in names)]

    def refusal(self, lacking: list[str], kind: str) -> str:
        needs = f"the {kind}{'s' * (len(lacking) > 1)} {', '.join(lacking)}"
        return f"lacks {needs}, which the profile {self.profile.name} needs: is it a file for another profile?"

    def fingerprint(self, record: Record) -> str:
        """Stands for a file that starts with this record, however the file is saved and whatever its labels."""
        leaves = [(name, value) for name, value in flatten(record) if isinstance(value, str | int | float)]
        content = [leaf for leaf in leaves if leaf[0] in self.content]
        values = {(name, self._plain(name, value)) for name, value in content or leaves if name not in self.labels}
        return digest(ascii(sorted(value for value in values if value[1])).encode())[:16]

    def _plain(self, name: str, value: str | float) -> str:
        source = self.profile.source
        text = normalize("NFKC", str(value)).strip().casefold()
        if text in source.missing:
            return ""
        with suppress(ValueError):
            if name in self.times:
                return f"{parse_time(value, source.timezone, source.date_order):.3f}"
            return repr(parse_number(value))
        return text


def record_of(message: Message) -> Record | None:
    """The message's fields, unless it is not a JSON object."""
    if not isinstance(message.body, bytes):
        return message.body.record() if isinstance(message.body, Line) else cast(Record, message.body)
    with suppress(orjson.JSONDecodeError):
        if not message.fault and isinstance(record := orjson.loads(message.body), dict):
            return record
    return None


def flatten(record: Record) -> Iterator[tuple[str, Any]]:
    """Every value at every depth, behind its folded and dotted name. The members of a list share its name."""
    waiting = [(fold(key), value) for key, value in record.items()]
    while waiting:
        name, value = waiting.pop()
        yield name, value
        if isinstance(value, list):
            waiting += [(name, member) for member in value]
        elif isinstance(value, dict) and len(name) < 256:  # longer names would cost more than the record's size
            waiting += [(f"{name}.{fold(key)}", member) for key, member in value.items()]


def _folded(fields: Iterable[Iterable[str]]) -> frozenset[str]:
    return frozenset(fold(name) for names in fields for name in names)
