"""One round of the loop: a candidate classifier and a candidate policy, each through its own gate."""

from dataclasses import dataclass, replace

import numpy as np

from policies.model import Model
from policies.policy import FixedOrder
from records.bundles import Decision, Summary
from records.errors import NextlookError
from records.profile import Profile
from records.progress import Progress
from records.report import Method
from retrain.candidates import fit_alone, measured, with_best_order, with_policy_of
from retrain.feedback import Feedback
from retrain.gate.classifier import judge_classifier
from retrain.gate.policy import judge_imitation, judge_simulation
from retrain.material import HELD_SHARE, Material, aged
from retrain.newcomers import lifts
from retrain.reference import can_judge
from retrain.rows import Rows, in_share
from retrain.training import FEWEST_POLICY_ROWS, policy_obstacle, train_model

FEWEST_NEW_VERDICTS = 40
"""Once there is a reference set. A quarter of them are the later feedback."""
FEWEST_HELD_TRACES = 15
FEWEST_PRACTISED = 2000

_FIRST = Decision(ruling="passed", why="It is the profile's first.")


@dataclass(frozen=True, slots=True)
class Options:
    method: Method | None = None
    """Given by `train`. Retraining keeps the live policy's."""
    seed: int = 0
    device: str = "auto"
    force: bool = False
    replacing: bool = False


@dataclass(frozen=True, slots=True)
class Incumbent:
    model: Model
    summary: Summary
    anchor: Model | None


@dataclass(frozen=True, slots=True)
class Result:
    model: Model | None
    """What should go live if `accepted`, or else the candidate that was turned down, if one was made."""
    accepted: bool
    classifier: Decision
    policy: Decision
    new_classifier: bool
    """Whether `model` has the candidate classifier, and not the live one."""
    traces_until: int


@dataclass(frozen=True, slots=True)
class Round:
    profile: Profile
    material: Material
    feedback: Feedback
    options: Options
    half_life_days: float
    progress: Progress

    def play(self, live: Incumbent | None) -> Result:
        """The classifier is settled first, so that the policy learns with the one that it will serve with."""
        if live is None:
            return self._finish(self._whole(self.options.method or "gail"), _FIRST, _FIRST, 0)
        candidate, classifier = self._classifier(live)
        learned_until = live.summary.traces_until
        if candidate:
            candidate, policy = self._with_policy(candidate, live)
            if self._takes(classifier):
                return self._finish(candidate, classifier, policy, learned_until if candidate.report.traces else 0)
        imitation, policy = self._imitation(live.model, learned_until)
        if imitation and (self._takes(policy) or not candidate):
            return Result(
                self._measured(imitation), self._takes(policy), classifier, policy, False, self.feedback.until
            )
        return Result(candidate and self._measured(candidate), False, classifier, policy, True, learned_until)

    def _finish(self, model: Model, classifier: Decision, policy: Decision, learned_until: int) -> Result:
        """The new classifier goes live. It keeps the policy that it has, unless traces teach one that passes."""
        imitation, decision = self._imitation(model, learned_until)
        if imitation and self._takes(decision):
            return Result(self._measured(imitation), True, classifier, decision, True, self.feedback.until)
        policy = policy if decision.ruling == "unchanged" else decision
        model = model if model.report.evaluation else self._measured(model)
        return Result(model, True, classifier, policy, True, learned_until)

    def _takes(self, decision: Decision) -> bool:
        return decision.ruling == "passed" or self.options.force

    def _classifier(self, live: Incumbent) -> tuple[Model | None, Decision]:
        options, report = self.options, live.model.report
        new = int((self.feedback.recorded > live.summary.verdicts_until).sum())
        if not (options.method or options.force or self.profile.model_dump() != live.model.profile.model_dump()):
            if not new:
                return None, Decision(ruling="unchanged", why="There are no new verdicts.")
            if new < FEWEST_NEW_VERDICTS and can_judge(self.material.reference, self.profile.label):
                why = f"Too little to tell: the gate needs {FEWEST_NEW_VERDICTS} new verdicts, and has {new}."
                return None, Decision(ruling="waiting", why=why)
        regrouped = list(self.profile.groups) != list(live.model.profile.groups)
        outgrown = bool(report.notes)  # its order is fixed only because no policy could be learned then
        if regrouped or (not report.traces and (options.method or outgrown)):
            candidate = self._whole(options.method or ("gail" if outgrown else report.method))
        else:
            self._need_two_classes()
            self.progress("Fitting the classifier", 0, 1)
            candidate = fit_alone(self.profile, self.material.training, options.seed, options.device)
            self.progress("Fitting the classifier", 1, 1)
        return candidate, judge_classifier(
            candidate, live.model, live.anchor, self.material, replacing=options.replacing
        )

    def _whole(self, method: Method) -> Model:
        rows, seed, device = self.material.training, self.options.seed, self.options.device
        return train_model(
            self.profile,
            rows.table,
            rows.targets,
            rows.classes,
            weights=rows.weights,
            lifts=lifts(rows, self.profile.label),
            method=method,
            seed=seed,
            device=device,
            progress=self.progress,
        )

    def _need_two_classes(self) -> None:
        if len(np.unique(self.material.training.labels)) < 2:
            raise NextlookError(f"training needs labels of at least two classes, and {self.profile.name} has fewer")

    def _with_policy(self, candidate: Model, live: Incumbent) -> tuple[Model, Decision]:
        """The new classifier with the live policy, or with the simulated one that it came with if that passes."""
        if (carried := with_policy_of(candidate, live.model)) is None:
            return candidate, Decision(ruling="passed", why="The groups have changed, so the live policy is of no use.")
        if isinstance(carried.policy, FixedOrder) and isinstance(candidate.policy, FixedOrder):
            ranked = candidate if candidate.report.evaluation else with_best_order(candidate, self._practice())
            return ranked, Decision(ruling="passed", why="The fixed order is worked out anew for each classifier.")
        if candidate.report.method == "fixed" and not (self.options.method == "fixed" and not carried.report.traces):
            return carried, Decision(ruling="unchanged", why="There are no new traces.")
        if not len(self.material.reference):
            return candidate, Decision(
                ruling="passed", why="There is no reference set, so it goes with its classifier."
            )
        decision = judge_simulation(candidate, carried, self.material.reference)
        return candidate if self._takes(decision) else carried, decision

    def _imitation(self, model: Model, until: int) -> tuple[Model | None, Decision]:
        traces, options = self.feedback.traces, self.options
        if not (new := traces.times > until).any() and not (options.force and len(traces)):
            return None, Decision(ruling="unchanged", why="There are no new traces.")
        if obstacle := policy_obstacle(model.profile, FEWEST_POLICY_ROWS):
            return None, Decision(ruling="waiting", why=f"Traces are not imitated, because {obstacle}.")
        held = new & in_share(traces.units, HELD_SHARE)
        cases = len(np.unique(traces.units[held]))
        if scarce := cases < FEWEST_HELD_TRACES or held.all():
            needed = round(FEWEST_HELD_TRACES / HELD_SHARE)
            why = f"Too little to tell: the gate needs new traces of about {needed} events, and has {new.sum():,}."
            decision, held = Decision(ruling="waiting", why=why), np.zeros_like(held)
            if not options.force:
                return None, decision
        from retrain.behaviour.habits import learn_habits  # imports torch

        taught = traces.take(~held)
        taught = replace(taught, weights=taught.weights * aged(taught.times, self.feedback.until, self.half_life_days))
        method = "gail" if model.report.method == "fixed" else model.report.method
        candidate = learn_habits(
            model, taught, self._practice(), method, seed=options.seed, device=options.device, progress=self.progress
        )
        if scarce:
            return candidate, decision
        return candidate, judge_imitation(candidate, model, traces.take(held), self.material.reference)

    def _practice(self) -> Rows:
        """Rows that the classifier did not fit are best: on those it is as unsure as it will be in service."""
        unseen = self.material.next_reference
        return unseen if unseen.distinct >= FEWEST_PRACTISED else self.material.training

    def _measured(self, model: Model) -> Model:
        return measured(model, self.material.training, self.material.next_reference)
