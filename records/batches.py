"""A batch: the events chosen for one analyst to label in one sitting."""

from pydantic import Field

from records.base import Frozen, now_ms
from records.feedback import fresh_id

KNOWN, OVERLAP = "known", "overlap"
CHECKS = (KNOWN, OVERLAP)
"""The slots that measure the analyst: a case that an investigator has settled, and one that a colleague has judged."""
NEXT_ANALYST = "(prepared batch)"
"""Holds a scheduled batch until someone asks for one. No account or token can have this name."""


class Item(Frozen):
    event: str
    slot: str
    """The strategy that chose it, or one of `CHECKS`. Never shown to the analyst."""
    shown_as: str
    """The strategy that the analyst is told of. A check borrows one that would have been plausible."""
    chance: float | None = None


class Batch(Frozen):
    id: str = Field(default_factory=fresh_id)
    profile: str
    analyst: str
    strategy: str
    items: tuple[Item, ...]
    created: int = Field(default_factory=now_ms)
    expires: int
