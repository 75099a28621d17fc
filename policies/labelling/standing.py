"""What stands after every correction, withdrawal and escalation in an event's history."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from records.batches import CHECKS
from records.feedback import Verdict

UNSTATED_CONFIDENCE = 8.0
"""What counts for a verdict that came without one, as a SIEM's does."""


def sureness(verdict: Verdict) -> float:
    """The verdict's confidence, from 0 to 1."""
    return (UNSTATED_CONFIDENCE if verdict.confidence is None else verdict.confidence) / 10


@dataclass(frozen=True, slots=True)
class Standing:
    event: str
    opinions: tuple[Verdict, ...]
    """Each analyst's latest label, unless withdrawn, oldest first. Ground truth is not among them."""
    truth: Verdict | None
    """The latest of the investigators' labels."""
    escalated: bool
    """It waits for an investigator: none has settled it, or someone has escalated it again since."""
    origin: Verdict
    """The entry whose slot and chance say why the event was judged at all."""

    @property
    def deciding(self) -> tuple[Verdict, ...]:
        return (self.truth,) if self.truth else self.opinions

    @property
    def label(self) -> str | None:
        """The ground truth, or else the label with most confidence behind it. The later one wins a tie.

        The answer to a check is given blind, to measure its analyst. It does not overturn the verdict that it repeats.
        """
        support: dict[str | None, float] = defaultdict(float)
        for verdict in reversed([v for v in self.deciding if v.slot not in CHECKS] or self.deciding):
            support[verdict.label] += sureness(verdict)
        return max(support, key=support.__getitem__, default=None)

    @property
    def status(self) -> str:
        return "escalated" if self.escalated else "judged" if self.deciding else "open"


def standings(history: Iterable[Verdict]) -> dict[str, Standing]:
    """By event, from any number of events' verdicts, oldest first."""
    by_event: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in history:
        by_event[verdict.event].append(verdict)
    return {event: _standing(event, verdicts) for event, verdicts in by_event.items()}


def _standing(event: str, history: list[Verdict]) -> Standing:
    labels: dict[str, Verdict] = {}
    escalations: dict[str, Verdict] = {}
    for verdict in history:
        if verdict.action == "escalate":
            escalations[verdict.analyst] = verdict
        if verdict.action == "withdraw":
            escalations.pop(verdict.analyst, None)
            labels.pop(verdict.analyst, None)
        elif verdict.label is not None:
            labels.pop(verdict.analyst, None)  # so that the order is that of the latest entries
            labels[verdict.analyst] = verdict
    truth = next((verdict for verdict in reversed(labels.values()) if verdict.ground_truth), None)
    opinions = tuple(verdict for verdict in labels.values() if not verdict.ground_truth)
    origin = next((verdict for verdict in history if verdict.slot not in CHECKS), history[0])
    # Whoever escalates a check cannot see that it is settled.
    escalated = any(not truth or (e.recorded > truth.recorded and e.slot not in CHECKS) for e in escalations.values())
    return Standing(event, opinions, truth, escalated, origin)
