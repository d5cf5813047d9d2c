"""Auto-weighted multiple graph learning."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.graphs import normalized_affinity, symmetrize


class Amgl(Fusion):
    """Embed the graphs together, weighting each by how smooth the embedding is on it.

    Nie, Li and Li, "Parameter-Free Auto-Weighted Multiple Graph Learning", IJCAI 2016. With L_v a
    view's normalised Laplacian, it minimises ::

        sum_v sqrt(tr(F' L_v F))    with F' F = I

    by turns of an eigenproblem and the weights 1 / (2 sqrt(tr(F' L_v F))).

    Departure: a small constant under the root keeps the weight of a disconnected graph finite.

    Parameters
    ----------
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    needs_complete = True

    max_iter: Count = 100
    tol: NonNegative = 1e-5

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        affinities = [normalized_affinity(symmetrize(view.values)) for view in views]
        weights, embedding = np.ones(len(views)), None

        def step() -> float:
            nonlocal weights, embedding
            shares = weights / weights.sum()
            fused = sum(share * each for share, each in zip(shares, affinities, strict=True))
            _, embedding = top_eigen(fused, k, start=embedding, floor=-1)
            traces = np.array([k - np.vdot(embedding, each @ embedding) for each in affinities])
            roots = np.sqrt(np.maximum(traces, 0) + 1e-12)
            weights = 1 / (2 * roots)
            return float(roots.sum())

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=embedding, view_weights=weights)
