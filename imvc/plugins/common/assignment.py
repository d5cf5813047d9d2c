"""Turn a consensus into labels."""

import numpy as np

from imvc import Assignment, Consensus, Context, Count, Kind
from imvc.numerics.graphs import spectral_embedding
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, dense, row_squares, stochastic_rows, unit_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import spherical_memberships
from imvc.numerics.types import Matrix


class KMeans(Assignment):
    """k-means on the embedding. Memberships are those of equal spherical Gaussians.

    Parameters
    ----------
    n_init : int
        Restarts; the one with the lowest inertia is kept.
    unit_rows : bool
        Scale the rows to length 1 first.
    """

    n_init: Count = 10
    unit_rows: bool = False

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        points = self._points(consensus)
        found = kmeans(points, context.n_clusters, context.rng, n_init=self.n_init)
        self.centres_ = found.centres
        self.sizes_ = np.bincount(found.labels, minlength=context.n_clusters).astype(float)
        # Only the directions that separate the centres bear on a membership.
        variance = found.inertia / (points.shape[0] * min(points.shape[1], context.n_clusters))
        self.variance_ = max(variance, 1e-12 * float(row_squares(points).mean()), TINY)
        return self.apply(consensus)

    def partial_fit(self, consensus: Consensus, context: Context) -> Consensus:
        """Move the centres by one more chunk; each stands in for the samples that it has had."""
        points, k = dense(self._points(consensus)), len(self.centres_)
        # Earlier stages are still learning, so the older an embedding, the less it counts.
        past = self.sizes_ * self.sizes_.sum() / (self.sizes_.sum() + len(points)) + 1e-3
        weights = np.concatenate([past, np.ones(len(points))])
        pooled = np.vstack([self.centres_, points])
        found = kmeans(pooled, k, context.rng, start=self.centres_, weights=weights)
        self.centres_, self.sizes_ = found.centres, np.bincount(found.labels, weights, k)
        scatter = self.variance_ * past.sum() + found.inertia / min(points.shape[1], k)
        self.variance_ = scatter / weights.sum()
        return self.apply(consensus)

    def apply(self, consensus: Consensus) -> Consensus:
        distances = squared_distances(self._points(consensus), self.centres_)
        return consensus.replace(memberships=spherical_memberships(distances, self.variance_))

    def _points(self, consensus: Consensus) -> Matrix:
        return unit_rows(consensus.embedding) if self.unit_rows else consensus.embedding


class Spectral(Assignment):
    """k-means on the unit rows of the consensus graph's leading eigenvectors.

    Ng, Jordan and Weiss, "On Spectral Clustering: Analysis and an Algorithm", NIPS 2001.

    Parameters
    ----------
    n_init : int
        Restarts of k-means.
    """

    takes = (Kind.AFFINITY,)

    n_init: Count = 10

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        embedding = unit_rows(spectral_embedding(consensus.affinity, context.n_clusters))
        return KMeans(n_init=self.n_init).fit(consensus.replace(embedding=embedding), context)


class Argmax(Assignment):
    """Give each sample its largest membership."""

    takes = (Kind.MEMBERSHIPS,)

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        return self.apply(consensus)

    def apply(self, consensus: Consensus) -> Consensus:
        memberships = stochastic_rows(np.maximum(consensus.memberships, TINY))
        return consensus.replace(memberships=memberships)
