"""EE-IMVC and its regularised form: late fusion with learned view weights."""

from typing import Literal

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.linalg import polar
from imvc.numerics.subspaces import shared_basis
from imvc.plugins.kernel.embedding import (
    EMBEDDABLE,
    aligned_with,
    average_partition,
    base_partitions,
)


class EeImvc(Fusion):
    """Impute the missing rows of the views' partitions from their weighted consensus.

    Liu et al., "Efficient and Effective Incomplete Multi-view Clustering", AAAI 2019, and
    "Efficient and Effective Regularized Incomplete Multi-view Clustering", IEEE TPAMI 43(8), 2021.
    The observed rows of H_v are the leading eigenvectors of view v, and H_0 are those of the
    zero-filled average kernel:

        max  tr(Hᵀ (Σ_v β_v H_v W_v + λ H_0))

    over orthonormal H, W_v and missing rows of H_v, and β ≥ 0 with ‖β‖ = 1. The view weights are β.

    Departures: the rotations W_v start aligned with H_0 or, for λ = 0, with the result of
    `late-fusion`. Graphs and features are taken as well as kernels.

    Parameters
    ----------
    regularization : float
        λ: the pull towards H_0. 0 gives the unregularised method of the 2019 paper.
    init : {"aligned", "paper"}
        The rotations' start. The paper's is the identity, and so depends on the signs of
        eigenvectors.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = EMBEDDABLE

    regularization: NonNegative = 1.0
    init: Literal["aligned", "paper"] = "aligned"
    max_iter: Count = 100
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        partitions = base_partitions(views, k)
        gaps = [np.flatnonzero(~observed) for observed in views.mask.T]
        weights = np.full(len(views), len(views) ** -0.5)
        consensus = shared_basis(partitions, k)
        if self.regularization:
            consensus = average_partition(views, k, start=consensus)
        prior = self.regularization * consensus
        aligned = partitions if self.init == "paper" else aligned_with(partitions, consensus)

        def step() -> float:
            nonlocal consensus, weights
            consensus = polar(prior + sum(w * a for w, a in zip(weights, aligned, strict=True)))
            for v, gap in enumerate(gaps):
                # Only the products H_v W_v matter, so each rotation is folded into its partition.
                aligned[v] = aligned[v] @ polar(aligned[v].T @ consensus)
                if len(gap):
                    aligned[v][gap] = polar(consensus[gap])
            agreements = np.maximum([np.vdot(consensus, a) for a in aligned], 1e-12)
            weights = agreements / np.linalg.norm(agreements)
            return float(weights @ agreements + np.vdot(consensus, prior))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        return Consensus(embedding=consensus, view_weights=weights)
