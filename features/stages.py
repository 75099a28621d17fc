"""The two things that a kind of event brings: a parser, and context from the stream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from features.events import Events, Parsed
from records.feedback import Verdict
from records.messages import Message
from records.profile import Profile


class Parser(Protocol):
    def parse(self, messages: Sequence[Message], received: int, *, labels: bool = False) -> Parsed:
        """Never raises for what a message holds: one that cannot be read becomes a dead letter."""


class Context(Protocol):
    """Running state over one profile's stream, used alike by `train`, `enrich` and the service.

    It must be deterministic and read no clock, and its results must not depend on where batches begin and end:
    a new owner rebuilds it by loading a snapshot and repeating the calls made since.
    """

    def derive(self, events: Events) -> Events:
        """Take in events that it has not seen, and return those to be scored, with derived features and stacks."""

    def observe(self, verdicts: Sequence[Verdict]) -> None:
        """Take in verdicts. Each may only affect events whose time is later than its `recorded`."""

    def forget(self, person: str) -> None:
        """Drop all that is known of a user, host or address, given in lower case."""

    def end_runs(self) -> None:
        """The events so far are history, and no later one joins them in a stack or an email."""

    def snapshot(self) -> bytes: ...

    def restore(self, snapshot: bytes) -> None: ...


@dataclass(frozen=True)
class Feed:
    """A profile, with the parser and the kind of context that it calls for."""

    profile: Profile
    parser: Parser
    new_context: Callable[[], Context] | None = None
    sift: Callable[[Events], Events] = lambda events: events
    """Takes people who have been erased out of events that were parsed before that."""
    export: Callable[[Sequence[Message]], Sequence[Message]] = list
    """Gives messages the form in which they may rest in a topic. The parser reads that form too."""
