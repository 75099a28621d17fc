"""What a profile reads from a file, for the person who is writing it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from features.events import Event, Events
from features.settling import settled
from features.stages import Feed
from nextlook.terminal import printable
from records.base import iso, now_ms
from records.messages import DeadLetter, Message

_SHOWN = 5
_PARTS = ("source_id", "time", "title", "rule", "severity")


@dataclass
class Reading:
    feed: Feed
    records: int = 0
    events: int = 0
    """Fewer than the records, for email: those of one email join, and only the outbound count."""
    skipped: int = 0
    dead: int = 0
    future: int = 0
    ids: set[str] = field(default_factory=set)
    stacks: set[str] = field(default_factory=set)
    labels: Counter[str] = field(default_factory=Counter)
    filled: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By section and name, the events that have a value."""
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    first: list[Event] = field(default_factory=list)
    first_dead: list[DeadLetter] = field(default_factory=list)

    def read(self, batches: Iterable[Sequence[Message]]) -> None:
        for events in settled(self.feed.profile, self._derived(batches)):
            self._count(events)

    def _derived(self, batches: Iterable[Sequence[Message]]) -> Iterator[Events]:
        context = self.feed.new_context() if self.feed.new_context else None
        for messages in batches:
            parsed = self.feed.parser.parse(messages, now_ms(), labels=True)
            self.records += len(parsed.events)
            self.skipped += parsed.skipped
            self.dead += len(parsed.dead)
            self.first_dead = [*self.first_dead, *parsed.dead][:_SHOWN]
            self.labels.update(filter(None, parsed.labels or ()))
            yield context.derive(parsed.events) if context else parsed.events

    def _count(self, events: Events) -> None:
        items = events.items
        self.events += len(items)
        self.future += sum(event.future for event in items)
        self.first = [*self.first, *items][:_SHOWN]
        self.ids.update(event.id for event in items)
        self.stacks.update(event.stack or event.id for event in items)
        for part in _PARTS:
            self._note("event", part, [getattr(event, part) for event in items])
        for role in self.feed.profile.event.entities:
            self._note("entities", role, [event.entities.get(role) for event in items])
        for group, name in self._features():
            self._note(group, name, events.table.column(name))

    def _note(self, section: str, name: str, values: Sequence[object]) -> None:
        known = [value for value in values if value is not None]
        self.filled[section, name] += len(known)
        if known and isinstance(value := known[0], float):
            text = iso(value) if (section, name) == ("event", "time") else np.format_float_positional(value, trim="-")
            self.examples.setdefault((section, name), text)
        elif known:
            self.examples.setdefault((section, name), str(value))

    def _features(self) -> list[tuple[str, str]]:
        profile = self.feed.profile
        sections = {"initial": profile.initial} | {f"groups.{n}": group.features for n, group in profile.groups.items()}
        return [(section, name) for section, features in sections.items() for name in features]

    def show(self, console: Console) -> None:
        events = Text(printable("\n".join(["The first events:", *map(_line, self.first)])))
        fields = Table(
            *(Column(h, no_wrap=True) for h in ("Section", "Name")), "Has a value", "Example", box=None, pad_edge=False
        )
        for (section, name), count in self.filled.items():
            share = f"{count / self.events:.0%}" if count else "never"
            cells = section, name, share, self.examples.get((section, name), "")[:60]
            fields.add_row(*(Text(printable(cell)) for cell in cells))
        profile = self.feed.profile
        summary = [
            *([f"{self.records:,} records of email, of which the outbound make:"] if profile.kind == "email" else []),
            f"{self.events:,} events with {len(self.ids):,} different ids, in {len(self.stacks):,} stacks. "
            f"{self.skipped:,} records are not events of {profile.name}, and {self.dead:,} cannot be read.",
            *([f"{self.future:,} times are in the future: check source.timezone."] if self.future else []),
            "Labels: " + (", ".join(f"{name} {count:,}" for name, count in self.labels.most_common(20)) or "none"),
            *(f"{letter.place}: {letter.cause}" for letter in self.first_dead),
        ]
        if self.events:
            console.print(events, soft_wrap=True, end="\n\n")
            console.print(fields, "")
        console.print(Text(printable("\n".join(summary))), soft_wrap=True)


def _line(event: Event) -> str:
    parts = {"id": event.source_id, "rule": event.rule, "severity": event.severity, **event.entities}
    known = (f"{name}={value}" for name, value in parts.items() if value is not None)
    return "  ".join(["", "no time" if event.time is None else iso(event.time), *known]).replace("\n", " ")
