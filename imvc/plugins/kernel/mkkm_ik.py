"""MKKM-IK: multiple kernel k-means that imputes the kernels as it clusters."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.subspaces import improve_eigen
from imvc.plugins.kernel.imputed import ImputedKernel, KernelWeights, weighted_sum


class MkkmIk(Fusion):
    """Alternate between relaxed kernel k-means, imputing the kernels, and weighting them.

    Liu, Li, Wang, Dou, Yin and Zhu, "Multiple Kernel k-Means with Incomplete Kernels", AAAI 2017;
    also known as IMKKC. From zero-filled kernels,

        min  tr(Σ_v β_v² K_v (I - H Hᵀ))

    over orthonormal H, view weights β on the simplex, and positive semidefinite K_v that keep
    their observed blocks. No completed kernel is stored.

    Departures: after the first round, H takes one Krylov step towards the leading eigenvectors.
    See also `balance`.

    Parameters
    ----------
    balance : bool
        Scale kernel v by (n / n_v)² first, so that a view gains no weight by missing samples.
        False is the paper's rule. They agree when all views miss equally many.
    ridge : float
        Keeps the imputation's linear system invertible.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.KERNELS,)

    balance: bool = True
    ridge: Positive = 1e-3
    max_iter: Count = 30
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        kernels = [ImputedKernel(view.values, view.rows, views.n_samples) for view in views]
        weights = KernelWeights(views, context.n_clusters, self.balance)
        combined = weighted_sum(kernels, weights.coefficients)
        _, embedding = top_eigen(combined, context.n_clusters, floor=0, tol=1e-3)

        def step() -> float:
            nonlocal embedding
            losses = np.array([kernel.impute(embedding, self.ridge) for kernel in kernels])
            objective = weights.update(losses)
            _, embedding = improve_eigen(weighted_sum(kernels, weights.coefficients), embedding)
            return objective

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        return Consensus(embedding=embedding, view_weights=weights.beta)
