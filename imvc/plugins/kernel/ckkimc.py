"""CKKIMC: kernel k-means in every view, pulled towards a consensus."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.subspaces import improve_eigen, overlap, pulled_towards, shared_basis
from imvc.plugins.kernel.embedding import base_partitions
from imvc.plugins.kernel.imputed import ImputedKernel


class Ckkimc(Fusion):
    """Cluster and impute each kernel by an embedding of its own, which a consensus attracts.

    Ye, Liu, Liu and Yin, "Consensus Kernel K-Means Clustering for Incomplete Multiview Data",
    Computational Intelligence and Neuroscience, 2017. From zero-filled kernels,

        min  Σ_v tr(K_v (I - H_v H_vᵀ)) - λ ‖H_vᵀ H‖²

    over orthonormal H_v and H, and positive semidefinite K_v that keep their observed blocks.

    Departure: in each round, H_v takes one Krylov step towards its leading eigenvectors.

    Parameters
    ----------
    agreement : float
        λ, as a multiple of the mean leading eigenvalue of the kernels, with which it competes.
    ridge : float
        Keeps the imputation's linear system invertible.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.KERNELS,)

    agreement: NonNegative = 1.0
    ridge: Positive = 1e-3
    max_iter: Count = 30
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        kernels = [ImputedKernel(view.values, view.rows, views.n_samples) for view in views]
        bases = base_partitions(views, k)
        captured = [np.vdot(b, kernel @ b) for kernel, b in zip(kernels, bases, strict=True)]
        pull = self.agreement * float(np.mean(captured)) / k
        consensus = shared_basis(bases, k)

        def step() -> float:
            nonlocal consensus
            loss = 0.0
            for v, kernel in enumerate(kernels):
                _, bases[v] = improve_eigen(pulled_towards(kernel, consensus, pull), bases[v])
                loss += kernel.impute(bases[v], self.ridge)
            consensus = shared_basis(bases, k)
            # The constant k keeps the objective positive, so that its relative change has meaning.
            return loss + pull * sum(k - overlap(basis, consensus) for basis in bases)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=consensus)
