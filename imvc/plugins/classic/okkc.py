"""Optimised kernel k-means."""

from typing import Annotated

import numpy as np
import scipy.linalg

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Range, Views
from imvc.numerics.eigen import dense_top_eigen, orthonormal
from imvc.numerics.kernels import center_kernel, kernel_factor
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, one_hot, unit_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import spherical_memberships, spherical_variance
from imvc.numerics.types import Array


class Okkc(Fusion):
    """Alternate k-means on a weighted sum of kernels with learning the weights for its labels.

    After Yu, Tranchevent, Liu, Glänzel, Suykens, De Moor and Moreau, "Optimized Data Fusion for
    Kernel k-Means Clustering", IEEE TPAMI 34(5), 2012. The scheme is as recalled, and could not be
    checked against the paper or its code. With centred kernels K_v, and Y the indicator with unit
    columns, the loss of a least-squares SVM is

        min  ρ tr(Y' (Σ_v θ_v K_v + ρ I)⁻¹ Y)   over labels, and θ ≥ 0 with Σ_v θ_v^δ = 1.

    Labels come from k-means on the sum's n_clusters - 1 leading eigenvectors, the embedding.

    Departures: this one objective for both steps is ours, and new labels are kept only if they
    lower it. The weights follow the fixed point of multiple kernel learning, not a semi-infinite
    programme, and ρ is given. Rounds work in the span of the kernels' factors.

    Parameters
    ----------
    norm : float
        δ: 1 tends to pick few views, and large values make the weights equal.
    ridge : float
        ρ over n_samples / n_clusters, for kernels with a unit diagonal.
    n_init : int
        Restarts of each k-means.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.KERNELS,)
    gives = Kind.MEMBERSHIPS
    needs_complete = True

    norm: Annotated[float, Range(1)] = 2.0
    ridge: Positive = 0.1
    n_init: Count = 5
    max_iter: Count = 20
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k, ridge = context.n_clusters, self.ridge * views.n_samples / context.n_clusters
        factors = [kernel_factor(center_kernel(view.values)) for view in views]
        basis = orthonormal(np.hstack(factors, dtype=float))
        kernels = np.array([(part := basis.T @ factor) @ part.T for factor in factors])
        weights = np.full(len(views), len(views) ** (-1 / self.norm))

        def cluster(fused: Array) -> tuple[Consensus, Array]:
            """Return a partition, and its indicator's coordinates in the basis."""
            embedding = basis @ dense_top_eigen(fused, max(k - 1, 1))[1]
            found = kmeans(embedding, k, context.rng, n_init=self.n_init)
            distances = squared_distances(embedding, found.centres)
            memberships = spherical_memberships(distances, spherical_variance(distances))
            indicator = unit_rows(one_hot(found.labels, k).T)
            return Consensus(embedding, None, memberships), (indicator @ basis).T

        def assess(fused: Array, targets: Array) -> tuple[float, Array]:
            """Return the objective, to which the part of Y outside the basis adds its square."""
            duals = scipy.linalg.solve(fused + ridge * np.eye(len(fused)), targets, assume_a="pos")
            return float(k + np.vdot(targets, ridge * duals - targets)), duals

        fused = np.tensordot(weights, kernels, axes=1)
        result, targets = cluster(fused)
        _, duals = assess(fused, targets)

        def step() -> float:
            nonlocal weights, result, targets, duals
            margins = np.maximum(np.sum(kernels @ duals * duals, axis=(1, 2)), TINY)
            weights = (weights**2 * margins) ** (1 / (self.norm + 1))
            weights /= np.linalg.norm(weights, self.norm)
            fused = np.tensordot(weights, kernels, axes=1)
            loss, duals = assess(fused, targets)
            rival, rival_targets = cluster(fused)
            rival_loss, rival_duals = assess(fused, rival_targets)
            if rival_loss <= loss:
                loss, result, targets, duals = rival_loss, rival, rival_targets, rival_duals
            return loss

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return result.replace(view_weights=weights)
