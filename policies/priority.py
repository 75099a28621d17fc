"""An event's place in the queue."""

from features.events import Event

TOP_SEVERITY = 0.8
"""Wazuh's level 12, Suricata's priority 1, and `critical` elsewhere."""

_SEVERITY_WEIGHT = 2 / 3
"""So that a familiar top-severity alert still comes before a new one of low severity."""


def priority(event: Event, risk: float | None) -> float:
    """The model's risk. Before there is a model, a mean of severity and novelty, each middling if unknown."""
    if risk is not None:
        return risk
    severity, novelty = (0.5 if part is None else part for part in (event.severity, event.novelty))
    return _SEVERITY_WEIGHT * severity + (1 - _SEVERITY_WEIGHT) * novelty


def reservation(event: Event) -> str | None:
    """Why the event keeps a place in the queue whatever a model says, if it does."""
    if event.severity is not None and event.severity >= TOP_SEVERITY:
        return "severity"
    return "unjudged" if event.unjudged else None
