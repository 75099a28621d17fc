"""What analysts give back: verdicts and the traces of their investigations."""

import secrets
from typing import Literal

from pydantic import Field

from records.base import Frozen, now_ms

Mode = Literal["unassisted", "one_time", "iterative"]


def fresh_id() -> str:
    """A unique id. Ids sort by the time at which they were made."""
    return f"{now_ms():012x}{secrets.token_hex(10)}"


class Verdict(Frozen):
    """One entry in an event's history. Entries are never changed: an analyst's latest on an event is what stands."""

    id: str = Field(default_factory=fresh_id)
    event: str
    profile: str
    analyst: str
    action: Literal["label", "withdraw", "escalate"] = "label"
    label: str | None = None
    confidence: float | None = Field(default=None, ge=0, le=10)
    ground_truth: bool = False
    """An investigator gave it."""
    note: str = ""
    relied_on: tuple[str, ...] = ()
    mode: Mode | None = None
    opened: int | None = None
    """When the analyst opened the event. The verdict covers the alerts that its stack held then."""
    recorded: int = Field(default_factory=now_ms)
    batch: str | None = None
    slot: str | None = None
    """Which part of a batch chose the event. Only `random` slots are an unbiased sample."""
    chance: float | None = None
    """The event's chance of being chosen for that slot, where that is known."""
    stack: str | None = None
    rule: str | None = None
    entities: tuple[str, ...] = ()
    """The event's own stack, rule and entities, so that the context stage needs nothing but the verdict."""


class Step(Frozen):
    group: str
    by: Literal["policy", "check", "analyst"]
    action: Literal["open", "dismiss"] = "open"
    after_ms: int = Field(default=0, ge=0)
    """Time since the event was opened."""


class Trace(Frozen):
    """The groups opened and dismissed in one investigation, in order."""

    id: str = Field(default_factory=fresh_id)
    event: str
    profile: str
    analyst: str
    model: str | None = None
    mode: Mode = "unassisted"
    steps: tuple[Step, ...] = ()
    recorded: int = Field(default_factory=now_ms)
