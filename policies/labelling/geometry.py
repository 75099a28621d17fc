"""Events as points, so that they can be near to or far from each other. Nothing here is quadratic in their number."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from features.encoding import LARGEST
from features.table import FeatureTable

Points = NDArray[np.float32]
"""(events, dimensions)"""

_CATEGORIES = 16
"""The commonest values of a categorical feature that get a dimension each."""
_LANDMARKS = 300
"""The most points that are ever compared with each other, or that stand for all the rest."""
_NEIGHBOURS = 2
"""Landmarks that may lie near an outlier. One may be the point itself."""


def standardised(table: FeatureTable) -> Points:
    """Numbers are compressed first, or one huge transfer would flatten a column. An unknown value is at the centre."""
    numbers = np.clip(table.numbers[:, [name not in table.words for name in table.names]], -LARGEST, LARGEST)
    known = ~np.isnan(numbers)
    counts = np.maximum(known.sum(axis=0), 1)
    numbers = np.where(known, np.arcsinh(numbers), 0)
    numbers = np.where(known, numbers - numbers.sum(axis=0) / counts, 0)
    numbers /= np.maximum(np.sqrt((numbers**2).sum(axis=0) / counts), 1e-6)
    return np.hstack([numbers, *map(_indicators, table.words.values())], dtype=np.float32)


def directions(points: Points) -> Points:
    """Of length one, so that the cosine distance between two is one minus their product."""
    scaled: Points = points / np.maximum(np.sqrt(np.einsum("ij,ij->i", points, points)), 1e-12)[:, None]
    return scaled


def clusters(points: Points, count: int) -> NDArray[np.intp]:
    """(events,) Ward's agglomerative clusters. Of many points, some are clustered and the rest join the nearest."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(points) <= count:
        return np.arange(len(points))
    landmarks = _landmarks(points)
    found: NDArray[np.intp] = fcluster(linkage(landmarks, "ward"), count, "maxclust") - 1
    if len(landmarks) == len(points):
        return found
    centres = np.stack([landmarks[found == number].mean(axis=0) for number in np.unique(found)])
    nearest: NDArray[np.intp] = _squared_distances(points, centres).argmin(axis=1)
    return nearest


def outliers(points: Points, seen: Points, count: int) -> list[int]:
    """The points that lie farthest from the crowd, from those `seen` before, and from each other."""
    crowd = _squared_distances(points, _landmarks(points))
    rank = min(_NEIGHBOURS, crowd.shape[1] - 1)
    distances = np.column_stack([np.partition(crowd, rank, axis=1)[:, rank], _squared_distances(points, seen)]).min(
        axis=1
    )
    picks: list[int] = []
    for _ in range(min(count, len(points))):
        picks.append(int(distances.argmax()))
        np.minimum(distances, ((points - points[picks[-1]]) ** 2).sum(axis=1), out=distances)
        distances[picks[-1]] = -np.inf
    return picks


def _indicators(words: list[str | None]) -> NDArray[np.float64]:
    codes = {word: code for code, (word, _) in enumerate(Counter(words).most_common(_CATEGORIES))}
    flags = np.eye(len(codes) + 1)[[codes.get(word, -1) for word in words]]
    centred: NDArray[np.float64] = flags - flags.mean(axis=0)
    return centred


def _landmarks(points: Points) -> Points:
    return points[:: -(-len(points) // _LANDMARKS)]


def _squared_distances(points: Points, others: Points) -> Points:
    distances: Points = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return distances
