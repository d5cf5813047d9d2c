"""Find the directions that views share, however little of their variance those hold."""

import numpy as np
from scipy.linalg import block_diag

from imvc import View, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import dense, reciprocal, unit_rows
from imvc.numerics.types import Array
from imvc.plugins.auto.gaps import shows_more

_N_DIRECTIONS = 25
_ROWS_PER_DIRECTION = 6
_STRONG_SHARE = 0.25


def amplification(views: Views, position: int, gains: Array) -> Array | None:
    """Return a square map that adds variance along one view's canonical directions, or None.

    A direction that another view repeats exactly gains that view's entry in `gains` times the
    leading variance. One that it repeats no better than chance gains nothing. There is no map
    unless those directions show clusters, and the view as it is does not.
    """
    view = views[position]
    if not gains.any() or view.n_observed < _ROWS_PER_DIRECTION:
        return None
    scores, sizes, axes = _sphered(dense(view.values), _N_DIRECTIONS)
    own = view.with_values(scores)
    pairs = zip(gains, views, strict=True)
    shared = sum(gain * _shared(own, other) for gain, other in pairs if gain)
    if not np.any(shared):
        return None
    strengths, directions = np.linalg.eigh(shared)
    strong = directions[:, strengths > _STRONG_SHARE * strengths[-1]]
    # What views share may be a covariate, which must not drown the clusters of one of them.
    if not shows_more(scores @ strong[:, ::-1], scores * sizes):
        return None
    variances, rotation = np.linalg.eigh(np.diag(sizes**2) + sizes[0] ** 2 * shared)
    root = (rotation * np.sqrt(np.maximum(variances, 0))) @ rotation.T
    change = root * reciprocal(sizes)[:, None] - np.eye(len(sizes))
    return (np.eye(view.n_features) + axes @ change @ axes.T).astype(np.float32)


def _shared(view: View, other: View) -> Array:
    """Return the sum of the projectors on `view`'s canonical directions, weighted from 0 to 1."""
    _, here, there = np.intersect1d(view.rows, other.rows, return_indices=True)
    width = min(_N_DIRECTIONS, len(here) // _ROWS_PER_DIRECTION)
    if not width:
        return np.zeros((view.n_features, view.n_features))
    own, sizes, axes = _sphered(view.values[here, :width], width)
    theirs = _sphered(dense(other.values[there]), width)[0]
    left, correlations, _ = np.linalg.svd(own.T @ theirs, full_matrices=False)
    # Wachter's bound on the squared canonical correlations of unrelated tables.
    p, q = own.shape[1] / len(here), theirs.shape[1] / len(here)
    chance = (np.sqrt(p * (1 - q)) + np.sqrt(q * (1 - p))) ** 2
    excess = np.clip((correlations**2 - chance) / (1 - chance), 0, 1)
    directions = unit_rows(left.T @ (axes * reciprocal(sizes)).T)
    rest = view.n_features - len(axes)
    return block_diag((directions.T * excess**2) @ directions, np.zeros((rest, rest)))


def _sphered(values: Array, width: int) -> tuple[Array, Array, Array]:
    """Return orthonormal principal scores, with their singular values and axes."""
    centred = values - values.mean(axis=0, dtype=float)
    sizes, axes = principal_axes(centred, min(width, values.shape[1]))
    return centred @ axes * reciprocal(sizes), sizes, axes
