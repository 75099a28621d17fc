"""An event's place in the queue."""

from features.events import Event


def priority(event: Event, risk: float | None) -> float:
    """The model's risk. Before there is a model, the mean of severity and novelty, each middling if unknown."""
    if risk is not None:
        return risk
    return sum(0.5 if part is None else part for part in (event.severity, event.novelty)) / 2
