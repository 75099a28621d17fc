"""One profile's trained models together: all that scoring needs, and the files that hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import orjson
from numpy.typing import NDArray

from features.encoding import Encoder
from features.table import FeatureTable
from policies.evidence import explain
from policies.forest import Forest, group_bits, visible
from policies.planning import NONE, Plans, all_open, make_plans, next_step
from policies.policy import Policy, policy_from_bytes, policy_to_bytes
from policies.rendering import Renderer
from policies.statistics import FeatureStatistics
from records.errors import NextlookError, NotFoundError
from records.profile import Profile
from records.report import Report

UNSAVED = "unsaved"
"""The version of a model that is in no bundle yet."""


@dataclass(frozen=True, eq=False)
class Scores:
    """What only the store needs is worked out when it is first asked for."""

    probabilities: NDArray[np.float32]
    """(n, classes) From all context, as are `risk` and `uncertainty`."""
    risk: NDArray[np.floating]
    members: list[bytes]
    """Each suggestion's JSON members, without the braces."""
    _profile: Profile
    _plans: Plans
    _evidence: NDArray[np.float32]

    @cached_property
    def uncertainty(self) -> NDArray[np.floating]:
        """(n,) One minus the likeliest class's probability."""
        return np.asarray(1 - self.probabilities.max(axis=1))

    @cached_property
    def plans(self) -> list[tuple[str, ...]]:
        return self._plans.named(tuple(self._profile.groups))

    @cached_property
    def top_evidence(self) -> list[str]:
        """The shown feature with most evidence for the likeliest class."""
        evidence = self._evidence[np.arange(len(self.members)), self.probabilities.argmax(axis=1)]
        shown = visible(group_bits(self._profile.feature_groups), self._plans.opened)
        names = list(self._profile.features)
        return [names[column] for column in np.where(shown, evidence, -np.inf).argmax(axis=1).tolist()]


@dataclass(frozen=True, slots=True)
class Investigation:
    shown: dict[str, Any]
    """As in a suggestion, for exactly the groups that are open."""
    next: str | None
    """The group to open next. None once the policy would stop and the check is satisfied."""
    by: str | None
    """Which asks for it: `policy` or `check`."""


@dataclass(frozen=True, eq=False)
class Model:
    """Nothing in it changes, so any number of threads may share one."""

    version: str
    profile: Profile
    encoder: Encoder
    forest: Forest
    policy: Policy
    statistics: FeatureStatistics
    report: Report

    @property
    def classes(self) -> tuple[str, ...]:
        return self.report.classes

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self.profile, self.classes)

    def probabilities(self, table: FeatureTable) -> NDArray[np.float32]:
        """(n, classes) From all context."""
        return self._encode(table)[2]

    def score(self, table: FeatureTable) -> Scores:
        """A row's result does not depend on the rest of the table."""
        table, x, full = self._encode(table)
        plans = make_plans(self.policy, self.forest, x, full)
        members, evidence = self._render(table, x, full, plans)
        return Scores(full, self._renderer.risk(full), members, self.profile, plans, evidence)

    def investigate(self, table: FeatureTable, open_groups: Sequence[str]) -> Investigation:
        """The iterative step, for a table of one event."""
        names = list(self.profile.groups)
        if unknown := [name for name in open_groups if name not in names]:
            raise NotFoundError(f"model {self.version} has no group {unknown[0]!r}: its groups are {', '.join(names)}")
        groups = [names.index(name) for name in dict.fromkeys(open_groups)]
        table, x, full = self._encode(table)
        opened = np.array([sum(1 << group for group in groups)], dtype=np.int64)
        shown = self.forest.probabilities(x, opened)
        order = np.array([groups + [NONE] * (len(names) - len(groups))], dtype=np.int8)
        (members,), _ = self._render(table, x, full, Plans(order, opened, np.array([len(groups)]), shown))
        view = orjson.loads(b"{%b}" % members)["shown"]
        if len(groups) < len(names):
            (group,), (by_check,) = next_step(self.policy, x, opened, shown, full)
            if group != NONE:
                return Investigation(view, names[group], "check" if by_check else "policy")
        return Investigation(view, None, None)

    def to_files(self) -> dict[str, bytes]:
        return {
            "profile.json": self.profile.model_dump_json(by_alias=True).encode(),
            "encoder.json": self.encoder.model_dump_json().encode(),
            "forest.msgpack": self.forest.to_bytes(),
            "policy.npz": policy_to_bytes(self.policy),
            "statistics.json": self.statistics.model_dump_json().encode(),
            "report.json": self.report.model_dump_json(indent=1).encode(),
        }

    @classmethod
    def from_files(cls, version: str, files: Mapping[str, bytes]) -> Self:
        """Ignores files that it does not know. Scores one blank event, so that parts that do not fit fail here."""
        try:
            model = cls(
                version,
                Profile.model_validate_json(files["profile.json"]),
                Encoder.model_validate_json(files["encoder.json"]),
                Forest.from_bytes(files["forest.msgpack"]),
                policy_from_bytes(files["policy.npz"]),
                FeatureStatistics.model_validate_json(files["statistics.json"]),
                Report.model_validate_json(files["report.json"]),
            )
            model.score(FeatureTable.unknown(model.profile, 1))
        except (LookupError, ValueError, EOFError, BadZipFile) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise NextlookError(f"model {version} is damaged: {cause}; train again or roll back") from None
        return model

    def _encode(self, table: FeatureTable) -> tuple[FeatureTable, NDArray[np.float32], NDArray[np.float32]]:
        """The profile's columns, their encoding, and the probabilities from all context."""
        table = table.select(self.profile)
        x = self.encoder.encode(table)
        return table, x, self.forest.probabilities(x, all_open(len(x), self.policy.groups))

    def _render(
        self, table: FeatureTable, x: NDArray[np.float32], full: NDArray[np.float32], plans: Plans
    ) -> tuple[list[bytes], NDArray[np.float32]]:
        base, evidence = explain(self.forest, x, plans.opened)
        members = self._renderer.render(table, plans.order, plans.chosen, full, plans.probabilities, base, evidence)
        return members, evidence
