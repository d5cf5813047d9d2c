"""DAIMC."""

import numpy as np

from imvc import Context, Count, NonNegative, Positive, View, Views
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, one_hot, reciprocal, row_squares
from imvc.numerics.nmf import mixed_nnls
from imvc.numerics.types import Array
from imvc.plugins.factorization.shared import FactorProblem, SharedFactor, SharedState
from imvc.plugins.factorization.start import first_memberships

_SWEEPS = 3


class Daimc(SharedFactor):
    """Semi-NMF of the observed rows, with bases aligned by a row-sparse regression.

    Hu and Chen, "Doubly Aligned Incomplete Multi-view Clustering", IJCAI 2018. With P >= 0, whose
    columns are rescaled to sum 1 after each round, minimise

        sum_v |X_v - P[rows_v] U_v|^2 + alignment (|U_v B_v - I|^2 + sparsity |B_v|_2,1).

    Departures: P is found by coordinate descent, not multiplicative updates. The steps for U_v and
    B_v are the paper's, solved in systems whose size is the number of clusters.

    Parameters
    ----------
    alignment : float
        The paper's alpha: the weight of the regression that aligns the bases.
    sparsity : float
        The paper's beta: how few features that regression may use.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, a random factor, or the paper's, which averages the
        views' own k-means labels without matching them.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    alignment: NonNegative = 10.0
    sparsity: Positive = 1.0
    max_iter: Count = 30
    tol: NonNegative = 1e-3

    def start(self, views: Views, context: Context) -> SharedState:
        if self.init == "paper":
            mixture = np.mean([_own_clusters(v, views.n_samples, context) for v in views], 0) + 0.1
        else:
            mixture = first_memberships(views, context, self.init)
        state = SharedState.of(views, mixture / mixture.sum(axis=0))
        state.auxiliary = [np.zeros(basis.shape[::-1]) for basis in state.bases]
        return state

    def solve_basis(self, state: SharedState, view: int, gram: Array, cross: Array) -> Array:
        regression = state.auxiliary[view]
        cross = cross + self.alignment * regression.T
        return solve_sylvester(gram, np.sqrt(self.alignment) * regression, cross)

    def solve_factor(self, state: SharedState, problem: FactorProblem) -> Array:
        return mixed_nnls(problem.grams, problem.mask, problem.cross.T, state.factor.T, _SWEEPS).T

    def solve_auxiliary(self, state: SharedState) -> None:
        sums = state.factor.sum(axis=0)
        state.factor = state.factor * reciprocal(sums)
        state.bases = [basis * sums[:, None] for basis in state.bases]
        state.auxiliary = list(
            map(self.solve_regression, state.bases, state.auxiliary, strict=True)
        )

    def solve_regression(self, basis: Array, previous: Array) -> Array:
        """Take one reweighted least-squares step for B_v; the first is nearly unpenalised."""
        if previous.any():
            spreads = 2 / self.sparsity * np.sqrt(row_squares(previous) + TINY)
        else:
            spreads = np.full(len(previous), 1e5 / (np.vdot(basis, basis) or 1))
        weighted = basis * spreads
        return weighted.T @ np.linalg.inv(weighted @ basis.T + np.eye(len(basis)))

    def penalty(self, state: SharedState) -> float:
        total = 0.0
        for basis, regression in zip(state.bases, state.auxiliary, strict=True):
            total += np.square(basis @ regression - np.eye(len(basis))).sum()
            total += self.sparsity * np.sqrt(row_squares(regression)).sum()
        return self.alignment * total


def _own_clusters(view: View, n_samples: int, context: Context) -> Array:
    """Return the indicator of one view's k-means; a missing row joins the view's mean."""
    found = kmeans(view.values, min(context.n_clusters, view.n_observed), context.rng)
    mean = view.values.sum(axis=0) / view.n_observed
    labels = np.full(n_samples, row_squares(found.centres - mean).argmin())
    labels[view.rows] = found.labels
    return one_hot(labels, context.n_clusters)


def solve_sylvester(gram: Array, root: Array, cross: Array) -> Array:
    """Solve ``gram @ U + U @ root @ root.T = cross`` for a (d, k) `root`, in O(d k^2)."""
    levels, left = np.linalg.eigh(gram)
    squares, right = np.linalg.eigh(root.T @ root)
    levels = np.maximum(levels, 1e-8 * levels[-1] or 1)[:, None]
    root, rotated = root @ right, left.T @ cross
    # The Woodbury identity, once for each eigenvalue of `gram`.
    rotated -= (rotated @ root / (levels + np.maximum(squares, 0))) @ root.T
    return left @ (rotated / levels)
