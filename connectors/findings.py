"""The result of checking a connection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    text: str
    remedy: str | None = None
    """How to mend it. A finding without one is good news."""
