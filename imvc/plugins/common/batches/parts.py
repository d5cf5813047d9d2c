"""Describe a batch in brief: the directions in which its samples differ, and its k-means parts."""

from typing import NamedTuple

import numpy as np

from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, one_hot, row_squares
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array

_NARROW_UP_TO = 8
_LEAST_SHARE = 0.03
_MIN_PARTS, _PART_SIZE = 8, 8
_POINTS_PER_PART = 40
_STRAY_SHARE = 0.05


class Signal(NamedTuple):
    """The share of each axis's variance within batches that is not noise, and the noise's variance.

    A narrow view, or one with few rows, has no spectrum to tell them by, and is all signal.
    """

    shares: Array
    noise: float

    @property
    def is_quiet(self) -> Array:
        """Whether each axis holds only noise, so that a batch's mix of types cannot move it."""
        return self.shares <= _LEAST_SHARE


def find_signal(residuals: Array, n_batches: int) -> tuple[Array, Signal]:
    """Return the principal axes of points less their batches' means, and the axes' `Signal`."""
    width, n_free = residuals.shape[1], len(residuals) - n_batches
    variances, axes = np.linalg.eigh(residuals.T @ residuals / max(n_free, 1))
    if width <= _NARROW_UP_TO or n_free <= width:
        return axes, Signal(np.ones(width), 0.0)
    noise = max(float(np.median(variances)), 0)
    # Marchenko and Pastur's edge: the largest variance that noise alone would give.
    edge = noise * (1 + np.sqrt(width / n_free)) ** 2
    return axes, Signal(np.maximum(1 - edge / np.maximum(variances, TINY), _LEAST_SHARE), noise)


class Parts(NamedTuple):
    """k-means centres, their numbers of points, and each axis's variance around them."""

    centres: Array
    sizes: Array
    variances: Array

    @classmethod
    def of(cls, points: Array, signal: Signal, most: int, rng: np.random.Generator) -> Parts:
        """Cut points, or a draw from many, into at most `most` parts, by their signal."""
        points = points[rng.permutation(len(points))[: _POINTS_PER_PART * most]]
        n = len(points)
        k = min(n, int(np.clip(n // _PART_SIZE, _MIN_PARTS, most)))
        found = kmeans(points * np.sqrt(signal.shares), k, rng, n_init=1, max_iter=10)
        _, labels, sizes = np.unique(found.labels, return_inverse=True, return_counts=True)
        centres = weighted_means(points, one_hot(labels, len(sizes)))
        variances = row_squares((points - centres[labels]).T) / max(n - len(sizes), 1)
        # Among many points, a lone one is an outlier and no type.
        kept = (sizes > 1) | (np.sum(sizes == 1) > _STRAY_SHARE * n)
        return cls(centres[kept], sizes[kept], variances)

    @property
    def mean(self) -> Array:
        """The mean of the points."""
        return np.average(self.centres, axis=0, weights=self.sizes)
