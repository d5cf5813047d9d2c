"""The nearest-centre classifier, judged on each row as if that row had been left out."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import one_hot, row_squares
from imvc.numerics.types import Array, Matrix


class HeldOut(NamedTuple):
    """A row x is given the class with the largest entry of ``weights @ x + offsets``.

    `scores` are those entries for the training rows, each without its own pull on its centre.
    `agreement` is the share of rows that they place rightly, and `skill` is Cohen's kappa.
    """

    weights: Array
    offsets: Array
    scores: Array
    agreement: float
    skill: float


def held_out_scores(values: Matrix, labels: Array, n_classes: int) -> HeldOut | None:
    """Learn the classes' centres; None if the rows are too few, or all of one class."""
    n, everyone = len(labels), np.arange(len(labels))
    sizes = np.bincount(labels, minlength=n_classes)
    n_present = np.count_nonzero(sizes)
    if not 1 < n_present < n:
        return None
    origin = np.zeros(values.shape[1])
    if not sparse.issparse(values):
        origin = values.mean(axis=0)
        values = values - origin
    counts = np.maximum(sizes, 1)
    centres = np.ascontiguousarray((one_hot(labels, n_classes) / counts).T @ values)
    lengths = row_squares(centres)
    distances = lengths - 2 * (values @ centres.T) + row_squares(values)[:, None]
    own = np.maximum(distances[everyone, labels], 0)
    # A centre's own error adds this much, over its size, to every distance from it.
    variance = own.sum() / (n - n_present)
    distances -= variance / counts
    others = counts[labels] - 1
    left_out = own * (1 + 1 / np.maximum(others, 1)) ** 2 - variance / np.maximum(others, 1)
    distances[everyone, labels] = np.where(others > 0, left_out, distances.max(axis=1))
    guesses = distances.argmin(axis=1)
    agreement = float(np.mean(guesses == labels))
    chance = float(sizes @ np.bincount(guesses, minlength=n_classes)) / n**2
    offsets = (variance / counts - lengths) / 2 - centres @ origin
    return HeldOut(centres, offsets, distances / -2, agreement, (agreement - chance) / (1 - chance))
