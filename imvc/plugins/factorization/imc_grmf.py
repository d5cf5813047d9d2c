"""IMC-GRMF."""

import numpy as np

from imvc import Context, Kind, NonNegative, Positive, Views
from imvc.numerics.linalg import polar, reciprocal, soft_threshold
from imvc.numerics.types import Array
from imvc.plugins.factorization.private import PrivateFactors, PrivateState
from imvc.plugins.factorization.start import first_scores
from imvc.plugins.factorization.targets import SmoothedTarget, Target


class ImcGrmf(PrivateFactors):
    """Orthogonal factorisation in which each sample's factor must also rebuild its neighbours.

    Wen, Zhang, Xu and Zhong, "Incomplete Multi-view Clustering via Graph Regularized Matrix
    Factorization", ECCV Workshops 2018. S_v is view v's graph. With U_v U_v' = I, minimise

        sum_v sum_ij S_v[j, i] |x_vi - P_v[j] U_v|^2 + pull |P_v - P[rows_v]|^2 + sparsity |P_v|_1.

    Departures: the paper ties the samples that have all views; this ties any with two or more. A
    view with fewer columns than there are clusters counts as padded with zeros.

    Parameters
    ----------
    pull : float
        The paper's lambda_1: how strongly each view's factor is drawn to the consensus.
    sparsity : float
        The paper's lambda_2: the penalty on the factors' absolute values.
    init : {"shared", "random", "paper"}
        The start: the principal scores of all views together, or a random factor, which is the
        paper's.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    takes = (Kind.GRAPHS,)
    also_reads = Kind.FEATURES

    pull: Positive = 10.0
    sparsity: NonNegative = 1e-3
    tol: NonNegative = 1e-5

    def start(self, views: Views, context: Context) -> PrivateState:
        assert views.source is not None
        pairs = zip(views.source, views, strict=True)
        targets: list[Target] = [SmoothedTarget(view, graph.values) for view, graph in pairs]
        scores = first_scores(views.source, context, self.init)
        state = PrivateState.of(targets, scores, [None] * len(views))
        state.ties = [np.ones(view.n_observed) for view in views]
        # A sample with one view is its own consensus, so a pull would only hold it back.
        state.auxiliary = [self.pull * (views.counts[view.rows, None] > 1) for view in views]
        return state

    def solve_basis(self, basis: Array, gram: Array, cross: Array) -> Array:
        return polar(cross.T).T

    def basis_gram(self, basis: Array) -> Array:
        return np.eye(len(basis))

    def solve_factor(self, state: PrivateState, view: int, gram: Array, projected: Array) -> Array:
        target, pulls = state.targets[view], state.auxiliary[view]
        degrees = target.weights[:, None]
        drawn = degrees * projected + pulls * state.consensus[target.rows]
        return soft_threshold(drawn, self.sparsity / 2) * reciprocal(degrees + pulls)

    def penalty(self, state: PrivateState) -> float:
        return self.sparsity * sum(np.abs(own).sum() for own in state.factors)
