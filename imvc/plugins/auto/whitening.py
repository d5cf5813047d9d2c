"""Learn each view's metric from the neighbours that all views agree on."""

import numpy as np

from imvc import Context, Positive, Representation, Views
from imvc.numerics.graphs import laplacian
from imvc.numerics.linalg import TINY, dense
from imvc.numerics.text import is_counts
from imvc.numerics.types import Array
from imvc.plugins.auto.encoders import Encoder, even, learn_evening
from imvc.plugins.auto.neighborhoods import fused_graph
from imvc.plugins.auto.weights import coarse_views

_N_SAMPLES = 2_000
_SPARING_RIDGE = 5


class LocalWhitening(Representation):
    """Whiten each view by the covariance of differences between neighbours.

    Neighbours in the fused graph mostly share a cluster, so their differences show the variation
    within clusters, without labels. Directions that hold only such variation shrink. The stage is
    meant for reduced views: it takes a square matrix of the view's width.

    Parameters
    ----------
    ridge : float
        Added to that covariance, as a share of its mean variance; larger values change less. Four
        times the view's columns per row is added to it, because few rows estimate it poorly.
    """

    reads_unreduced = True

    ridge: Positive = 0.01

    def fit(self, views: Views, context: Context) -> Views:
        context.require_memory(40.0 * max(view.n_features for view in views) ** 2)
        some = views.take(np.arange(min(views.n_samples, _N_SAMPLES)))
        k = int(np.clip(np.sqrt(some.n_samples) / 3, 5, 10))
        graph, weights = fused_graph(some, k, coarse_views(views))
        # Three kinds of view are barely changed. A muted one would learn the clusters by heart, a
        # lone one would confirm its own neighbours, and sparse counts would favour tiny cliques.
        spared = np.minimum(weights, weights.sum() - weights) < 0.1
        spared |= [is_counts(view.values) for view in views.unreduced or views]
        self.maps_: list[Encoder] = []
        for whole, view, is_spared in zip(views, some, spared, strict=True):
            values = dense(view.values)
            ridge = self.ridge + 4 * view.n_features / max(view.n_observed, 1)
            ridge += _SPARING_RIDGE * is_spared
            links = laplacian(graph[view.rows][:, view.rows])
            variances, axes = np.linalg.eigh(values.T @ (links @ values))
            variances = np.maximum(variances, 0)
            variances /= variances.mean() + TINY
            # The symmetric root keeps the columns in their order of importance.
            whitening = (axes / np.sqrt(variances + ridge)) @ axes.T
            self.maps_.append({"whitening": whitening} | learn_evening(whole.values @ whitening))
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        return views.with_values(map(_whiten, (view.values for view in views), self.maps_))


def _whiten(values: Array, learned: Encoder) -> Array:
    return even(values @ learned["whitening"], learned)
