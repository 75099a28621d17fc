"""Measures a classifier and a policy on held-out rows, beside the baselines."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from policies.observation import open_flags
from policies.planning import Classifier, all_open, make_plans
from policies.policy import FixedOrder, Policy
from policies.rendering import Renderer
from records.profile import Profile
from records.report import Band, Evaluation, Outcome, Outcomes

BANDS = 10


def evaluate(
    profile: Profile,
    classifier: Classifier,
    policy: Policy,
    fixed: FixedOrder,
    x: NDArray[np.float32],
    labels: NDArray[np.intp],
    classes: Sequence[str],
    seed: int = 0,
) -> Evaluation:
    """`labels` (n,) are positions in `classes`."""
    rng = np.random.default_rng(seed)
    rows, groups = len(x), policy.groups
    everything = all_open(rows, groups)
    full = classifier.probabilities(x, everything)
    answers, risk = full.argmax(axis=1), Renderer(profile, classes).risk
    alone, checked = make_plans(policy, classifier, x, None), make_plans(policy, classifier, x, full)

    def outcome(opened: NDArray[np.int64]) -> Outcome:
        given = classifier.probabilities(x, opened).argmax(axis=1)
        return Outcome(
            accuracy=(given == labels).mean(),
            macro_f1=macro_f1(confusion(labels, given, len(classes))),
            groups=np.bitwise_count(opened).mean(),
            agreement=(given == answers).mean(),
        )

    lengths = even_lengths(int(np.bitwise_count(alone.opened).sum()), rows, rng)
    shuffled = rng.permuted(np.tile(np.arange(groups), (rows, 1)), axis=1)
    return Evaluation(
        rows=rows,
        outcomes=Outcomes(
            no_context=outcome(np.zeros(rows, dtype=np.int64)),
            random_groups=outcome(first_groups(shuffled, lengths)),
            fixed_order=outcome(first_groups(np.array(fixed.order, dtype=np.int64), lengths)),
            policy=outcome(alone.opened),
            checked=outcome(checked.opened),
            all_context=outcome(everything),
        ),
        calibration=bands(full.max(axis=1), answers == labels),
        risk_calibration=bands(risk(full), risk(np.eye(len(classes), dtype=np.float32))[labels] > 0),
        confusion=confusion(labels, answers, len(classes)).tolist(),
        context_use=dict(zip(profile.groups, open_flags(checked.opened, groups).mean(axis=0).tolist(), strict=True)),
    )


def even_lengths(total: int, rows: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """(rows,) Lengths that add up to `total` and differ by one at most, in random order."""
    return total // rows + (rng.permutation(rows) < total % rows)


def first_groups(orders: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Bit masks (n,) of the first `lengths` groups of one order (groups,) or of each row's own (n, groups)."""
    masks: NDArray[np.int64] = ((np.arange(orders.shape[-1]) < lengths[:, None]) << orders).sum(axis=1)
    return masks


def confusion(labels: NDArray[np.intp], answers: NDArray[np.intp], classes: int) -> NDArray[np.intp]:
    return np.bincount(labels * classes + answers, minlength=classes**2).reshape(classes, classes)


def macro_f1(counts: NDArray[np.intp]) -> float:
    """From a confusion matrix, over the classes that occur or are answered."""
    mentions = counts.sum(axis=0) + counts.sum(axis=1)
    return float((2 * counts.diagonal()[mentions > 0] / mentions[mentions > 0]).mean())


def bands(scores: NDArray[np.floating], truths: NDArray[np.bool_]) -> tuple[Band, ...]:
    numbers = np.clip((scores * BANDS).astype(int), 0, BANDS - 1)
    return tuple(
        Band(
            low=number / BANDS,
            high=(number + 1) / BANDS,
            rows=int((inside := numbers == number).sum()),
            predicted=float(scores[inside].mean()),
            observed=float(truths[inside].mean()),
        )
        for number in np.unique(numbers).tolist()
    )
