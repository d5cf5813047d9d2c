"""LIMKKC: MKKM-IK that aligns each sample with its neighbourhood alone."""

from typing import Annotated

import numpy as np
import scipy.linalg

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Range, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.kernels import kernel_factor
from imvc.numerics.linalg import scatter_rows
from imvc.numerics.subspaces import Operator, improve_eigen
from imvc.numerics.types import Array
from imvc.plugins.kernel.imputed import KernelWeights

_RIDGE = 1e-4


def shared_neighborhoods(kernel: Array, size: int) -> Array:
    """Count the neighbourhoods, each a sample and its most similar others, that hold each pair."""
    scores = -kernel
    np.fill_diagonal(scores, -np.inf)
    members = np.zeros_like(kernel)
    np.put_along_axis(members, np.argpartition(scores, size - 1, axis=1)[:, :size], 1, axis=1)
    return members.T @ members


class Limkkc(Fusion):
    """Multiple kernel k-means with imputation, in which only neighbours are compared.

    Zhu et al., "Localized Incomplete Multiple Kernel k-means", IJCAI 2018; also known as LI-MKKM.
    With C_ij the number of neighbourhoods that hold both i and j in the first combined kernel,

        min  tr(Σ_v β_v² K_v (C ∘ (I - H Hᵀ))) / n

    over orthonormal H, view weights β on the simplex, and positive semidefinite K_v that keep
    their observed blocks. It holds a few n x n matrices, in single precision.

    Departures: a sample belongs to its own neighbourhood, or one that is nobody's neighbour would
    have no place in H. After the first round, H takes one Krylov step towards the leading
    eigenvectors. See also `balance`.

    Parameters
    ----------
    neighborhood : float or None
        τ: the share of the samples in each neighbourhood. None is min(0.5, 2 / n_clusters).
    balance : bool
        Scale kernel v by (n / n_v)² first, so that a view gains no weight by missing samples.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.KERNELS,)

    neighborhood: Annotated[float, Range(0, 1, strict=True)] | None = None
    balance: bool = True
    max_iter: Count = 30
    tol: NonNegative = 1e-4

    def memory(self, views: Views, n_clusters: int) -> float:
        return 28.0 * views.n_samples**2

    def fit(self, views: Views, context: Context) -> Consensus:
        n, k = views.n_samples, context.n_clusters
        weights = KernelWeights(views, k, self.balance)
        factors = [scatter_rows(kernel_factor(view.values), view.rows, n) for view in views]
        owners = np.repeat(np.arange(len(views)), [factor.shape[1] for factor in factors])
        stacked = np.hstack(factors)
        unit = np.abs(stacked).max() or 1.0
        observed = (stacked / unit).astype(np.float32)
        filled = observed.copy()

        def combined() -> Array:
            weighted = filled * np.sqrt(weights.coefficients, dtype=np.float32)[owners]
            return weighted @ weighted.T

        size = int(np.clip(round((self.neighborhood or min(0.5, 2 / k)) * n), min(n, 3), n))
        first = combined()
        counts = shared_neighborhoods(first, size) / n
        first *= counts
        single = Operator(n, lambda block: (first @ block.astype(np.float32)).astype(np.float64))
        embedding = top_eigen(single, k, floor=0)[1].astype(np.float32)

        def step() -> float:
            nonlocal embedding
            cost = embedding @ -embedding.T
            cost.flat[:: n + 1] += 1
            cost *= counts
            losses = _impute(cost, observed, filled, owners, views.mask)
            objective = weights.update(losses * unit**2)
            local = combined()
            _, embedding = improve_eigen(np.multiply(local, counts, out=local), embedding)
            return objective

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        return Consensus(embedding=embedding.astype(np.float64), view_weights=weights.beta)


def _impute(cost: Array, observed: Array, filled: Array, owners: Array, mask: Array) -> Array:
    """Set each factor's missing rows in `filled` so that tr(Fᵀ cost F) is least; return those."""
    images, losses = cost @ observed, np.zeros(mask.shape[1])
    for v in range(len(losses)):
        gap = np.flatnonzero(~mask[:, v])
        columns = slice(*np.searchsorted(owners, [v, v + 1]))
        losses[v] = (observed[:, columns] * images[:, columns]).sum(dtype=np.float64)
        if len(gap):
            system = cost[gap][:, gap]
            system.flat[:: len(gap) + 1] += _RIDGE
            root = scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False)
            rows = -scipy.linalg.cho_solve(root, images[gap, columns], check_finite=False)
            filled[gap, columns] = rows
            losses[v] += (rows * (images[gap, columns] - _RIDGE * rows)).sum(dtype=np.float64)
    return np.maximum(losses, 0)
