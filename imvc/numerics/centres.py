"""The nearest-centre classifier, judged on each row as if that row had been left out.

With many columns for its rows, a classifier confirms any labels that it was fitted to. Results
here have a row per class and a column per sample, since NumPy is slow along a short last axis.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import one_hot, row_squares
from imvc.numerics.types import Array, Matrix


class Discriminant(NamedTuple):
    """A row x is given the class with the largest entry of ``weights @ x + offsets``.

    `distances`, of shape (n_classes, n_rows), are the training rows' squared distances to the
    centres, each without its own pull on them. `precision` is their metric; None is Euclid's.
    """

    weights: Array
    offsets: Array
    distances: Array
    precision: Array | None


class HeldOut(NamedTuple):
    """A `Discriminant`'s `weights` and `offsets`, and how well it does.

    `scores`, of shape (n_rows, n_classes), are minus half its distances. `agreement` is the share
    of rows that they place rightly, and `kappa` is Cohen's.
    """

    weights: Array
    offsets: Array
    scores: Array
    agreement: float
    kappa: float


def discriminant(
    values: Matrix,
    labels: Array,
    n_classes: int,
    *,
    ridge: float | None = None,
    gram: Array | None = None,
) -> Discriminant:
    """Learn the classes' centres. With a `ridge`, measure distances by their shared covariance.

    The ridge is a share of the mean variance, and needs dense values. `gram` is ``values.T @
    values`` in double precision, for a caller that tries many labels.
    """
    n, own = len(labels), (labels, np.arange(len(labels)))
    sizes = np.bincount(labels, minlength=n_classes).astype(values.dtype)
    counts = np.maximum(sizes, 1)
    members = one_hot(labels, n_classes).astype(values.dtype)
    weights = centres = np.ascontiguousarray(members.T @ values) / counts[:, None]
    precision, squares = None, row_squares(values)
    if ridge is not None:
        gram = values.T.astype(float) @ values if gram is None else gram
        within = (gram - (centres.T.astype(float) * sizes) @ centres) / n
        floor = (ridge * max(within.trace(), 0) + 1e-5 * gram.trace() / n) / len(gram) + 1e-20
        precision = np.linalg.inv(within + floor * np.eye(len(gram))).astype(values.dtype)
        weights, squares = centres @ precision, np.einsum("ij,ij->i", values @ precision, values)
    between = weights @ centres.T
    lengths = between.diagonal()
    distances = np.ascontiguousarray((-2 * weights) @ values.T)
    distances += lengths[:, None]
    distances += squares
    residuals, others = np.maximum(distances[own], 0), counts[labels] - 1
    inflation = 1 + 1 / np.maximum(others, 1)
    if ridge is not None:
        # Sherman-Morrison takes the row out of the covariance too.
        cross = distances - (lengths[:, None] - 2 * between + lengths).take(labels, axis=1)
        cross += residuals
        cross *= cross
        cross *= inflation / (4 * np.maximum(n - inflation * residuals, 0.05 * n))
        distances += cross
    # A centre's own error adds this much, over its size, to every distance from it.
    variance = residuals.sum() / max(n - np.count_nonzero(sizes), 1)
    left_out = np.maximum(distances[own], 0) * inflation**2 - variance / np.maximum(others, 1)
    errors = variance * (sizes > 0) / counts
    distances -= errors[:, None]
    if (alone := np.flatnonzero(others == 0)).size:
        left_out[alone] = distances[:, alone].max(axis=0)
    distances[own] = left_out
    return Discriminant(weights, (errors - lengths) / 2, distances, precision)


def held_out_scores(values: Matrix, labels: Array, n_classes: int) -> HeldOut | None:
    """Learn and judge the classes' centres; None if the rows are too few, or all of one class."""
    sizes = np.bincount(labels, minlength=n_classes)
    if not 1 < np.count_nonzero(sizes) < len(labels):
        return None
    origin = np.zeros(values.shape[1])
    if not sparse.issparse(values):
        origin = values.mean(axis=0, dtype=float)
        values = values - origin
    weights, offsets, distances, _ = discriminant(values, labels, n_classes)
    guesses = distances.argmin(axis=0)
    agreement = float(np.mean(guesses == labels))
    chance = float(sizes @ np.bincount(guesses, minlength=n_classes)) / len(labels) ** 2
    kappa = (agreement - chance) / (1 - chance)
    return HeldOut(weights, offsets - weights @ origin, distances.T / -2, agreement, kappa)
