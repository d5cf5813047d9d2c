"""Clustering by canonical correlation analysis."""

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.canonical import canonical_maps


class Cca(Fusion):
    """Project complete views on the directions along which they correlate most.

    Chaudhuri, Kakade, Livescu and Sridharan, "Multi-View Clustering via Canonical Correlation
    Analysis", ICML 2009. If the views are uncorrelated within clusters, the leading k - 1
    directions span the k clusters' means. With C_uv the covariance of views u and v,

        max  Σ_{u≠v} a_uᵀ C_uv a_v   subject to   Σ_v a_vᵀ (C_vv + κ_v I) a_v = 1.

    Departures: the paper has two views and no ridge, and clusters one view's scores; the embedding
    here is their mean over the views. One view gives its principal components.

    Parameters
    ----------
    regularization : float
        κ_v, as a share of the largest eigenvalue of C_vv. At 0, views with about as many columns
        as samples correlate perfectly whatever the data.
    n_components : int or None
        Dimensions of the embedding; None is one fewer than the number of clusters.
    max_rank : int
        Principal components kept of each view; never fewer than twice `n_components`.
    """

    needs_complete = True

    regularization: NonNegative = 1.0
    n_components: Count | None = None
    max_rank: Count = 50

    def fit(self, views: Views, context: Context) -> Consensus:
        width = self.n_components or max(context.n_clusters - 1, 1)
        rank = max(self.max_rank, 2 * width)
        means, self.maps_ = canonical_maps(
            [view.values for view in views], width, self.regularization, rank
        )
        self.offset_ = sum(mean @ axes for mean, axes in zip(means, self.maps_, strict=True))
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        scores = sum(view.values @ axes for view, axes in zip(views, self.maps_, strict=True))
        return Consensus(embedding=(scores - self.offset_) / len(views))
