"""How much each view counts. A view's weight travels as its total variance."""

import numpy as np
from scipy.linalg import eigvalsh

from imvc import Views
from imvc.numerics.eigen import orthonormal
from imvc.numerics.graphs import normalized_affinity
from imvc.numerics.linalg import dense, total_variance
from imvc.numerics.types import Array
from imvc.plugins.auto.encoding import Encoding
from imvc.plugins.auto.neighborhoods import FULL_AGREEMENT, agreement, soft_graph

MIN_WEIGHT = 0.001
_N_SAMPLES = 300
_N_DIRECTIONS = 8
_N_NEIGHBORS = 12
_CORRELATION_CREDIT = 0.5
_FULL_FOR_CATEGORIES = 0.7


def view_weights(encodings: list[Encoding], smoothness: Array, rng: np.random.Generator) -> Array:
    """Give each view its `own_structure`, or that of a view which agrees with it, if that is more.

    So a copy lends a view no more than it had. The largest weight is 1.
    """
    # One related category would bring all the unrelated ones with it.
    is_table = [each.categorical and each.counts is None for each in encodings]
    full = np.where(is_table, _FULL_FOR_CATEGORIES, FULL_AGREEMENT)
    shares = agreement((smoothness + smoothness.T) / 2, full[:, None])
    np.fill_diagonal(shares, 1)
    if shares.min() == 1:
        return np.ones(len(encodings))
    own = np.array([own_structure(each, rng) for each in encodings]) + MIN_WEIGHT
    weights = (shares * own).max(axis=1)
    return np.maximum(weights / weights.max(), MIN_WEIGHT)


def own_structure(encoding: Encoding, rng: np.random.Generator) -> float:
    """Rate a view alone: 1 for clear clusters, up to a half for correlated columns, 0 for noise.

    Any category splits the samples perfectly, and any sparse counts have cliques. There, clusters
    count only as far as the columns are correlated.
    """
    spike = encoding.reduction.spike
    clustered = np.interp(_relative_gap(encoding.reduction.scores, rng), [0.2, 0.5], [1, 0])
    if encoding.categorical or encoding.counts is not None:
        clustered *= np.interp(spike, [1.5, 2.5 if encoding.categorical else 4], [0, 1]) ** 2
    correlated = max(1 - 1.1 / max(spike, 1), 0) ** 2
    return float(max(clustered, _CORRELATION_CREDIT * correlated))


def total_variances(views: Views) -> Array:
    """Return the views' weights, as the stages after ``adaptive-scores`` read them."""
    variances = np.array([total_variance(view.values) for view in views])
    return np.maximum(variances / (variances.max() or 1), 1e-6)


def _relative_gap(scores: Array, rng: np.random.Generator) -> float:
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


def _gap(points: Array) -> float:
    affinity = dense(normalized_affinity(soft_graph(points, _N_NEIGHBORS)))
    return max(1 - float(eigvalsh(affinity, subset_by_index=[len(points) - 2] * 2)[0]), 0)
