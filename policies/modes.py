"""Unassisted, one-time and iterative work side by side, on the measures of the ContextBuddy paper's user study."""

import math
from collections.abc import Sequence
from statistics import fmean, median, stdev
from typing import get_args

from policies.labelling.skill import Rate, correctness, rate
from policies.labelling.standing import Standing
from records.base import Frozen
from records.feedback import Mode, Verdict

_TAIL = 0.025


class Estimate(Frozen):
    """A value with its 95% interval, which is None where there are too few observations for one."""

    of: int
    value: float
    low: float | None = None
    high: float | None = None


class ModeResult(Frozen):
    mode: Mode
    verdicts: int
    seconds: Estimate | None
    """The median time from opening to verdict, which an alert left open over lunch does not move."""
    confidence: Estimate | None
    """The mean, from 0 to 10."""
    accuracy: Rate | None
    """Against ground truth, or else against colleagues who all agree."""


def compare_modes(events: Sequence[Standing], since: int = 0) -> list[ModeResult]:
    right = correctness(events)
    opinions = [verdict for event in events for verdict in event.opinions if verdict.recorded >= since]
    return [_result(mode, [v for v in opinions if v.mode == mode], right) for mode in get_args(Mode)]


def median_estimate(values: Sequence[float]) -> Estimate | None:
    """The interval lies between two order statistics, so it assumes nothing about the distribution."""
    from scipy.stats import binom

    if not (count := len(values)):
        return None
    ordered, outside = sorted(values), int(binom.ppf(_TAIL, count, 0.5))
    low, high = (ordered[outside - 1], ordered[-outside]) if outside else (None, None)
    return Estimate(of=count, value=median(ordered), low=low, high=high)


def mean_estimate(values: Sequence[float], lowest: float, highest: float) -> Estimate | None:
    """Student's interval, cut to what the values can be."""
    from scipy.stats import t

    if (count := len(values)) < 2:
        return Estimate(of=1, value=values[0]) if values else None
    mean, half = fmean(values), t.isf(_TAIL, count - 1) * stdev(values) / math.sqrt(count)
    return Estimate(of=count, value=mean, low=max(mean - half, lowest), high=min(mean + half, highest))


def _result(mode: Mode, verdicts: Sequence[Verdict], right: dict[str, bool]) -> ModeResult:
    return ModeResult(
        mode=mode,
        verdicts=len(verdicts),
        seconds=median_estimate(
            [(v.recorded - v.opened) / 1000 for v in verdicts if v.opened and v.opened <= v.recorded]
        ),
        confidence=mean_estimate([v.confidence for v in verdicts if v.confidence is not None], 0, 10),
        accuracy=rate([right[v.id] for v in verdicts if v.id in right]),
    )
