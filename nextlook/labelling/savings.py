"""What a team could leave unread, judged from the verdicts on its random sample."""

import math
from dataclasses import dataclass

from connectors.store import Between, Store
from connectors.tables.events import EVENTS
from connectors.tables.feedback import VERDICTS
from connectors.triage.feedback import histories
from connectors.triage.queue import OPEN_HEADS
from policies.labelling.standing import standings
from policies.skipping import Threshold, attacks_needed, safe_threshold
from records.pages import pages
from records.profile import Profile


@dataclass(frozen=True)
class Savings:
    profile: str
    miss_rate: float
    confidence: float
    open_alerts: int
    open_rows: int
    sampled: int
    """Rows that were drawn at random, had been scored by a model, and have a verdict."""
    attacks: int
    attacks_needed: int
    threshold: Threshold | None
    skippable: int | None
    """Open rows below the threshold. Those with a kept place never are."""
    verdicts_needed: int | None
    """About how many more random verdicts would give a threshold."""


def savings(store: Store, profile: Profile, miss_rate: float, confidence: float) -> Savings:
    sample = _random_sample(store, profile)
    risks = [risk for risk, attack in sample if attack]
    threshold = safe_threshold(risks, miss_rate, confidence)
    needed = attacks_needed(miss_rate, confidence)
    rows = {"profile": profile.name, **OPEN_HEADS}
    skippable = lacking = None
    if threshold:
        skippable = store.count(EVENTS, rows | {"risk": Between(high=threshold.risk), "reserved": None})
    else:  # Laplace's estimate of the share of attacks, since there may be none yet
        lacking = math.ceil((needed - len(risks)) * (len(sample) + 2) / (len(risks) + 1))
    waiting = store.count(EVENTS, {"profile": profile.name, "status": "open"}), store.count(EVENTS, rows)
    evidence = len(sample), len(risks), needed
    return Savings(profile.name, miss_rate, confidence, *waiting, *evidence, threshold, skippable, lacking)


def _random_sample(store: Store, profile: Profile) -> list[tuple[float, bool]]:
    """Each row's risk, and whether it was an attack. A judged row is never rescored, so its model had not seen it."""
    drawn = store.scan(VERDICTS, {"profile": profile.name, "slot": "random"}, columns=["event"])
    sample = []
    for events in pages({row["event"] for row in drawn}):
        rows = store.get(EVENTS, events, ["risk"])
        scored = [event for event, row in rows.items() if row["risk"] is not None]
        for event, standing in standings(v for each in histories(store, scored).values() for v in each).items():
            if standing.origin.slot == "random" and standing.label:
                sample.append((rows[event]["risk"], standing.label not in profile.label.benign))
    return sample


def describe(found: Savings) -> str:
    sure = f"{found.confidence * 100:g}% confidence"
    lines = [
        f"{found.profile}: {found.open_alerts:,} open alerts in {found.open_rows:,} rows.",
        f"Random sample: {found.sampled:,} verdicts on scored rows, {found.attacks:,} of them attacks.",
    ]
    if found.threshold is None or found.skippable is None:
        lines.append(
            f"Too little evidence: a miss rate of {found.miss_rate * 100:g}% at {sure} takes {found.attacks_needed:,} "
            f"attacks in the random sample. That needs about {found.verdicts_needed:,} more verdicts on random rows, "
            f"{'' if found.attacks else 'or far more if attacks are rare, '}"
            "given once there is a model. Every batch has some, and the strategy random has only those."
        )
    else:
        lines.append(
            f"{found.skippable:,} rows ({found.skippable / max(1, found.open_rows):.1%} of the queue) could be "
            f"skipped: those with a risk below {found.threshold.risk:.4g} and no kept place. With {sure}, that "
            f"misses at most {found.threshold.bound:.2%} of attacks; in the sample it misses {found.threshold.missed}."
        )
    return "\n".join([*lines, "Nothing is closed automatically."])
