"""That it learns, as statistical tests on simulated alerts that training never saw."""

import numpy as np
import pytest
from scipy.stats import norm

pytest.importorskip("imitation")

from policies.model import Model
from policies.planning import make_plans
from policies.policy import FixedOrder, policy_to_bytes
from retrain.behaviour import imitating
from retrain.behaviour.analysts import ALGORITHMS, train_analyst
from retrain.behaviour.demonstrations import Demonstrations
from retrain.behaviour.environment import PAPER, SERVICE, Investigations
from retrain.behaviour.fitting import make_cases
from retrain.behaviour.imitating import imitate
from retrain.training import train_model
from studies.simulated_alerts import RULES
from tests.support.models import DEMO, demo_rows

GROUPS = len(DEMO.groups)
STOP = GROUPS


@pytest.fixture(scope="module")
def trained():
    stages = []
    model = train_model(DEMO, *demo_rows(6000), progress=lambda *stage: stages.append(stage))
    return Model.from_files("v1", model.to_files()), stages


@pytest.fixture(scope="module")
def unseen(trained):
    table, targets, _ = demo_rows(3000, seed=1)
    return table, trained[0].encoder.encode(table), targets.argmax(axis=1)


@pytest.fixture(scope="module")
def cases(trained, unseen):
    return make_cases(DEMO, trained[0].forest, unseen[1][:1000])


def habit(cases, order, weights=None):
    """The demonstrations of an analyst who always opens these groups."""
    rest = [group for group in range(GROUPS) if group not in order]
    plans = make_plans(FixedOrder((*order, *rest), len(order)), cases.classifier, cases.x, None)
    return Demonstrations.of_plans(plans, np.ones(len(cases.x)) if weights is None else weights)


def test_gail_beats_every_fixed_order_by_five_points_at_as_many_groups(trained, unseen):
    (model, _), (_, x, labels) = trained, unseen
    plans = make_plans(model.policy, model.forest, x, None)
    right = plans.probabilities.argmax(axis=1) == labels
    allowed = np.ceil(np.bitwise_count(plans.opened).mean())  # rounding up favours the fixed orders
    rivals = [mask for mask in range(2**GROUPS) if mask.bit_count() <= allowed]
    assert model.report.method == "gail"
    for mask in rivals:
        lead = right.astype(int) - (model.forest.probabilities(x, np.full(len(x), mask)).argmax(axis=1) == labels)
        assert lead.mean() - norm.isf(0.01) * lead.std() / len(x) ** 0.5 > 0.05


def test_plans_start_with_the_group_that_tells_most_about_the_rule(trained, unseen):
    telling = {rule.name: rule.telling for rule in RULES}
    table = unseen[0]
    pairs = zip(table.words["rule"], trained[0].score(table).plans, strict=True)
    assert np.mean([plan[:1] == (telling[rule],) for rule, plan in pairs if telling[rule]]) > 0.85


def test_every_stage_reports_its_end(trained):
    last = {stage: (done, total) for stage, done, total in trained[1]}
    assert len(last) == 4
    assert all(done == total for done, total in last.values())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_analyst_beats_a_fixed_order_of_as_many_groups(cases, unseen, algorithm):
    x, labels = unseen[1][1000:], unseen[2][1000:]
    plans = make_plans(train_analyst(algorithm, cases, 25_000), cases.classifier, x, None)
    fixed = FixedOrder(tuple(range(GROUPS)), round(np.bitwise_count(plans.opened).mean()))
    rival = make_plans(fixed, cases.classifier, x, None)
    ours, theirs = ((each.probabilities.argmax(axis=1) == labels).mean() for each in (plans, rival))
    assert ours > theirs + 0.03


@pytest.mark.parametrize("method", ["gail", "airl"])
def test_the_adversary_alone_teaches_a_habit_and_when_to_stop(cases, monkeypatch, method):
    monkeypatch.setattr(imitating, "LEARNING_RATE", 3e-3)

    def share(rounds):
        policy = imitate(method, cases, habit(cases, (4, 1)), rounds, cloning_batches=1)
        return make_plans(policy, cases.classifier, cases.x, None).named(range(GROUPS)).count((4, 1)) / len(cases.x)

    assert share(0) < 0.5 < 0.9 < share(25)


def test_weighty_demonstrations_change_one_kind_of_alert_only(cases, unseen):
    kind = np.array(unseen[0].words["rule"][:1000]) == "beaconing"
    shown = Demonstrations.concatenate([habit(cases, (0,)), habit(cases, (3,), 5.0 * kind)])
    first = make_plans(imitate("bc", cases, shown, 0, cloning_batches=200), cases.classifier, cases.x, None).order[:, 0]
    assert (first == np.where(kind, 3, 0)).mean() > 0.99


def test_learning_repeats_from_its_seed(cases):
    def learned(seed):
        analysts = [train_analyst(algorithm, cases, 2048, seed=seed) for algorithm in ALGORITHMS]
        policy = imitate("gail", cases, habit(cases, (2,)), 2, cloning_batches=5, seed=seed)
        return [policy_to_bytes(network) for network in (*analysts, policy)]

    first = learned(1)
    assert first == learned(1)
    assert not set(first) & set(learned(2))


@pytest.mark.parametrize(("reward", "requests"), [(PAPER, 0.18 - 0.52), (SERVICE, -0.12 - 0.62)])
def test_an_episodes_rewards_add_up_to_the_stated_reward(cases, reward, requests):
    one = make_cases(DEMO, cases.classifier, cases.x[:1])
    environment = Investigations(one, 1, 0, reward=reward)
    environment.reset()
    steps = [environment.step(np.array([action])) for action in (2, 2, STOP)]
    before, after = (one.classifier.probabilities(one.x, np.array([mask]))[0] for mask in (0, 0b100))

    def answer(shown):
        right, confidence = one.targets[0, shown.argmax()], shown.max()
        return right * (1 + confidence + (10 if confidence > 0.9 else 5)) + (1 - right) * (-1 - confidence)

    at_once = answer(before) - 5 * (reward is PAPER)
    stated = answer(after) + max(after.max() - before.max(), 0) * (reward is PAPER) + requests
    assert sum(step[1][0] for step in steps) + at_once == pytest.approx(stated, abs=1e-4)
    assert [step[2][0] for step in steps] == [False, False, True]


def test_with_a_horizon_a_stopped_episode_waits_for_the_others(cases):
    environment = Investigations(cases, 2, 0, horizon=3)
    environment.reset()
    environment.step(np.array([STOP, 0]))
    observations, _, done, _ = environment.step(np.array([3, 1]))
    assert np.array_equal(observations[0], environment.absorbing)
    assert observations[1, -GROUPS:].tolist() == [1, 1, 0, 0, 0, 0]
    assert not done.any()
    assert environment.step(np.array([STOP, STOP]))[2].all()
