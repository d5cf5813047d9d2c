"""LF-IMVC: late fusion that also imputes each view's partition."""

from functools import reduce
from typing import Literal

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.linalg import polar
from imvc.numerics.subspaces import span_coordinates
from imvc.plugins.kernel.embedding import EMBEDDABLE, base_partitions


class LfImvc(Fusion):
    """Align the views' partitions with a consensus, while imputing their missing rows.

    Liu et al., "Late Fusion Incomplete Multi-view Clustering", IEEE TPAMI 41(10), 2019. With Ĥ_v
    the leading eigenvectors of view v, zero where it is missing,

        max  tr(Hᵀ Σ_v H_v W_v) + λ Σ_v tr(H_vᵀ Ĥ_v)   over orthonormal H, H_v and W_v.

    Every iterate lies in the span of the Ĥ_v, so the loop runs in coordinates of that span, at a
    cost that does not depend on the number of samples.

    Departures: the rotations W_v start aligned with the result of `late-fusion`. Graphs and
    features are taken as well as kernels.

    Parameters
    ----------
    regularization : float
        λ: how closely each imputed partition keeps to the observed one.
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
    max_iter: Count = 200
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        stacked = np.hstack(base_partitions(views, k))
        mixing, coordinates = span_coordinates(stacked)
        bases = np.hsplit(coordinates, len(views))
        partitions = list(bases)
        # The coordinates are along principal axes, the largest last.
        consensus = np.eye(len(coordinates), k)[::-1]
        rotations = [np.eye(k) if self.init == "paper" else polar(b.T @ consensus) for b in bases]

        def step() -> float:
            nonlocal consensus
            consensus = polar(reduce(np.add, map(np.matmul, partitions, rotations, strict=True)))
            objective = 0.0
            for v, base in enumerate(bases):
                rotations[v] = polar(partitions[v].T @ consensus)
                target = consensus @ rotations[v].T + self.regularization * base
                partitions[v] = polar(target)
                objective += np.vdot(partitions[v], target)
            return objective

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        return Consensus(embedding=stacked @ (mixing @ consensus))
