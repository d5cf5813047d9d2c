"""Effect sizes of each class against all other rows, ignoring NaN cells."""

from typing import NamedTuple

import numpy as np

from imvc.numerics.linalg import dense, with_entries
from imvc.numerics.partitions import sparse_members
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**18
_MIN_OBSERVED = 3
# A feature that is constant on both sides would otherwise have an infinite effect.
_MIN_WITHIN_SHARE = 0.01


class Effects(NamedTuple):
    """Arrays of shape (n_classes, n_columns). `effect` is NaN where too few cells are observed.

    `inside` and `outside` are the means of the class and of the rest.
    """

    effect: Array
    inside: Array
    outside: Array
    observed: Array


def class_effects(values: Matrix, labels: Array, n_classes: int) -> Effects:
    """Return Hedges' g, the two means behind it, and each class's number of observed cells.

    `labels` gives each row of `values` a class in ``range(n_classes)``.
    """
    counts, sums, squares, origin = _moments(values, labels, n_classes)
    n, total = counts.sum(axis=0), sums.sum(axis=0)
    others = n - counts
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = sums / counts, (total - sums) / others
        scatter = squares - total**2 / n
        between = (inside - outside) ** 2 * counts * others / n
        within = np.maximum(scatter - between, _MIN_WITHIN_SHARE * scatter)
        effect = (inside - outside) / np.sqrt(within / (n - 2)) * (1 - 3 / (4 * n - 9))
    effect[:, scatter <= 1e-12 * squares] = 0
    effect[np.minimum(counts, others) < _MIN_OBSERVED] = np.nan
    return Effects(effect, inside + origin, outside + origin, counts.astype(int))


def _moments(values: Matrix, labels: Array, n_classes: int) -> tuple[Array, Array, Array, Array]:
    """Return each class's counts and sums, and the columns' sums of squares, about an origin."""
    n, width = values.shape
    members = sparse_members(labels, n_classes)
    counts = np.repeat(members.sum(axis=1)[:, None], width, axis=1)
    if not isinstance(values, np.ndarray):
        empty = np.isnan(values.data)
        counts -= dense(members @ with_entries(values, empty.astype(float)))
        filled = with_entries(values, np.where(empty, 0, values.data.astype(float)))
        return counts, dense(members @ filled), filled.power(2).sum(axis=0), np.zeros(width)
    origin = np.nan_to_num(np.fmin.reduce(values, axis=0, dtype=float))
    sums, squares = np.zeros((n_classes, width)), np.zeros(width)
    step = max(n_classes, _BLOCK_CELLS // width)
    for start in range(0, n, step):
        block, part = values[start : start + step] - origin, members[:, start : start + step]
        if (empty := np.isnan(block)).any():
            counts -= part @ empty
            block[empty] = 0
        sums += part @ block
        squares += np.einsum("ij,ij->j", block, block)
    return counts, sums, squares, origin
