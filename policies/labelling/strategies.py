"""The ways to choose events for labelling. To add one, write a function here and mark it with `@strategy`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from features.table import FeatureTable
from policies.labelling.geometry import Points, clusters, directions, outliers, standardised
from policies.labelling.ranking import Measure, Ranking, Values, least_confident, narrow_margin, shannon_entropy

SHORTLIST = 200
"""Candidates for a ranking. Over a whole pool, EDIG's alpha is nearly 1 and it does no better than chance."""
RECENT = 200
"""Labelled events that candidates are compared with. With all history, EDIG would favour copies of labelled rows."""
_CLUSTERS = 5
_SURVEY = 2000
"""Events sampled in search of novel ones."""


class Pool(Protocol):
    """The events that wait for a verdict. A strategy sees a few thousand at most, however many there are."""

    @property
    def has_model(self) -> bool: ...

    def size(self) -> int: ...

    def top(self, order: Literal["priority", "uncertainty"], count: int) -> list[str]:
        """The first in the queue, or those whose likeliest class is least likely."""

    def sample(self, count: int) -> list[str]:
        """Each event has the same chance."""

    def remove(self, ids: Sequence[str]) -> None:
        """They are spoken for, and must not be offered again."""

    def recent(self) -> tuple[list[str], Values]:
        """The `RECENT` events judged last, with the confidence of each verdict from 0 to 1."""

    def features(self, ids: Sequence[str]) -> FeatureTable: ...

    def probabilities(self, ids: Sequence[str]) -> Values:
        """(n, classes) Only if it `has_model`."""

    def novelty(self, ids: Sequence[str]) -> Values:
        """(n,) By the stream's context. NaN where the profile has none."""


Pick = Callable[[Pool, int], list[str]]


@dataclass(frozen=True)
class Strategy:
    pick: Pick
    why: str
    """What the analyst is told."""
    needs_model: bool


STRATEGIES: dict[str, Strategy] = {}


def strategy(why: str, *, needs_model: bool = True) -> Callable[[Pick], Pick]:
    def register(pick: Pick) -> Pick:
        STRATEGIES[pick.__name__] = Strategy(pick, why, needs_model)
        return pick

    return register


@strategy("Drawn at random, to measure what the model misses.", needs_model=False)
def random(pool: Pool, count: int) -> list[str]:
    return pool.sample(count)


@strategy("Among the most urgent of the events that wait.", needs_model=False)
def riskiest(pool: Pool, count: int) -> list[str]:
    return pool.top("priority", count)


@strategy("Unlike what is usual here.", needs_model=False)
def novelty(pool: Pool, count: int) -> list[str]:
    ids = list(dict.fromkeys([*pool.top("priority", max(SHORTLIST, count)), *pool.sample(_SURVEY)]))
    if not ids:
        return []
    if not np.isnan(scores := pool.novelty(ids)).all():
        return _best(ids, scores, count)
    return [ids[row] for row in outliers(*_points(pool, ids, pool.recent()[0]), count)]


@strategy("The model is unsure of it, and it resembles events that analysts judged with confidence.")
def edig(pool: Pool, count: int) -> list[str]:
    return _ranked(pool, count, with_confidence=True)


@strategy("The model is unsure of it, and it is unlike the events judged lately.")
def rbm(pool: Pool, count: int) -> list[str]:
    return _ranked(pool, count, with_confidence=False)


@strategy("The model has little confidence in its likeliest class.")
def uncertainty(pool: Pool, count: int) -> list[str]:
    return _most_uncertain(pool, count, least_confident)


@strategy("The model can hardly choose between two classes.")
def margin(pool: Pool, count: int) -> list[str]:
    return _most_uncertain(pool, count, narrow_margin)


@strategy("The model spreads its belief over several classes.")
def entropy(pool: Pool, count: int) -> list[str]:
    return _most_uncertain(pool, count, shannon_entropy)


def _shortlist(pool: Pool, count: int) -> list[str]:
    return pool.top("uncertainty", max(SHORTLIST, 2 * count))


def _most_uncertain(pool: Pool, count: int, measure: Measure) -> list[str]:
    ids = _shortlist(pool, count)
    return _best(ids, measure(pool.probabilities(ids)), count) if ids else []


def _ranked(pool: Pool, count: int, *, with_confidence: bool) -> list[str]:
    if not (ids := _shortlist(pool, count)):
        return []
    judged, confidence = pool.recent()
    candidates, labelled = _points(pool, ids, judged)
    unsure = least_confident(pool.probabilities(ids))
    ranking = Ranking(candidates, unsure, labelled, confidence if with_confidence else None)
    return [ids[row] for row in ranking.pick(count, clusters(directions(candidates), _CLUSTERS))]


def _points(pool: Pool, candidates: Sequence[str], judged: Sequence[str]) -> tuple[Points, Points]:
    """On one scale."""
    points = standardised(pool.features([*candidates, *judged]))
    return points[: len(candidates)], points[len(candidates) :]


def _best(ids: Sequence[str], scores: Values, count: int) -> list[str]:
    return [ids[row] for row in np.argsort(-scores, kind="stable")[:count]]
