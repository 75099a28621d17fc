"""What each feature usually is in each class, so that an analyst can place an alert's value."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from features.encoding import LARGEST, WORD_LENGTH, category
from features.table import FeatureTable
from records.base import Frozen

PERCENTS = (0, 5, 25, 50, 75, 95, 100)
TOP_VALUES = 10


class NumberSummary(Frozen):
    count: int
    """Rows of the class in which the value is known."""
    mean: float
    median: float
    mode: float
    quantiles: dict[int, float]
    """By percent."""

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        quantiles = dict(zip(PERCENTS, np.percentile(values, PERCENTS).tolist(), strict=True))
        mode = distinct[counts.argmax()]
        return cls(count=len(values), mean=values.mean(), median=quantiles[50], mode=mode, quantiles=quantiles)


class CategorySummary(Frozen):
    count: int
    """Rows of the class in which the value is known."""
    mode: str
    top: list[tuple[str, float]]
    """The commonest values with their shares, largest first. Each has its commonest spelling."""

    @classmethod
    def of(cls, words: Counter[str]) -> Self:
        counts, spellings = Counter[str](), dict[str, str]()
        for word, count in words.most_common():
            counts[spellings.setdefault(category(word), word[:WORD_LENGTH])] += count
        total = counts.total()
        top = [(word, count / total) for word, count in counts.most_common(TOP_VALUES)]
        return cls(count=total, mode=top[0][0], top=top)


class FeatureStatistics(Frozen):
    """Summaries by feature and then by class. A class in which a feature is never known has none."""

    numbers: dict[str, dict[str, NumberSummary]]
    categories: dict[str, dict[str, CategorySummary]]

    @classmethod
    def fit(cls, table: FeatureTable, labels: NDArray[np.integer], classes: Sequence[str]) -> Self:
        """`labels` is (rows,) of positions in `classes`."""
        members = {name: np.flatnonzero(labels == number) for number, name in enumerate(classes)}
        numbers, categories = {}, {}
        for column, feature in enumerate(table.names):
            if feature in table.words:
                words = np.array(table.words[feature], dtype=object)
                counted = {name: Counter(filter(None, words[rows].tolist())) for name, rows in members.items()}
                categories[feature] = {name: CategorySummary.of(seen) for name, seen in counted.items() if seen}
            else:
                values = table.numbers[:, column].clip(-LARGEST, LARGEST)
                known = {name: values[rows][~np.isnan(values[rows])] for name, rows in members.items()}
                numbers[feature] = {name: NumberSummary.of(seen) for name, seen in known.items() if len(seen)}
        return cls(numbers=numbers, categories=categories)
