"""What is known of a bundle beside its models: where it came from, what the gate found, and how retraining stands."""

from typing import Literal

from records.base import Frozen
from records.report import Report

Device = Literal["auto", "cpu", "cuda"]
Ruling = Literal["passed", "refused", "waiting", "unchanged"]


class Check(Frozen):
    """One paired comparison. Harm is how much worse the candidate is, so below zero it is better."""

    measure: str
    on: str
    """The rows or traces that were used."""
    against: str
    cases: int
    """Distinct ones. Repeats are resampled together."""
    baseline: float
    candidate: float
    low: float
    high: float
    """One-sided 95% bounds on the harm."""
    margin: float
    """The most harm that is let through."""
    required: bool
    """It must pass. Any other check can only refuse."""

    @property
    def passed(self) -> bool:
        return self.high <= self.margin

    @property
    def failed(self) -> bool:
        return self.low > self.margin

    def __str__(self) -> str:
        return f"{self.measure} on {self.on} is {self.candidate:.3f}, against {self.baseline:.3f} for {self.against}"


class Decision(Frozen):
    """The gate's word on a classifier or on a policy."""

    ruling: Ruling
    why: str
    checks: tuple[Check, ...] = ()


class Summary(Frozen):
    source: Literal["train", "retrain"] = "train"
    classifier: Decision | None = None
    policy: Decision | None = None
    forced: bool = False
    parent: str | None = None
    """The bundle that was live when this one was made."""
    history: str | None = None
    """The stored history that it was trained on. Bundles share one until `train` adds to it."""
    rows: int = 0
    verdicts: int = 0
    """What the classifier was fitted on, and how many judged events were among that."""
    reference: int = 0
    """The rows that are held back to judge its successors."""
    verdicts_until: int = 0
    traces_until: int = 0
    """It has seen no verdict, and no trace, that was recorded after these times."""

    @property
    def decisions(self) -> dict[str, Decision]:
        parts = {"classifier": self.classifier, "policy": self.policy}
        return {part: decision for part, decision in parts.items() if decision}

    @property
    def findings(self) -> list[str]:
        """A line on each part, unless the bundle is a first and there was nothing to compare it with."""
        lines = [f"{part.title()}: {decision.ruling}. {decision.why}" for part, decision in self.decisions.items()]
        return lines if self.parent else []


class Version(Frozen):
    version: str
    profile: str
    created: int
    live: bool
    summary: Summary


class Card(Version):
    report: Report
    importance: dict[str, dict[str, float]]
    """Mean absolute SHAP value with all context open, by class and then by feature."""


class Attempt(Frozen):
    """A profile's latest retraining."""

    reason: str
    started: int
    finished: int | None = None
    outcome: Literal["running", "live", "kept", "nothing", "failed"] = "running"
    """`kept` means that a candidate was made, and the live bundle stays."""
    message: str = ""
    version: str | None = None


class Models(Frozen):
    profile: str
    versions: list[Version]
    """Latest first."""
    rollback_to: str | None
    paused: bool
    """Since a rollback, nothing goes live by itself."""
    attempt: Attempt | None
    drift: str | None
    """What has changed since the live bundle was made, if anything has."""
