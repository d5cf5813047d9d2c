"""Multi-view kernel k-means with learned view weights."""

from typing import Annotated

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Range, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.kernels import center_kernel, kernel_factor
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, reciprocal, unit_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import spherical_memberships, spherical_variance, weighted_means
from imvc.numerics.simplex import power_weights


class Mvkkm(Fusion):
    """Kernel k-means on a weighted sum of kernels, with more weight where clusters are tight.

    Tzortzis and Likas, "Kernel-based Weighted Multi-view Clustering", ICDM 2012. Each kernel is
    divided by its mean squared distance. With J_v the within-cluster scatter in the feature space
    of view v,

        min  Σ_v w_v^p J_v   over the labels, and view weights w on the simplex.

    Kernel k-means runs as ordinary k-means on the kernels' factors. The embedding is the first
    combined kernel's principal components.

    Departures: it starts from k-means on the unit rows of that embedding, not from global kernel
    k-means. A constant view, which has no scatter, gets no weight.

    Parameters
    ----------
    power : float
        p: near 1 one view takes all the weight, and large values make the weights equal.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.KERNELS,)
    gives = Kind.MEMBERSHIPS
    needs_complete = True

    power: Annotated[float, Range(1, strict=True)] = 4.0
    max_iter: Count = 30
    tol: NonNegative = 1e-6

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        kernels = [center_kernel(view.values) for view in views]
        factors = list(map(kernel_factor, kernels))
        spreads = np.array([2 * kernel.diagonal().mean() for kernel in kernels], dtype=float)
        owners = np.repeat(np.arange(len(views)), [factor.shape[1] for factor in factors])
        points = np.hstack(factors) * reciprocal(np.sqrt(spreads))[owners]
        usable = spreads > 0 if spreads.any() else spreads == 0
        weights = usable / usable.sum()
        embedding = points @ principal_axes(points, k)[1]
        labels = kmeans(unit_rows(embedding), k, context.rng).labels
        centres = weighted_means(points, one_hot(labels, k))

        def stretch() -> np.ndarray:
            return ((weights / weights.max()) ** (self.power / 2))[owners]

        def step() -> float:
            nonlocal centres
            found = kmeans(points * stretch(), k, context.rng, start=centres * stretch())
            members = one_hot(found.labels, k)
            centres = weighted_means(points, members)
            scatters = len(points) / 2 - np.bincount(owners, members.sum(axis=0) @ centres**2)
            weights[usable] = power_weights(scatters[usable], self.power)
            return float(weights**self.power @ scatters)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        distances = squared_distances(points * stretch(), centres * stretch())
        memberships = spherical_memberships(distances, spherical_variance(distances))
        return Consensus(embedding, None, memberships, weights)
