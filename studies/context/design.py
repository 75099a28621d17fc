"""What a context study is run with. The defaults are the paper's, where it gives one."""

from dataclasses import dataclass
from typing import Literal

Variant = Literal["leak-free", "paper"]

SUBSETS = 10
ANALYSTS = 3
"""For each algorithm and subset. Each learns from a part of its own of the subset's historical alerts."""
DEMONSTRATED = 100
"""Alerts on which each analyst is watched."""


@dataclass(frozen=True, slots=True)
class Design:
    variant: Variant = "leak-free"
    reward: Literal["paper", "service"] = "paper"
    """The service's comes with its settings too, and has no early stopping."""
    seed: int = 0
    historical: int = 1500
    new: int = 100
    analyst_steps: int = 300_000
    stop_at: float = 0.95
    """An analyst stops learning once it earns this share of what opening every group would. The paper gives none."""
    cloning_batches: int = 200
    """About twenty passes over 300 investigations."""
    imitation_steps: int = 200_000
    classifier_rows: int = 120_000
    """The most that the masked classifier learns from, and what a per-subset classifier is oversampled to."""


QUICK = Design(historical=150, new=50, analyst_steps=1024, cloning_batches=20, imitation_steps=1, classifier_rows=600)
