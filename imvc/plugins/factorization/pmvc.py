"""PMVC."""

from imvc import Context, FitError, NonNegative, Views
from imvc.numerics.nmf import mixed_nnls, nnls
from imvc.numerics.types import Array
from imvc.plugins.factorization.shared import FactorProblem, SharedFactor, SharedState
from imvc.plugins.factorization.start import starting_mixture

_SWEEPS = 2


class Pmvc(SharedFactor):
    """Sparse NMF of the observed rows, with one factor for all views.

    Li, Jiang and Zhou, "Partial Multi-View Clustering", AAAI 2014. With P, U_v >= 0, minimise

        sum_v |X_v - P[rows_v] U_v|^2 + sparsity |P|_1.

    Departures: any number of views and any missing pattern, where the paper has two views. The
    start is k-means on all samples, not a random factorisation of the paired ones.

    Parameters
    ----------
    sparsity : float
        The paper's lambda: the penalty on the factor's entries.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    needs_non_negative = True

    sparsity: NonNegative = 0.01

    def start(self, views: Views, context: Context) -> SharedState:
        return SharedState.of(views, starting_mixture(views, context.n_clusters, context.rng))

    def solve_basis(self, state: SharedState, view: int, gram: Array, cross: Array) -> Array:
        basis = state.bases[view]
        # From zeros, the first components would take what belongs to the later ones.
        return nnls(gram, cross, basis, _SWEEPS if basis.any() else 5 * _SWEEPS)

    def solve_factor(self, state: SharedState, problem: FactorProblem) -> Array:
        cross = problem.cross.T - self.sparsity / 2
        factor = mixed_nnls(problem.grams, problem.mask, cross, state.factor.T, _SWEEPS).T
        if not factor.any():
            raise FitError(
                f"With sparsity={self.sparsity:g}, {self.name!r} set its whole factor to zero. "
                "Lower the sparsity, or scale the views to rows of length about 1."
            )
        return factor

    def penalty(self, state: SharedState) -> float:
        return self.sparsity * float(state.factor.sum())
