"""From verdicts to soft labels, weights and scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.labelling.checks import screening_left
from policies.labelling.skill import correctness, rate, score_analysts, stopping_advice, team_agreement
from policies.labelling.soft_labels import graded_label, soft_labels
from policies.labelling.standing import standings
from policies.labelling.weights import analyst_weights
from tests.support.labelling import said


def events_of(history):
    return list(standings(history).values())


def test_grades_match_equation_1():
    assert [graded_label(False, confidence) for confidence in (0, 3, 10)] == [10, 7, 0]
    assert [graded_label(True, confidence) for confidence in (0, 3, 6, 10)] == [5, 7, 8, 10]


def test_doubt_softens_and_lightens_a_label():
    labels = soft_labels([said(1, "ann", "bad", 10), said(2, "ann", "bad", 4), said(3, "ann", "good", 10)])
    assert labels.targets[0, 0] == 1 > labels.targets[1, 0] > 0.5
    assert labels.weights[0] > 4 * labels.weights[1] > 0


def test_analysts_who_disagree_share_the_target_by_weight():
    history = [said(1, "ann", "bad", 10), said(1, "bob", "good", 10), said(2, "cat", "good", 10)]
    labels = soft_labels(history, ["good"], {"ann": 0.6, "bob": 0.2, "cat": 0})
    assert labels.classes == ("good", "bad")
    assert labels.targets == pytest.approx(np.array([[0.25, 0.75], [1, 0]]))
    assert labels.weights == pytest.approx([0.8, 0])


def test_an_event_keeps_the_slot_that_first_brought_it_up():
    history = [said(1, "ann", "bad", slot="random", chance=0.1), said(1, "ivy", "good", ground_truth=True)]
    history.append(said(1, "bob", "bad", slot="known"))
    (event,) = events_of(history)
    assert (event.origin.slot, event.origin.chance) == ("random", 0.1)
    assert soft_labels(history).recorded.tolist() == [history[1].recorded]


def test_an_escalation_outlasts_a_correction_and_returns_if_the_ground_truth_is_withdrawn():
    steps = [
        (said(1, "ann", "bad"), "judged", "bad"),
        (said(1, "ann", action="escalate"), "escalated", "bad"),
        (said(1, "ann", "good"), "escalated", "good"),
        (said(1, "ivy", "bad", ground_truth=True), "judged", "bad"),
        (said(1, "ivy", action="withdraw"), "escalated", "good"),
        (said(1, "ann", action="withdraw"), "open", None),
    ]
    for end, (_, *expected) in enumerate(steps, 1):
        (event,) = events_of(verdict for verdict, _, _ in steps[:end])
        assert [event.status, event.label] == expected


ENTRIES = st.tuples(
    st.integers(0, 4), st.sampled_from("abi"), st.sampled_from(["x", "y", "z", None]), st.integers(0, 10)
)


@given(st.lists(ENTRIES, max_size=30))
def test_any_history_gives_sound_targets_for_exactly_the_events_with_a_label_that_stands(entries):
    history = [
        said(event, who, label, sure, action="label" if label else "withdraw", ground_truth=who == "i")
        for event, who, label, sure in entries
    ]
    latest = {(verdict.event, verdict.analyst): verdict.label for verdict in history}
    labels = soft_labels(history)
    assert set(labels.ids) == {event for (event, _), label in latest.items() if label}
    assert labels.targets.sum(axis=1) == pytest.approx(1)
    assert ((labels.weights >= 0) & (labels.weights <= 1)).all()
    for event, target in zip(labels.ids, labels.targets, strict=True):
        if truth := latest.get((event, "i")):
            assert target[labels.classes.index(truth)] == 1


@pytest.mark.parametrize("with_ground_truth", [True, False])
def test_guessing_lazy_and_contrary_analysts_lose_their_weight_however_sure(with_ground_truth):
    random, history = np.random.default_rng(0), []
    for event in range(60):
        truth = int(event % 5 == 0)
        careful = {name: truth ^ (random.random() < 0.1) for name in ("a", "b", "c", "d")}
        others = {"guessing": random.integers(2), "lazy": 0, "contrary": 1 - truth}
        history += [
            said(event, who, str(label), 10 if who in others else 6) for who, label in (careful | others).items()
        ]
        if with_ground_truth:
            history.append(said(event, "ivy", str(truth), ground_truth=True))
    weights = analyst_weights(events_of([*history, said("unchecked", "new", "1")]))
    assert [weights[name] for name in others] == [0, 0, 0]
    assert min(weights[name] for name in (*careful, "new")) > 0.5


def test_accuracy_and_calibration_are_measured_on_known_cases_alone():
    answers = [("bad", 10), ("good", 9), ("bad", 3), ("bad", None)]
    history = [said(event, "ann", *answer) for event, answer in enumerate([*answers, ("good", 2)])]
    history += [said(event, "ivy", "bad", ground_truth=True) for event in range(4)]
    (score,) = score_analysts(events_of(history))
    assert (score.verdicts, score.confidence, score.accuracy.share, score.screening) == (5, 6, 0.75, "under way")
    assert [(band.confidence, band.accuracy.share) for band in score.calibration] == [(3, 1), (9.5, 0.5)]
    assert score.overconfidence == pytest.approx((2.2 - 2) / 3)
    interval = rate([True] * 8 + [False] * 2)
    assert (interval.low, interval.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_alpha_matches_a_worked_example():
    # 8 values, 3 a and 5 b, and one of four pairs disagrees: 1 - (8 - 1) * 2 / (2 * 3 * 5).
    pairs = ["aa", "ab", "bb", "bb"]
    history = [said(n, who, label) for n, pair in enumerate(pairs) for who, label in zip("xy", pair, strict=True)]
    events = events_of([*history, said("alone", "x", "a")])
    assert (team_agreement(events).alpha, team_agreement(events).events) == (pytest.approx(8 / 15), 4)
    assert team_agreement(events[2:]).alpha is None
    assert list(correctness(events).values()) == [True, True, False, False, True, True, True, True]


@pytest.mark.parametrize(
    ("right", "wrong", "left"), [(0, 0, 10), (4, 0, 6), (9, 1, 0), (8, 2, 10), (18, 2, 0), (12, 12, 6), (15, 15, 0)]
)
def test_screening_goes_on_while_there_is_doubt(right, wrong, left):
    assert screening_left([False] * wrong + [True] * right) == left


@pytest.mark.parametrize(
    ("confidences", "slot", "words"),
    [
        ([7, 9] * 40, "edig", None),
        ([2, 4] * 14, "edig", None),
        ([2, 4] * 15, "random", None),
        ([2, 4] * 15, "edig", "averages 3.0 of 10"),
        ([8, 10] * 15 + [5, 7] * 15, "edig", "has fallen from 9.0 to 6.0"),
        ([2, 4] * 15 + [7, 9] * 15, "edig", None),
    ],
)
def test_the_stopping_rule_speaks_when_confidence_in_edigs_items_is_low_or_has_fallen(confidences, slot, words):
    advice = stopping_advice(said(event, "ann", "bad", sure, slot=slot) for event, sure in enumerate(confidences))
    assert (advice is None) if words is None else (words in advice)
