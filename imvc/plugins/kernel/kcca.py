"""Kernel canonical correlation analysis."""

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.canonical import canonical_maps
from imvc.numerics.kernels import kernel_factor


class Kcca(Fusion):
    """Project complete kernels on the directions along which they correlate most.

    Blaschko and Lampert, "Correlational Spectral Clustering", CVPR 2008. For centred kernels,

        max  Σ_{u≠v} a_uᵀ K_u K_v a_v   subject to   Σ_v a_vᵀ (K_v² + κ_v K_v) a_v = 1,

    which for two views is the paper's problem with τ = κ / (1 + κ).

    Departures: the paper clusters one view's scores K_v a_v; the embedding here is their mean over
    the views. Each kernel is cut to its leading eigenpairs. One view gives kernel PCA.

    Parameters
    ----------
    regularization : float
        κ_v, as a share of the largest eigenvalue of K_v. Near 0, kernels of full rank correlate
        perfectly whatever the data.
    n_components : int or None
        Dimensions of the embedding; None is the number of clusters.
    max_rank : int
        Eigenpairs kept of each kernel; never fewer than twice `n_components`.
    """

    takes = (Kind.KERNELS,)
    needs_complete = True

    regularization: NonNegative = 1.0
    n_components: Count | None = None
    max_rank: Count = 100

    def fit(self, views: Views, context: Context) -> Consensus:
        factors = [kernel_factor(view.values) for view in views]
        width = self.n_components or context.n_clusters
        rank = max(self.max_rank, 2 * width)
        means, maps = canonical_maps(factors, width, self.regularization, rank)
        scores = sum(f @ a - mean @ a for f, mean, a in zip(factors, means, maps, strict=True))
        return Consensus(embedding=scores / len(views))
