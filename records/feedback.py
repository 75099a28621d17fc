"""What analysts give back: verdicts and the traces of their investigations."""

import secrets
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from records import limits
from records.base import Frozen, now_ms

Mode = Literal["unassisted", "one_time", "iterative"]
Action = Literal["label", "withdraw", "escalate"]
Short = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Confidence = Annotated[float, Field(ge=0, le=10, allow_inf_nan=False)]

_MOST_MEMBERS = 20


def fresh_id() -> str:
    """A unique id. Ids sort by the time at which they were made."""
    return f"{now_ms():012x}{secrets.token_hex(10)}"


class _Sent(Frozen):
    @model_validator(mode="before")
    @classmethod
    def _few_members(cls, sent: object) -> object:
        """Each unknown member would be an error of its own, and take a kilobyte."""
        if isinstance(sent, dict) and len(sent) > _MOST_MEMBERS:
            raise ValueError(f"it has {len(sent):,} members, and may have only {', '.join(cls.model_fields)}")
        return sent


class Submission(_Sent):
    """A verdict as it is sent. To correct one, send another."""

    id: Short
    """The event's."""
    action: Action = "label"
    label: Short | None = None
    confidence: Confidence | None = None
    note: Annotated[str, StringConstraints(max_length=limits.NOTE_CHARACTERS)] = ""
    relied_on: tuple[Short, ...] = Field(default=(), max_length=limits.FEATURES)
    mode: Mode | None = None
    opened: int | None = Field(default=None, ge=0, lt=1 << 47)
    """When the analyst opened the event, in milliseconds since 1970."""
    new_class: bool = False
    """The label is meant to add a class, and is no typing mistake. Investigators and admins only."""

    @model_validator(mode="after")
    def _label_fits_action(self) -> Self:
        if self.action == "label" and self.label is None:
            raise ValueError("a verdict needs a label, unless its action is withdraw or escalate")
        if self.action == "withdraw" and self.label is not None:
            raise ValueError("a withdrawal takes no label: to correct a verdict, send the new label with no action")
        return self


class Verdict(Frozen):
    """One entry in an event's history. Entries are never changed: an analyst's latest on an event is what stands."""

    id: str = Field(default_factory=fresh_id)
    event: str
    profile: str
    analyst: str
    action: Action = "label"
    label: str | None = None
    confidence: Confidence | None = None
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


class Step(_Sent):
    group: Short
    by: Literal["policy", "check", "analyst"]
    action: Literal["open", "dismiss"] = "open"
    after_ms: int = Field(default=0, ge=0, lt=1 << 47)
    """Time since the event was opened."""


class TraceSubmission(_Sent):
    """A trace as it is sent."""

    id: Short
    """The event's."""
    model: Short | None = None
    """The bundle whose suggestion was shown. By default, that of the stored one."""
    mode: Mode = "unassisted"
    steps: tuple[Step, ...] = Field(default=(), max_length=limits.TRACE_STEPS)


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
