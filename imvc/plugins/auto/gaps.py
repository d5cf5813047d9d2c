"""Tell from a spectral gap whether scores hold clusters, also behind stronger gradients."""

import numpy as np
from scipy.linalg import eigvalsh

from imvc.numerics.eigen import orthonormal
from imvc.numerics.graphs import normalized_affinity
from imvc.numerics.linalg import TINY, dense, row_squares
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.neighborhoods import soft_graph
from imvc.plugins.auto.reduction import Reduction

CLEAR_GAP, NO_GAP = 0.2, 0.5
_N_SAMPLES = 300
_N_DIRECTIONS = 8
_N_NEIGHBORS = 12
_N_ROUNDED = 50
_STEP = 1.5
_OUTWEIGHS = 3


def equalized(reduction: Reduction, values: Matrix) -> Reduction | None:
    """Give the leading components one variance, if only that shows clusters; otherwise None.

    A strong gradient, such as tumour purity, can outweigh the clusters in every distance. The
    leading components are those before the last clear step down in variance.
    """
    variances = row_squares(reduction.scores[:, : _N_DIRECTIONS + 1].T) + TINY
    # Beside a column of totals, a component may hold only the levels that rounding leaves.
    rounding = _rounding_variances(values) @ reduction.weights[:, : len(variances)] ** 2
    is_real = variances > _OUTWEIGHS * len(reduction.scores) * rounding
    ends = (variances[:-1] > _STEP * variances[1:]) & is_real[:-1]
    count = 1 + np.flatnonzero(ends).max(initial=0)
    if variances[0] < _OUTWEIGHS * variances[count - 1]:
        return None
    factors = np.ones(reduction.scores.shape[1], reduction.scores.dtype)
    factors[:count] = np.sqrt(np.exp(np.log(variances[:count]).mean()) / variances[:count])
    weights, offsets, scores = (part * factors for part in reduction[:3])
    if not shows_more(scores[:, :count], reduction.scores):
        return None
    return Reduction(weights, offsets, scores, reduction.spike)


def shows_more(scores: Array, usual: Array) -> bool:
    """Tell whether `scores` show clear clusters, and the `usual` scores of those rows none."""
    # The random numbers only stand for noise to compare with.
    rng = np.random.default_rng(0)
    before = relative_gap(usual, rng)
    return before >= NO_GAP and _OUTWEIGHS * relative_gap(scores, rng) <= before


def relative_gap(scores: Array, rng: np.random.Generator) -> float:
    """Return the neighbour graph's spectral gap, over that of a Gaussian with the same covariance.

    A valley of any shape narrows the gap. Heavy tails and strong factors do not.
    """
    # Thin curves, as in a plane, take more samples to trace.
    points = scores[: _N_SAMPLES * (2 if scores.shape[1] <= 3 else 1), :_N_DIRECTIONS].astype(float)
    points -= points.mean(axis=0)
    if len(points) <= 2 * _N_NEIGHBORS or not points.any():
        return 1.0
    noise = rng.standard_normal(points.shape)
    gaussian = orthonormal(noise - noise.mean(axis=0)) * np.linalg.svd(points, compute_uv=False)
    return _gap(points) / max(_gap(gaussian), 1e-6)


def _rounding_variances(values: Matrix) -> Array:
    steps = np.diff(np.sort(dense(values[:_N_ROUNDED]), axis=0), axis=0)
    return np.nan_to_num(steps.min(axis=0, where=steps > 0, initial=np.inf), posinf=0) ** 2 / 12


def _gap(points: Array) -> float:
    affinity = dense(normalized_affinity(soft_graph(points, _N_NEIGHBORS)))
    return max(1 - float(eigvalsh(affinity, subset_by_index=[len(points) - 2] * 2)[0]), 0)
