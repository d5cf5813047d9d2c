"""MKKM-IK-MKC: MKKM-IK in which the kernels also complete each other."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, View, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.kernels import FactoredKernel, kernel_eigen
from imvc.numerics.simplex import simplex_qp
from imvc.numerics.subspaces import Operator, improve_eigen
from imvc.numerics.types import Array
from imvc.plugins.kernel.completion import mean_filled_factor

_EXACT_UP_TO = 250


class MkkmIkMkc(Fusion):
    """Multiple kernel k-means in which each kernel is also rebuilt from the others.

    Liu et al., "Multiple Kernel k-Means with Incomplete Kernels", IEEE TPAMI 42(5), 2020. From
    mean-filled kernels,

        min  tr(Σ_v β_v² K_v (I - H Hᵀ)) + (λ / 2) Σ_v ‖K_v - Σ_{u≠v} β_u K_u‖²

    over orthonormal H, view weights β on the simplex, and positive semidefinite K_v that keep
    their observed blocks. As in the paper, a kernel's step sets the observed block and then drops
    negative eigenvalues. That only approximates the constrained step, so the objective may rise.

    Departures: above 250 samples, each completed kernel keeps only `rank` eigenpairs, which take
    one Krylov step a round. Time and memory are then linear in the samples instead of cubic and
    quadratic.

    Parameters
    ----------
    coupling : float
        λ times the number of samples, since the second term grows that much faster than the first.
    rank : int or None
        Eigenpairs kept of each completed kernel. None is all of them up to 250 samples, and
        otherwise 30 more than the number of clusters.
    max_iter : int
        The most rounds.
    tol : float
        Stop once no view weight changes by more than this.
    """

    takes = (Kind.KERNELS,)

    coupling: Positive = 1.0
    rank: Count | None = None
    max_iter: Count = 10
    tol: NonNegative = 1e-4

    def memory(self, views: Views, n_clusters: int) -> float:
        return 8.0 * views.n_samples * self._rank(views, n_clusters) * (4 * len(views) + 8)

    def fit(self, views: Views, context: Context) -> Consensus:
        n, m, k = views.n_samples, len(views), context.n_clusters
        penalty, rank = self.coupling / n, self._rank(views, k)
        pairs = [kernel_eigen(FactoredKernel(mean_filled_factor(v, n)), rank) for v in views]
        weights, change = np.full(m, 1 / m), np.inf
        embedding = None

        def step() -> float:
            nonlocal embedding, weights, change
            combined = FactoredKernel(np.hstack(_factors(pairs, weights**2)))
            _, embedding = top_eigen(combined, k, start=embedding, floor=0, tol=1e-3)
            for v in np.flatnonzero(~views.mask.all(axis=0)).tolist():
                target = kernel_target(views[v], v, pairs, weights, embedding, penalty)
                values, vectors = improve_eigen(target, pairs[v][1])
                pairs[v] = np.maximum(values, 0), vectors
            updated, objective = best_weights(_factors(pairs, np.ones(m)), embedding, penalty)
            weights, change = updated, np.abs(updated - weights).max()
            return objective

        context.iterate(
            step, max_iter=self.max_iter, tol=0, min_iter=3, until=lambda: change <= self.tol
        )
        return Consensus(embedding=embedding, view_weights=weights)

    def _rank(self, views: Views, n_clusters: int) -> int:
        n = views.n_samples
        return min(n, self.rank or (n if n <= _EXACT_UP_TO else n_clusters + 30))


def kernel_target(
    view: View,
    v: int,
    pairs: list[tuple[Array, Array]],
    weights: Array,
    embedding: Array,
    penalty: float,
) -> Operator:
    """Return the unconstrained best kernel for view `v`, with its observed block put back.

    `pairs` holds every kernel's eigenvalues and eigenvectors.
    """
    m, own = len(pairs), weights[v]
    divisor = 1 + (m - 1) * own**2
    shares = (own + weights - (m - 2) * own * weights) / divisor
    echo = own**2 / (penalty * divisor)
    others = [u for u in range(m) if u != v]
    vectors = np.hstack([embedding, *(pairs[u][1] for u in others)])
    sizes = np.hstack(
        [np.full(embedding.shape[1], echo), *(shares[u] * pairs[u][0] for u in others)]
    )
    gap = np.delete(np.arange(len(embedding)), view.rows)
    seen, unseen = vectors[view.rows], vectors[gap]

    def times(block: Array) -> Array:
        from_seen = sizes[:, None] * (seen.T @ block[view.rows])
        from_unseen = sizes[:, None] * (unseen.T @ block[gap])
        product = np.empty_like(block)
        product[view.rows] = view.values @ block[view.rows] + seen @ from_unseen
        product[gap] = unseen @ (from_seen + from_unseen) - echo * block[gap]
        return product

    return Operator(len(embedding), times)


def best_weights(factors: list[Array], embedding: Array, penalty: float) -> tuple[Array, float]:
    """Return the view weights that minimise the objective, and its value."""
    m = len(factors)
    stacked = np.hstack(factors)
    owned = np.repeat(np.eye(m), [factor.shape[1] for factor in factors], axis=1)
    gram = stacked.T @ stacked
    losses = owned @ (gram.diagonal() - np.square(stacked.T @ embedding).sum(axis=1))
    products = owned @ np.square(gram) @ owned.T
    quadratic = 2 * np.diag(losses) + penalty * (m - 2 + np.eye(m)) * products
    linear = penalty * (products.sum(axis=1) - products.diagonal())
    # A constant view costs nothing at any weight, and would take it all.
    usable = products.diagonal() > 0 if products.any() else np.ones(m, dtype=bool)
    weights = np.zeros(m)
    weights[usable] = simplex_qp(quadratic[np.ix_(usable, usable)], linear[usable])
    objective = (
        weights @ quadratic @ weights / 2 - linear @ weights + penalty * products.trace() / 2
    )
    return weights, float(objective)


def _factors(pairs: list[tuple[Array, Array]], scales: Array) -> list[Array]:
    return [
        vectors * np.sqrt(scale * values)
        for (values, vectors), scale in zip(pairs, scales, strict=True)
    ]
