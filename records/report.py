"""What training measured, on rows that neither the trial classifier nor the policy had seen."""

from typing import Literal

from records.base import Frozen

Method = Literal["gail", "airl", "bc", "fixed"]


class Outcome(Frozen):
    """How well one way of choosing context classifies."""

    accuracy: float
    macro_f1: float
    groups: float
    """The mean number opened."""
    agreement: float
    """The share of rows given the class that all context gives."""


class Outcomes(Frozen):
    """Random groups and the fixed order open as many groups on average as the policy alone does."""

    no_context: Outcome
    random_groups: Outcome
    fixed_order: Outcome
    policy: Outcome
    checked: Outcome
    all_context: Outcome


class Band(Frozen):
    """The rows whose score lay from `low` up to `high`."""

    low: float
    high: float
    rows: int
    predicted: float
    """Their mean score."""
    observed: float
    """The share of them for which the thing scored was true."""


class Evaluation(Frozen):
    rows: int
    outcomes: Outcomes
    calibration: tuple[Band, ...]
    """By the likeliest class's probability with all context: how often that class was right. No band is empty."""
    risk_calibration: tuple[Band, ...]
    """By risk: how often the class was not a benign one. No band is empty."""
    confusion: tuple[tuple[int, ...], ...]
    """Rows by [true class][class favoured by all context]."""
    context_use: dict[str, float]
    """For each group, the share of plans that open it."""


class Report(Frozen):
    classes: tuple[str, ...]
    rows: int
    trial_rows: int
    """Those fitted by the trial classifier, which `evaluation` measures. The model's own classifier fitted all."""
    policy_rows: int
    traces: int = 0
    """The real investigations that the policy imitates, beside the simulated ones."""
    method: Method
    """How the policy was made, which is `fixed` if the method asked for could not be used."""
    notes: tuple[str, ...] = ()
    """Why something asked for was not done."""
    fixed_order: tuple[str, ...]
    seed: int
    evaluation: Evaluation | None
    """None if there were too few rows to hold any out."""
