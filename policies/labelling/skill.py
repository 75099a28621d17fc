"""How well analysts label: accuracy, calibration and agreement, and whether their confidence still guides EDIG."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean, variance
from typing import Literal

import numpy as np

from policies.labelling.checks import known_answers, screening_left
from policies.labelling.standing import Standing, sureness
from policies.labelling.weights import analyst_weights
from records.base import Frozen
from records.feedback import Verdict

_BANDS = ((0, 4), (5, 6), (7, 8), (9, 10))
_PASSING_WEIGHT = 0.3
_Z = NormalDist().inv_cdf(0.975)

STOPPING_WINDOW = 30
_LOW_CONFIDENCE = 5.0


class Rate(Frozen):
    """How often something held, with Wilson's 95% interval."""

    of: int
    share: float
    low: float
    high: float


class Band(Frozen):
    """The verdicts on known cases that were given with a confidence from `lowest` to `highest`."""

    lowest: int
    highest: int
    confidence: float
    accuracy: Rate


class Score(Frozen):
    analyst: str
    verdicts: int
    confidence: float | None
    """The mean, from 0 to 10."""
    accuracy: Rate | None
    """Against ground truth."""
    calibration: list[Band]
    overconfidence: float | None
    """On known cases, mean confidence as a share, less accuracy."""
    agreement: Rate | None
    """With each colleague who judged the same event."""
    weight: float
    screening: Literal["under way", "passed", "failed"]
    advice: str | None


class Agreement(Frozen):
    alpha: float | None
    """Krippendorff's, for nominal labels. None until the overlap holds two different labels."""
    events: int


def score_analysts(events: Sequence[Standing]) -> list[Score]:
    weights = analyst_weights(events)
    opinions: dict[str, list[tuple[Verdict, Standing]]] = defaultdict(list)
    for event in events:
        for verdict in event.opinions:
            opinions[verdict.analyst].append((verdict, event))
    return [_score(name, opinions[name], weight) for name, weight in weights.items()]


def team_agreement(events: Iterable[Standing]) -> Agreement:
    import krippendorff

    overlap = [[str(verdict.label) for verdict in event.opinions] for event in events if len(event.opinions) > 1]
    classes = sorted({label for labels in overlap for label in labels})
    if len(classes) < 2:
        return Agreement(alpha=None, events=len(overlap))
    counts = np.array([[labels.count(name) for name in classes] for labels in overlap])
    alpha = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    return Agreement(alpha=float(alpha), events=len(overlap))


def correctness(events: Iterable[Standing]) -> dict[str, bool]:
    """By verdict id, for opinions that can be checked: against ground truth, or else colleagues who all agree."""
    checked = {}
    for event in events:
        for verdict in event.opinions:
            others = {other.label for other in event.deciding if other is not verdict}
            if len(others) == 1:
                checked[verdict.id] = verdict.label in others
    return checked


def stopping_advice(verdicts: Iterable[Verdict]) -> str | None:
    """Given one analyst's verdicts, oldest first: a warning once their confidence in EDIG's items is low, or falling.

    The paper asks for such a rule and gives no threshold. Both here need the 95% interval to be wholly past theirs.
    """
    stated = [v.confidence for v in verdicts if v.slot == "edig" and v.confidence is not None]
    if len(stated) < STOPPING_WINDOW:
        return None
    latest, earlier = stated[-STOPPING_WINDOW:], stated[:-STOPPING_WINDOW][:STOPPING_WINDOW]
    now, spread = fmean(latest), variance(latest) / STOPPING_WINDOW
    if now + _Z * math.sqrt(spread) < _LOW_CONFIDENCE:
        trend = f"averages {now:.1f} of 10"
    elif len(earlier) == STOPPING_WINDOW and (
        now + _Z * math.sqrt(spread + variance(earlier) / STOPPING_WINDOW) < 0.8 * fmean(earlier)
    ):
        trend = f"has fallen from {fmean(earlier):.1f} to {now:.1f} of 10"
    else:
        return None
    return (
        f"Confidence in the last {STOPPING_WINDOW} events that EDIG chose {trend}, so EDIG no longer helps. "
        "Escalate such events, or ask for batches with the strategy 14/3/3."
    )


def rate(outcomes: Sequence[bool]) -> Rate | None:
    if not (count := len(outcomes)):
        return None
    share, pull = sum(outcomes) / count, _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Rate(of=count, share=share, low=max(centre - half, 0), high=min(centre + half, 1))


def _score(name: str, opinions: Sequence[tuple[Verdict, Standing]], weight: float) -> Score:
    verdicts = sorted((verdict for verdict, _ in opinions), key=lambda verdict: verdict.recorded)
    known = [(verdict, verdict.label == event.truth.label) for verdict, event in opinions if event.truth]
    rated = [(10 * sureness(verdict), right) for verdict, right in known if verdict.confidence is not None]
    stated = [verdict.confidence for verdict in verdicts if verdict.confidence is not None]
    screening = screening_left(known_answers((event for _, event in opinions), name))
    bands = []
    for lowest, highest in _BANDS:
        within = [(confidence, right) for confidence, right in rated if lowest <= round(confidence) <= highest]
        if accuracy := rate([right for _, right in within]):
            bands.append(
                Band(lowest=lowest, highest=highest, confidence=fmean(c for c, _ in within), accuracy=accuracy)
            )
    return Score(
        analyst=name,
        verdicts=len(verdicts),
        confidence=fmean(stated) if stated else None,
        accuracy=rate([right for _, right in known]),
        calibration=bands,
        overconfidence=fmean(confidence / 10 - right for confidence, right in rated) if rated else None,
        agreement=rate([o.label == v.label for v, event in opinions for o in event.opinions if o is not v]),
        weight=weight,
        screening="under way" if screening else "passed" if weight >= _PASSING_WEIGHT else "failed",
        advice=stopping_advice(verdicts),
    )
