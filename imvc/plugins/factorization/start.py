"""The starts of the factorisations. The shared one gives a component one meaning in all views."""

from typing import Literal

import numpy as np

from imvc import Consensus, Context, Fusion, Kind, Views
from imvc.numerics.joint import joint_labels, joint_scores
from imvc.numerics.linalg import one_hot, stochastic_rows
from imvc.numerics.nmf import nnls
from imvc.numerics.types import Array
from imvc.plugins.factorization.targets import Target

Init = Literal["shared", "random", "paper"]

_RESTARTS = 5
_LLOYD_STEPS = 15
_NMF_ROUNDS = 30


class SharedStart(Fusion):
    """The partition from which the factorisations start, with no solver after it.

    It is k-means on the directions of the leading principal scores of all views together. What a
    factorisation scores above it is that method's own.
    """

    gives = Kind.MEMBERSHIPS

    def fit(self, views: Views, context: Context) -> Consensus:
        return Consensus(memberships=starting_indicator(views, context.n_clusters, context.rng))


def principal_scores(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return the (n, k) leading principal scores of the mean-filled views, side by side."""
    return joint_scores([view.values for view in views], [view.rows for view in views], k, rng)


def starting_indicator(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return the one-hot labels of k-means on the directions of the `principal_scores`."""
    # With many clusters, the luck of one start averages out over them.
    n_init = int(np.clip(100 // k, 1, _RESTARTS))
    matrices, rows = [view.values for view in views], [view.rows for view in views]
    return one_hot(joint_labels(matrices, rows, k, rng, n_init=n_init, max_iter=_LLOYD_STEPS), k)


def first_memberships(views: Views, context: Context, init: Init, blur: float = 0.2) -> Array:
    """Return rows that sum to 1: the `starting_indicator`, softened by `blur`, or random ones."""
    k = context.n_clusters
    if init == "shared":
        return (1 - blur) * starting_indicator(views, k, context.rng) + blur / k
    return stochastic_rows(context.rng.random((views.n_samples, k)))


def first_scores(views: Views, context: Context, init: Init) -> Array:
    """Return the `principal_scores`, or uniform random numbers."""
    if init == "shared":
        return principal_scores(views, context.n_clusters, context.rng)
    return context.rng.random((views.n_samples, context.n_clusters))


def plain_nmf(target: Target, factor: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the factor and basis of one view's own NMF, from `factor` and a random basis."""
    gram, cross = target.normal_equations(factor)
    basis = rng.random(cross.shape)
    basis *= cross.sum() / (gram @ basis).sum()
    for _ in range(_NMF_ROUNDS):
        basis = nnls(*target.normal_equations(factor), basis)
        factor = nnls(basis @ basis.T, target.project(basis).T, factor.T).T
    return factor, basis
