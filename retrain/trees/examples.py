"""What the trees learn from: a bounded sample of the rows, each whole and again with groups hidden."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from policies.forest import group_bits, visible
from policies.steps import Floats, Masks
from records.profile import Profile

MOST_CELLS = 20_000_000
"""Rows times features. Beyond this the largest classes are thinned, which bounds memory and time."""
MASKED_ROWS = 60_000
"""Small sets get several masked copies of each row, up to about this many in all."""
MOST_COPIES = 3
MASKED_WEIGHT = 0.6
"""Of a row's masked copies together, beside 1 for the whole row. More would cost accuracy with all context."""


def sample_rows(
    mass: NDArray[np.floating], features: int, random: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """The rows to learn from, and their `mass` (rows, classes), raised to stand for the rows left out.

    Small classes keep every row. The mass is scaled to a mean of about 1, so that the unit of weights does not matter.
    """
    rows = np.flatnonzero(mass.any(axis=1))
    labels = mass.argmax(axis=1)[rows]
    sizes = np.bincount(labels, minlength=mass.shape[1])
    ascending = np.sort(sizes)
    room = MOST_CELLS // features - (ascending.cumsum() - ascending)
    cap = (room / np.arange(len(sizes), 0, -1)).max()  # the size at which classes are cut so that the room is filled
    chances = np.minimum(1, cap / sizes[labels])
    kept = random.random(len(rows)) < chances
    scale = len(rows) / (mass.sum() or 1)
    return rows[kept], (mass[rows[kept]] * (scale / chances[kept, None])).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Examples:
    """Each has one class: a row with a soft label is repeated for every class in which it has a share."""

    x: Floats
    """(examples, features) with hidden values missing."""
    opened: Masks
    labels: NDArray[np.intp]
    weights: Floats

    @classmethod
    def masked(
        cls, profile: Profile, x: Floats, mass: Floats, rows: NDArray[np.intp], random: np.random.Generator
    ) -> Self:
        """Examples from these `rows` of `x` and `mass` (rows, classes)."""
        groups = len(profile.groups)
        copies = int(np.clip(MASKED_ROWS // max(1, len(rows)), 1, MOST_COPIES)) if groups else 0
        # Every number of open groups occurs, and small numbers most often, as in plans.
        chances = random.random((copies + 1, len(rows), 1), dtype=np.float32) ** 1.5
        chances[0] = 1
        masks = (random.random((copies + 1, len(rows), groups), dtype=np.float32) < chances) @ (1 << np.arange(groups))
        place, labels, weights = _hard_labels(mass[rows], random)
        opened = masks[:, place].ravel()
        values = x[np.tile(rows[place], copies + 1)]
        needs = group_bits(profile.feature_groups)
        for start in range(0, len(values), 10_000):  # in parts, to keep the temporary arrays small
            part = slice(start, start + 10_000)
            values[part][~visible(needs, opened[part])] = np.nan
        copy_weights = np.array([1, *[MASKED_WEIGHT / max(1, copies)] * copies], dtype=np.float32)
        return cls(values, opened, np.tile(labels, copies + 1), np.outer(copy_weights, weights).ravel())


def _hard_labels(mass: Floats, random: np.random.Generator) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Rows, classes and weights. Where there would be too many, minor shares are sampled, without bias."""
    rows, labels = np.nonzero(mass)
    minor = labels != mass.argmax(axis=1)[rows]
    chances = np.where(minor, min(1, MASKED_ROWS / max(1, minor.sum())), 1)
    kept = random.random(len(rows)) < chances
    return rows[kept], labels[kept], (mass[rows, labels] / chances)[kept].astype(np.float32)
