"""PMVC."""

import numpy as np

from imvc import Context, FitError, NonNegative, Views
from imvc.numerics.nmf import mixed_nnls, nnls
from imvc.numerics.types import Array
from imvc.plugins.factorization.shared import FactorProblem, SharedFactor, SharedState
from imvc.plugins.factorization.start import first_memberships

_SWEEPS = 2
_PAIRED_ROUNDS = 20


class Pmvc(SharedFactor):
    """Sparse NMF of the observed rows, with one factor for all views.

    Li, Jiang and Zhou, "Partial Multi-View Clustering", AAAI 2014. With P, U_v >= 0, minimise

        sum_v |X_v - P[rows_v] U_v|^2 + sparsity |P|_1.

    Departures: any number of views and any missing pattern, where the paper has two views.

    Parameters
    ----------
    sparsity : float
        The paper's lambda: the penalty on the factor's entries.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, a random factor, or the paper's, which factorises the
        paired samples alone from a random one.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    needs_non_negative = True

    sparsity: NonNegative = 0.01

    def start(self, views: Views, context: Context) -> SharedState:
        state = SharedState.of(views, first_memberships(views, context, self.init))
        paired = np.flatnonzero(views.counts > 1)
        if self.init == "paper" and len(paired) >= context.n_clusters:
            alone = SharedState.of(views.take(paired), state.factor[paired])
            for _ in range(_PAIRED_ROUNDS):
                self.step(alone)
            state.factor[paired], state.bases = alone.factor, alone.bases
            problem = FactorProblem(state.targets, state.bases, views.n_samples)
            state.factor = self.solve_factor(state, problem)
        return state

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
