"""How much each view counts. A view's weight travels as its total variance."""

import numpy as np

from imvc import Views
from imvc.numerics.linalg import total_variance
from imvc.numerics.types import Array
from imvc.plugins.auto.encoding import Encoding
from imvc.plugins.auto.gaps import CLEAR_GAP, NO_GAP, relative_gap
from imvc.plugins.auto.neighborhoods import FULL_AGREEMENT, agreement

MIN_WEIGHT = 0.001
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
    clustered = np.interp(relative_gap(encoding.reduction.scores, rng), [CLEAR_GAP, NO_GAP], [1, 0])
    if encoding.categorical or encoding.counts is not None:
        clustered *= np.interp(spike, [1.5, 2.5 if encoding.categorical else 4], [0, 1]) ** 2
    correlated = max(1 - 1.1 / max(spike, 1), 0) ** 2
    return float(max(clustered, _CORRELATION_CREDIT * correlated))


def total_variances(views: Views) -> Array:
    """Return the views' weights, as the stages after ``adaptive-scores`` read them."""
    variances = np.array([total_variance(view.values) for view in views])
    return np.maximum(variances / (variances.max() or 1), 1e-6)
