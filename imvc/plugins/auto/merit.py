"""Rank partitions of the same samples into the same number of clusters, without labels."""

import numpy as np

from imvc.numerics.linalg import TINY, one_hot
from imvc.numerics.partitions import flows_between
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.merging import modularity
from imvc.plugins.auto.refinement import Refiner

_N_DIRECTIONS = 20
_RIDGE = 0.1
_CATEGORICAL_RIDGE = 3.0
_MARGIN_WEIGHT = 0.8
_GRAPH_WEIGHT = 1.1


class Merit:
    """The sum of three terms. Only the margin does not lean towards even sizes.

    - How much likelier each view is under Gaussians with one covariance than under one Gaussian.
    - The log of the Mahalanobis distance from each sample's cluster to the nearest other, which
      is short where a cluster has been cut in two.
    - The graph's modularity.
    """

    def __init__(self, refiner: Refiner, joint: Array, graph: Matrix) -> None:
        self.shares, self.graph, self.k = refiner.weights / refiner.weights.sum(), graph, refiner.k
        ridges = [_CATEGORICAL_RIDGE if model.categorical else _RIDGE for model in refiner.models]
        self.views = [
            (_Scatter(model.values[:, :_N_DIRECTIONS], ridge), view.rows)
            for model, view, ridge in zip(refiner.models, refiner.views, ridges, strict=True)
        ]
        mean_ridge = float(self.shares @ ridges)
        self.joint = _Scatter(joint[:, : max(_N_DIRECTIONS, 2 * self.k)], mean_ridge)

    def __call__(self, labels: Array) -> tuple[int, float]:
        """Return the number of clusters that have members, and then the merit."""
        sizes = np.bincount(labels, minlength=self.k)
        gains = [scatter.likelihood_gain(labels[rows], self.k) for scatter, rows in self.views]
        margin = self.joint.log_margins(labels, self.k) @ sizes / len(labels)
        held = modularity(flows_between(self.graph, labels, self.k))
        merit = self.shares @ gains + _MARGIN_WEIGHT * margin + _GRAPH_WEIGHT * held
        return int(np.count_nonzero(sizes)), float(merit)


class _Scatter:
    def __init__(self, values: Array, ridge: float) -> None:
        self.points = values - values.mean(axis=0).astype(float)
        total = self.points.T @ self.points / len(self.points)
        self.total = total + (ridge * total.trace() / len(total) + TINY) * np.eye(len(total))

    def likelihood_gain(self, labels: Array, k: int) -> float:
        _, within = self._split(labels, k)
        return float(np.linalg.slogdet(self.total)[1] - np.linalg.slogdet(within)[1]) / 2

    def log_margins(self, labels: Array, k: int) -> Array:
        means, within = self._split(labels, k)
        products = means @ np.linalg.solve(within, means.T)
        squared = products.diagonal()[:, None] - 2 * products + products.diagonal()
        np.fill_diagonal(squared, squared.max())
        return np.log(np.maximum(squared.min(axis=1), 1e-3)) / 2

    def _split(self, labels: Array, k: int) -> tuple[Array, Array]:
        sizes = np.bincount(labels, minlength=k)
        means = one_hot(labels, k).T @ self.points / np.maximum(sizes, 1)[:, None]
        return means, self.total - (means.T * sizes) @ means / len(labels)
