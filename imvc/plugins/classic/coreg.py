"""Co-regularised spectral clustering, in its pairwise and centroid forms."""

from itertools import combinations

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.kernels import kernel_eigen, normalized_kernel
from imvc.numerics.subspaces import improve_eigen, overlap, pulled_towards, shared_basis
from imvc.numerics.types import Array, Matrix


class CoRegularized(Fusion):
    """What the two forms share."""

    takes = (Kind.KERNELS,)
    needs_complete = True

    agreement: NonNegative = 0.01
    max_iter: Count = 10
    tol: NonNegative = 1e-6


def _start(views: Views, k: int) -> tuple[list[Matrix], list[Array]]:
    affinities = [normalized_kernel(view.values) for view in views]
    return affinities, [kernel_eigen(affinity, k)[1] for affinity in affinities]


class CoregPairwise(CoRegularized):
    """Spectral embeddings of all views, each rewarded for agreeing with every other.

    Kumar, Rai and Daumé III, "Co-regularized Multi-view Spectral Clustering", NIPS 2011. With N_v
    the normalised kernel of view v,

        max  Σ_v tr(U_vᵀ N_v U_v) + λ Σ_{u<v} ‖U_uᵀ U_v‖²   over orthonormal U_v.

    Departures: the embedding is all U_v side by side, where the paper clusters the most
    informative view's. In each round, U_v takes one Krylov step towards its leading eigenvectors.

    Parameters
    ----------
    agreement : float
        λ.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    def fit(self, views: Views, context: Context) -> Consensus:
        affinities, bases = _start(views, context.n_clusters)

        def step() -> float:
            for v in range(len(views)) if len(views) > 1 else ():
                others = np.hstack(bases[:v] + bases[v + 1 :])
                pulled = pulled_towards(affinities[v], others, self.agreement)
                _, bases[v] = improve_eigen(pulled, bases[v])
            fit = sum(np.vdot(b, a @ b) for a, b in zip(affinities, bases, strict=True))
            return float(fit + self.agreement * sum(overlap(*p) for p in combinations(bases, 2)))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=np.hstack(bases))


class CoregCentroid(CoRegularized):
    """Spectral embeddings of all views, each rewarded for agreeing with one consensus.

    Kumar, Rai and Daumé III, "Co-regularized Multi-view Spectral Clustering", NIPS 2011; also known
    as CCo-MVSC. With N_v the normalised kernel of view v,

        max  Σ_v tr(U_vᵀ N_v U_v) + λ ‖U_vᵀ U*‖²   over orthonormal U_v and U*.

    The embedding is U*.

    Departures: all views share one λ. In each round, U_v takes one Krylov step towards its leading
    eigenvectors.

    Parameters
    ----------
    agreement : float
        λ.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    def fit(self, views: Views, context: Context) -> Consensus:
        affinities, bases = _start(views, context.n_clusters)
        centroid = shared_basis(bases, context.n_clusters)

        def step() -> float:
            nonlocal centroid
            for v, affinity in enumerate(affinities):
                pulled = pulled_towards(affinity, centroid, self.agreement)
                _, bases[v] = improve_eigen(pulled, bases[v])
            centroid = shared_basis(bases, context.n_clusters)
            return sum(
                float(np.vdot(basis, affinity @ basis)) + self.agreement * overlap(basis, centroid)
                for affinity, basis in zip(affinities, bases, strict=True)
            )

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=centroid)
