"""MultiNMF."""

from imvc import Views
from imvc.plugins.factorization.private import PrivateNmf
from imvc.plugins.factorization.targets import FilledTarget, Target


class MultiNmf(PrivateNmf):
    """Factorise each mean-filled view, and pull the factors towards a consensus.

    Liu, Wang, Gao and Han, "Multi-View Clustering via Joint Nonnegative Matrix Factorization",
    SDM 2013. With everything non-negative, and the rows of each U_v of one fixed sum, minimise

        sum_v |X_v - P_v U_v|^2 + pull |P_v - P|^2.

    Departures: the paper takes complete views, so a missing row is the view's mean (never
    stored). It scales each view to sum 1; here views keep the scale that they arrive in, which
    weights their residuals, and the rows of U_v sum to the view's mean row sum. The solver is
    exact coordinate descent, not multiplicative updates.

    Parameters
    ----------
    pull : float
        The paper's lambda: how strongly each view's factor is drawn to the consensus.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, a random factor, or the paper's, which factorises the
        views in turn, each from the last one's factor.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    def targets(self, views: Views) -> list[Target]:
        return [FilledTarget(view, views.n_samples, 1.0) for view in views]
