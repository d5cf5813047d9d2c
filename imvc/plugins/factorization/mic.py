"""MIC."""

import numpy as np

from imvc import NonNegative, Views
from imvc.numerics.linalg import row_squares
from imvc.numerics.types import Array
from imvc.plugins.factorization.private import PrivateNmf, PrivateState
from imvc.plugins.factorization.targets import FilledTarget, Target


class Mic(PrivateNmf):
    """Weighted NMF of each mean-filled view, pulled towards a consensus.

    Shao, He and Yu, "Multiple Incomplete Views Clustering via Weighted Nonnegative Matrix
    Factorization with L2,1 Regularization", ECML PKDD 2015. W_v weights an observed row by 1, and
    a filled one by the share of samples that have the view. With everything non-negative, minimise

        sum_v |W_v (X_v - P_v U_v)|^2 + pull |W_v (P_v - P)|^2 + sparsity |P_v|_2,1.

    Departures: views keep the scale that they arrive in. The rows of U_v are constrained to the
    view's mean row sum, where the authors rescale after each step, so the objective never rises.
    The solver is coordinate descent, not multiplicative updates.

    Parameters
    ----------
    pull : float
        The paper's alpha: how strongly each view's factor is drawn to the consensus.
    sparsity : float
        The paper's beta: the penalty on the length of each row of a factor.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, a random factor, or the paper's, which is that of
        ``multinmf``.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    sparsity: NonNegative = 0.01

    def targets(self, views: Views) -> list[Target]:
        n = views.n_samples
        return [FilledTarget(view, n, (view.n_observed / n) ** 2) for view in views]

    def majorize(self, state: PrivateState, view: int) -> tuple[Array, float]:
        lengths = np.maximum(np.sqrt(row_squares(state.factors[view])), 1e-12)
        return self.sparsity / (2 * lengths * state.targets[view].weights), 0.0

    def penalty(self, state: PrivateState) -> float:
        return self.sparsity * sum(np.sqrt(row_squares(own)).sum() for own in state.factors)
