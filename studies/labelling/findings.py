"""From each split's figures to the study's tables. A split is one pair in every test."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from studies.labelling.curves import COMPARED
from studies.labelling.learners import LEARNERS
from studies.labelling.queries import ROUND, STRATEGIES
from studies.labelling.sets import BATCH
from studies.labelling.teams import FORMS, TEAMS
from studies.significance import Row, bonferroni, wilcoxon
from studies.units import Arrays

Figures = NDArray[np.float64]
EVERY_LEARNER = "All five"
_CONTRASTS = (("EDIG", "RBM"), ("EDIG", "Random"), ("Default", "EDIG"), ("Default", "Random"))
_TEAM_CONTRASTS = [(team, next(iter(TEAMS))) for team in list(TEAMS)[1:]]


def strategy_findings(splits: Sequence[Arrays]) -> Row:
    """A run's figure is its F1 averaged over the rounds, which rewards learning early as well as learning well."""
    f1 = _stacked(splits, "f1")
    learners = {EVERY_LEARNER: f1.mean(axis=1)} | dict(zip(LEARNERS, f1.swapaxes(0, 1), strict=True))
    means = {name: dict(zip(STRATEGIES, curves.mean(axis=2).T, strict=True)) for name, curves in learners.items()}
    tests = [{"learner": name} | row for name, figures in means.items() for row in _tests(figures, _CONTRASTS)]
    pooled = len(_CONTRASTS)
    return {
        "labels": [ROUND * (number + 1) for number in range(f1.shape[-1])],
        "curves": {name: _named(STRATEGIES, curves) for name, curves in learners.items()},
        "means": [
            {"learner": name} | {s: float(f.mean()) for s, f in figures.items()} for name, figures in means.items()
        ],
        "tests": bonferroni(tests[:pooled], "p") + bonferroni(tests[pooled:], "p"),
    }


def team_findings(splits: Sequence[Arrays]) -> Row:
    scores = np.stack([split["auprc"] for split in splits])
    by_form = dict(zip(FORMS, scores.mean(axis=1).T, strict=True))
    by_team = dict(zip(TEAMS, scores[..., 0].T, strict=True))
    return {
        "before": float(np.mean([split["before"] for split in splits])),
        "means": [{"team": team} | dict(zip(FORMS, row, strict=True)) for team, row in _named(TEAMS, scores).items()],
        "form_tests": bonferroni(_tests(by_form, [(b, a) for a, b in combinations(FORMS, 2)]), "p"),
        "team_tests": bonferroni(_tests(by_team, _TEAM_CONTRASTS), "p"),
    }


def curve_findings(splits: Sequence[Arrays]) -> Row:
    found, scores = _stacked(splits, "found"), _stacked(splits, "auprc")
    verdicts = BATCH * np.arange(found.shape[-1])
    return {
        "verdicts": verdicts.tolist(),
        "found": _named(COMPARED, found),
        "auprc": _named(COMPARED, scores),
        "ceiling": float(np.mean([split["ceiling"] for split in splits])),
        "last": [
            {
                "batches": name,
                "found": float(found[:, number, -1].mean()),
                "per_verdict": float(found[:, number, -1].mean() / verdicts[-1]),
                "auprc": float(scores[:, number, -1].mean()),
                "lowest": float(scores[:, number, -1].min()),
                "highest": float(scores[:, number, -1].max()),
            }
            for number, name in enumerate(COMPARED)
        ],
    }


def _stacked(splits: Sequence[Arrays], key: str) -> Figures:
    """(splits, ..., rounds), cut to the rounds that every split's pool allowed."""
    rounds = min(split[key].shape[-1] for split in splits)
    return np.stack([split[key][..., :rounds] for split in splits])


def _named(names: Iterable[str], figures: Figures) -> dict[str, list[float]]:
    """The mean over the splits of `figures` (splits, names, ...)."""
    return dict(zip(names, figures.mean(axis=0).tolist(), strict=True))


def _tests(figures: dict[str, Figures], pairs: Sequence[tuple[str, str]]) -> list[Row]:
    return [
        {"who": who, "against": against, "gain": 100 * float((figures[who] - figures[against]).mean())}
        | wilcoxon(figures[against], figures[who])._asdict()
        for who, against in pairs
    ]
