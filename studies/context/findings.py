"""From everyone's plans to the study's tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from policies.observation import open_flags
from retrain.behaviour.analysts import ALGORITHMS
from studies.context.learning import ASSISTANTS
from studies.context.teaming import ALONE, ALWAYS, Answers, Classify, Masks, Truth, masks_of, team_up
from studies.significance import Row, bonferroni

TEAMMATE = "GAIL from all"
EVERYONE = "All"
_KINDS = {algorithm.upper(): number for number, algorithm in enumerate(ALGORITHMS)}
_P_VALUES = ("accuracy_p", "subsets_p", "confidence_p")


@dataclass(frozen=True, eq=False)
class Findings:
    truth: Truth
    classify: Classify
    orders: NDArray[np.int8]
    """(algorithms, analysts, alerts, groups) The analysts' plans."""
    assistants: Masks
    """(assistants, alerts)"""
    seed: int

    @property
    def _suggested(self) -> Masks:
        suggested: Masks = self.assistants[ASSISTANTS.index(TEAMMATE)]
        return suggested

    @cached_property
    def _teams(self) -> dict[str, Answers]:
        return team_up(self.classify, masks_of(self.orders), self._suggested, self.seed)

    @cached_property
    def _alone(self) -> dict[str, Answers]:
        analysts = {name: self._teams[ALONE][number] for name, number in _KINDS.items()}
        return analysts | {n: Answers.given(self.classify, m) for n, m in zip(ASSISTANTS, self.assistants, strict=True)}

    def _fixed(self, opened: int) -> Masks:
        return np.full(len(self.truth.labels), opened)

    @property
    def _bounds(self) -> dict[str, int]:
        return {"No context": 0, "All context": (1 << self.orders.shape[-1]) - 1}

    def alone(self) -> list[Row]:
        bounds = {name: Answers.given(self.classify, self._fixed(opened)) for name, opened in self._bounds.items()}
        return [{"who": name} | self.truth.score(answers) for name, answers in (self._alone | bounds).items()]

    def pairs(self) -> list[Row]:
        """Two families: the algorithms among themselves, and each assistant against each algorithm."""
        rows = []
        for family in (combinations(_KINDS, 2), product(_KINDS, ASSISTANTS)):
            tests = [{"who": b, "against": a} | self.truth.compare(self._alone[a], self._alone[b]) for a, b in family]
            rows += bonferroni(tests, *_P_VALUES)
        return rows

    def teaming(self) -> list[Row]:
        rows = []
        for (name, kind), (strategy, team) in product(({EVERYONE: slice(None)} | _KINDS).items(), self._teams.items()):
            alone, answers = self._teams[ALONE][kind], team[kind]
            row = {"analysts": name, "strategy": strategy} | self.truth.score(answers)
            if strategy != ALONE:
                row |= {"adopted": float((answers.opened != alone.opened).mean())} | self.truth.compare(alone, answers)
            rows.append(row)
        return bonferroni(rows, *_P_VALUES)

    def by_class(self, classes: Sequence[str]) -> list[Row]:
        answers = {
            "f1_alone": self._teams[ALONE],
            "f1_helped": self._teams[ALWAYS],
            "f1_all_context": Answers.given(self.classify, self._fixed(self._bounds["All context"])),
        }
        scores = {key: self.truth.class_f1(each.said).tolist() for key, each in answers.items()}
        return [
            {"class": classes[label], "alerts": count} | {key: values[label] for key, values in scores.items()}
            for label, count in sorted(Counter(self.truth.labels.tolist()).items())
        ]

    def context_use(self, groups: Sequence[str]) -> list[Row]:
        own = self._teams[ALONE].opened
        masks = {"opened": own, "suggested": self._suggested, "added": self._teams[ALWAYS].opened & ~own}
        shares = {key: open_flags(each.ravel(), len(groups)).mean(axis=0).tolist() for key, each in masks.items()}
        return [{"group": name} | {key: use[n] for key, use in shares.items()} for n, name in enumerate(groups)]

    def hurried(self) -> list[Row]:
        """Not in the paper: the same analysts, cut short after some groups. The gain depends on what they leave out."""
        return [
            {"limit": limit}
            | self._gain(team_up(self.classify, masks_of(self.orders[..., :limit]), self._suggested, 0))
            for limit in range(self.orders.shape[-1] + 1)
        ]

    def _gain(self, teams: Mapping[str, Answers], truth: Truth | None = None) -> Row:
        alone, helped = ((truth or self.truth).f1(teams[strategy].said) for strategy in (ALONE, ALWAYS))
        return {"f1_alone": alone, "f1_helped": helped, "f1_gain": 100 * (helped - alone)}

    def wanted(self) -> list[int]:
        """The sets of groups that need a classifier of their own: none, all, and then the commonest in teaming."""
        own = self._teams[ALONE].opened
        used = Counter(np.concatenate([own, own | self._suggested]).ravel().tolist())
        return list(dict.fromkeys([*self._bounds.values(), *(mask for mask, _ in used.most_common())]))

    def classifiers(self, dedicated: Mapping[int, NDArray[np.floating]], groups: Sequence[str]) -> list[Row]:
        """The masked classifier against `dedicated` probabilities (alerts, classes), for each set of groups."""
        rows = []
        for opened, shown in dedicated.items():
            masked = Answers.given(self.classify, self._fixed(opened))
            own = Answers(masked.opened, shown.argmax(axis=1), shown.max(axis=1))
            names = {mask: name for name, mask in self._bounds.items()}
            closed = ", ".join(name for number, name in enumerate(groups) if not opened >> number & 1)
            row: Row = {"context": names.get(opened, f"All but {closed}")}
            for kind, answers in (("masked", masked), ("per_subset", own)):
                macro = self.truth.class_f1(answers.said)[np.unique(self.truth.labels)].mean()
                row |= {f"f1_{kind}": self.truth.f1(answers.said), f"macro_{kind}": float(macro)}
            test = self.truth.compare(masked, own)
            rows.append(row | {key: test[key] for key in ("accuracy_p", "accuracy_g")})
        return bonferroni(rows, "accuracy_p")

    def replay(self, dedicated: Mapping[int, NDArray[np.floating]]) -> list[Row]:
        """Teaming with the same plans and either classifier, over the answers that `dedicated` can give."""
        own, suggested, alerts = np.broadcast_arrays(
            self._teams[ALONE].opened, self._suggested, np.arange(len(self.truth.labels))
        )
        covered = np.isin(own, list(dedicated)) & np.isin(own | suggested, list(dedicated))
        if not covered.any():
            return []
        masks = np.array(sorted(dedicated))
        table = np.stack([dedicated[mask] for mask in masks])
        truth = Truth(self.truth.labels[alerts[covered]], self.truth.benign, 1)
        classifiers = {
            "Masked": {strategy: team[covered] for strategy, team in self._teams.items()},
            "Per subset": team_up(
                lambda opened: table[masks.searchsorted(opened), alerts[covered]], own[covered], suggested[covered], 0
            ),
        }
        return [
            {"classifier": name, "covered": float(covered.mean())} | self._gain(teams, truth)
            for name, teams in classifiers.items()
        ]
