"""Whether a candidate policy may replace the live one. Both are judged with the same classifier."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from policies.model import Model
from policies.planning import all_open, make_plans
from records.bundles import Check, Decision
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.traces import Traces
from retrain.candidates import encoded
from retrain.gate.bootstrap import Measure, decide
from retrain.rows import Rows

AGREEMENT = Measure("agreement with analysts' own choices", 0.02, at=1000, more_is_better=True)
HABIT = Measure("agreement on which group to open", -0.1, more_is_better=True)
"""It must beat chance by this much. Random traces teach a policy when to stop, which alone could pass for agreement."""
OPENED = Measure("the number of groups opened", 0.25, at=300)
ANSWERS = Measure("agreement with all context", 0.1, more_is_better=True)
SIMULATED_ANSWERS = Measure("agreement with all context", 0.02, at=2000, more_is_better=True)
SIMULATED_OPENED = Measure("the number of groups opened with the check", 0.5)
ENOUGH_UNASSISTED = 30
_LIVE = "the live policy"


def judge_imitation(candidate: Model, live: Model, held: Traces, reference: Rows) -> Decision:
    """On traces that neither has learned from."""
    checks = list(_on_traces(candidate, live, held))
    if len(reference):
        (before, _), (after, _) = _on_rows(live, reference), _on_rows(candidate, reference)
        checks.append(ANSWERS.compare(before, after, reference.units, on="the reference set", against=_LIVE))
    return decide(checks, "It agrees with analysts no less than the live policy, and opens no more than they do.")


def judge_simulation(candidate: Model, live: Model, reference: Rows) -> Decision:
    """Neither policy has learned from a real trace, so there is no habit to lose, and only harm refuses it."""
    pairs = zip(_on_rows(live, reference), _on_rows(candidate, reference), strict=True)
    checks = (
        measure.compare(before, after, reference.units, on="the reference set", against=_LIVE)
        for measure, (before, after) in zip((SIMULATED_ANSWERS, SIMULATED_OPENED), pairs, strict=True)
    )
    return decide(checks, "There are no traces to judge it by, and nothing shows it worse than the live policy.")


def _on_traces(candidate: Model, live: Model, held: Traces) -> Iterator[Check | None]:
    x, made, stop = encoded(candidate, held.table), held.decisions(candidate.profile), candidate.policy.groups
    analysts = np.bitwise_count(made.opened[made.actions == stop])
    planned = np.bitwise_count(make_plans(candidate.policy, candidate.forest, x, None).opened)
    yield OPENED.compare(analysts, planned, held.units, on="later traces", against="analysts", required=True)

    made = made.take(made.opened != candidate.forest.everything)  # stopping there was no choice
    closed, units = stop - np.bitwise_count(made.opened).astype(np.int64), held.units[made.rows]
    (_, lives), (ranked, agreed) = (_agreement(model, x, made) for model in (live, candidate))
    alone = held.unassisted[made.rows]
    enough = len(np.unique(units[alone])) >= ENOUGH_UNASSISTED
    yield AGREEMENT.compare(
        lives[alone], agreed[alone], units[alone], on="later unassisted traces", against=_LIVE, required=enough
    )
    if not alone.all():
        yield AGREEMENT.compare(lives, agreed, units, on="all later traces", against=_LIVE, required=not enough)
    chose = (made.actions != stop) & (closed > 1)
    yield HABIT.compare(
        1 / closed[chose], ranked[chose], units[chose], on="later traces", against="chance", required=True
    )


def _agreement(
    model: Model, x: NDArray[np.float32], made: Demonstrations
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """(decisions,) Whether the policy ranks the analyst's group first, and whether it would do just as they did."""
    x = x[made.rows]
    group, stop = model.policy.choose(x, made.opened, model.forest.probabilities(x, made.opened))
    return group == made.actions, np.where(stop, model.policy.groups, group) == made.actions


def _on_rows(model: Model, rows: Rows) -> tuple[NDArray[np.bool_], NDArray[np.uint8]]:
    """(n,) Whether the policy alone leads to the answer of all context, and the length of the checked plan."""
    x = encoded(model, rows.table)
    full = model.forest.probabilities(x, all_open(len(x), model.policy.groups))
    alone, checked = (make_plans(model.policy, model.forest, x, against) for against in (None, full))
    return alone.probabilities.argmax(axis=1) == full.argmax(axis=1), np.bitwise_count(checked.opened)
