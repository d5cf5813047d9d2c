"""OS-LF-IMVC: late fusion that learns the labels themselves."""

from typing import Literal

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, polar, unit_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import nearest_members, spherical_memberships, spherical_variance
from imvc.numerics.subspaces import shared_basis
from imvc.numerics.types import Array
from imvc.plugins.kernel.embedding import aligned_with, average_partition, base_partitions


class OsLfImvc(Fusion):
    """Align the views' partitions with one-hot labels, while imputing their missing rows.

    Zhang, Liu, Wang, Liu, Dai and Zhu, "One-Stage Incomplete Multi-view Clustering via Late
    Fusion", ACM Multimedia 2021. The observed rows of H_v are the leading eigenvectors of view v,
    and H_0 are those of the zero-filled average kernel:

        max  tr((Y C)ᵀ (Σ_v β_v H_v R_v + λ H_0))

    over labels Y, rotations C and R_v, orthonormal missing rows of H_v, and β ≥ 0 with ‖β‖ = 1.
    The view weights are β. The objective is that of the authors' program.

    Departures: a centred kernel separates c clusters in c - 1 directions, so the constant vector
    stands in for the last eigenvector. R_v start aligned with H_0, and Y from k-means on the
    weighted sum. An empty cluster takes the worst-fitted sample.

    Parameters
    ----------
    regularization : float
        λ: the pull towards H_0.
    init : {"aligned", "paper"}
        The rotations' start. The paper's is the identity, and so depends on the signs of
        eigenvectors.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.KERNELS,)
    gives = Kind.MEMBERSHIPS

    regularization: NonNegative = 1.0
    init: Literal["aligned", "paper"] = "aligned"
    max_iter: Count = 100
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        partitions = base_partitions(views, k)
        prior = average_partition(views, k, start=shared_basis(partitions, k))
        prior = _with_constant(prior, np.ones(views.n_samples))
        partitions = list(map(_with_constant, partitions, views.mask.T, strict=True))
        # Only the products H_v R_v matter, so each rotation is folded into its partition.
        aligned = partitions if self.init == "paper" else aligned_with(partitions, prior)
        gaps = [np.flatnonzero(~observed) for observed in views.mask.T]
        weights = np.full(len(views), len(views) ** -0.5)
        fused = np.tensordot(weights, aligned, 1) + self.regularization * prior
        members = one_hot(kmeans(unit_rows(fused), k, context.rng).labels, k)
        centres = polar(members.T @ fused)

        def step() -> float:
            nonlocal members, centres, weights, fused
            target = members @ centres
            for v, gap in enumerate(gaps):
                aligned[v] = aligned[v] @ polar(aligned[v].T @ target)
                if len(gap):
                    aligned[v][gap] = polar(target[gap])
            agreements = np.maximum([np.vdot(target, a) for a in aligned], 1e-12)
            weights = agreements / np.linalg.norm(agreements)
            fused = np.tensordot(weights, aligned, 1) + self.regularization * prior
            members = nearest_members(squared_distances(fused, centres))
            centres = polar(members.T @ fused)
            return float(np.vdot(members @ centres, fused))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        distances = squared_distances(unit_rows(fused), centres)
        memberships = spherical_memberships(distances, spherical_variance(distances))
        return Consensus(embedding=fused, memberships=memberships, view_weights=weights)


def _with_constant(vectors: Array, observed: Array) -> Array:
    return np.column_stack([observed / np.sqrt(observed.sum()), vectors[:, :-1]])
