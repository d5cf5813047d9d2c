"""GPMVC."""

import numpy as np

from imvc import Context, Kind, NonNegative, Views
from imvc.numerics.graphs import laplacian, symmetrize
from imvc.numerics.types import Array
from imvc.plugins.factorization.private import PrivateNmf, PrivateState
from imvc.plugins.factorization.targets import Target


class Gpmvc(PrivateNmf):
    """Graph-regularised NMF of each view's observed rows, pulled towards a consensus.

    Rai, Negi, Chaudhury and Deshmukh, "Partial Multi-View Clustering using Graph Regularized
    NMF", ICPR 2016. L_v is the Laplacian of view v's graph. With everything non-negative, minimise

        sum_v |X_v - P_v U_v|^2 + pull |P_v - P[rows_v]|^2 + smoothness tr(P_v' L_v P_v).

    Departures: views keep the scale that they arrive in. The rows of U_v are constrained to the
    view's mean row sum, where the authors rescale after each step, so the objective never rises.
    The solver is coordinate descent. It returns its last round; the authors' program picks a
    round by the true labels.

    Parameters
    ----------
    pull : float
        The weight of the consensus term.
    smoothness : float
        The weight of the graph term: how alike the factors of neighbours are made.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, a random factor, or the paper's, which factorises each
        view alone (here without its graph).
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    takes = (Kind.GRAPHS,)
    also_reads = Kind.FEATURES

    smoothness: NonNegative = 0.03

    def start(self, views: Views, context: Context) -> PrivateState:
        assert views.source is not None
        state = super().start(views.source, context)
        state.auxiliary = [laplacian(symmetrize(view.values)) for view in views]
        return state

    def start_as_published(self, state: PrivateState, context: Context) -> None:
        for view, factor in enumerate(state.factors):
            state.factorize(view, context.rng.random(factor.shape), context)

    def targets(self, views: Views) -> list[Target]:
        return [Target(view) for view in views]

    def majorize(self, state: PrivateState, view: int) -> tuple[Array, Array]:
        # A Laplacian is at most twice its diagonal, and that bound separates the rows.
        graph_laplacian, factor = state.auxiliary[view], state.factors[view]
        bound = 2 * graph_laplacian.diagonal()
        push = bound[:, None] * factor - graph_laplacian @ factor
        return self.smoothness * bound, self.smoothness * push

    def penalty(self, state: PrivateState) -> float:
        parts = zip(state.auxiliary, state.factors, strict=True)
        return self.smoothness * sum(np.vdot(matrix @ own, own) for matrix, own in parts)
