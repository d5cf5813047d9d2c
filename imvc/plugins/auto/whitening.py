"""Learn each view's metric from the neighbours of the views that agree with it."""

from typing import Any

import numpy as np

from imvc import Context, Positive, Representation, View, Views
from imvc.numerics.graphs import laplacian
from imvc.numerics.linalg import TINY, dense, total_variance
from imvc.numerics.text import is_counts
from imvc.numerics.types import Array, Sparse
from imvc.plugins.auto.neighborhoods import agreement, probe_samples, smoothness, view_graph
from imvc.plugins.auto.normalization import DEPTH_NORMALIZED, learn_normalization, normalized
from imvc.plugins.auto.shared_directions import amplification
from imvc.plugins.auto.weights import total_variances

_DOUBT = 0.1


class LocalWhitening(Representation):
    """Whiten each view by the covariance of differences between neighbours.

    Neighbours in the views that agree with this one mostly share a cluster, so their differences
    show the variation within clusters, without labels. Directions that hold only such variation
    shrink. A view that no other supports barely changes, and sparse counts, whose noise is level
    already, do not. Each view keeps its total variance. The stage is meant for reduced views: it
    takes a square matrix of the view's width.

    Gradients of each view's own can hide all agreement between neighbours. So as far as a view
    lacks support, the directions in which it correlates with the others are amplified first, if
    only they show clusters.

    Parameters
    ----------
    ridge : float
        Added to that covariance, as a share of its mean variance; larger values change less. Four
        times the view's columns per row is added to it, because few rows estimate it poorly.
    """

    reads_unreduced = True
    follows_correction = True
    version = 2

    ridge: Positive = 0.2

    def fit(self, views: Views, context: Context) -> Views:
        context.require_memory(40.0 * max(view.n_features for view in views) ** 2)
        probes, weights = probe_samples(views), total_variances(views)
        graphs, shares = _agreements(probes, weights)
        if amplified := _amplifications(probes, views.unreduced or views, shares, weights):
            probes = probes.with_values(
                view.values @ amplified[position] if position in amplified else view.values
                for position, view in enumerate(probes)
            )
            graphs, shares = _agreements(probes, weights)
        supports = np.minimum(shares.sum(axis=1), 1) * weights
        np.fill_diagonal(shares, weights)
        self.maps_: list[dict[str, Any]] = []
        for position, (view, fuller) in enumerate(
            zip(views, views.unreduced or views, strict=True)
        ):
            whitening = np.eye(view.n_features, dtype=np.float32)
            if not is_counts(fuller.values):
                graph = sum(g * share for g, share in zip(graphs, shares[position], strict=True))
                ridge = self.ridge + 4 * view.n_features / view.n_observed
                ridge += _DOUBT * (1 / (supports[position] + 1e-3) - 1 / 1.001)
                whitening = _whitening(probes[position], graph, ridge)
            if position in amplified:
                whitening = amplified[position] @ whitening
            is_level = fuller.preparation in DEPTH_NORMALIZED and not is_counts(fuller.values)
            whitened, variance = view.values @ whitening, total_variance(view.values)
            learned = learn_normalization(whitened, variance, is_level=is_level)
            self.maps_.append({"whitening": whitening} | learned)
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        pairs = zip(views, self.maps_, strict=True)
        return views.with_values(normalized(v.values @ m["whitening"], m) for v, m in pairs)

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        for each in learned.get("maps_", []):
            each["ceiling"] = None


def _agreements(probes: Views, weights: Array) -> tuple[list[Sparse], Array]:
    """Return the views' graphs, and how much each view (a row) is supported by each other."""
    graphs = [view_graph(view, probes.n_samples) for view in probes]
    return graphs, agreement(smoothness(probes, graphs)) * weights


def _amplifications(
    probes: Views, fuller: Views, shares: Array, weights: Array
) -> dict[int, Array]:
    """Return maps, by position, for the views that their neighbours do not fully support."""
    others = weights * (1 - np.eye(len(probes)))
    doubts = np.maximum(1 - shares.sum(axis=1), 0) * [not is_counts(v.values) for v in fuller]
    gains = others * (doubts / np.maximum(others.sum(axis=1), 1))[:, None]
    found = (amplification(probes, position, each) for position, each in enumerate(gains))
    return {position: each for position, each in enumerate(found) if each is not None}


def _whitening(view: View, graph: Sparse, ridge: float) -> Array:
    values = dense(view.values).astype(float)
    links = laplacian(graph[view.rows][:, view.rows])
    variances, axes = np.linalg.eigh(values.T @ (links @ values))
    variances = np.maximum(variances, 0)
    variances /= variances.mean() + TINY
    # The symmetric root keeps the columns in their order of importance.
    return ((axes / np.sqrt(variances + ridge)) @ axes.T).astype(np.float32)
