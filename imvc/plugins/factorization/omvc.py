"""OMVC."""

from typing import Any

import numpy as np

from imvc import Consensus, Context, Count, NonNegative, Views
from imvc.numerics.types import Array
from imvc.plugins.factorization.private import PrivateNmf, PrivateState, first_basis
from imvc.plugins.factorization.start import first_memberships
from imvc.plugins.factorization.streaming import Streaming
from imvc.plugins.factorization.targets import FilledTarget, Target

_ENCODING_ROUNDS = 15


class Omvc(PrivateNmf, Streaming):
    """Weighted NMF of each mean-filled view, pulled towards a consensus, chunk by chunk.

    Shao, He, Lu and Yu, "Online Multi-view Clustering with Incomplete Views", IEEE BigData 2016.
    A missing row is the view's mean so far. W_v weights it by the share of samples so far that
    have the view, and an observed row by 1. With everything non-negative, minimise

        sum_v |W_v (X_v - P_v U_v)|^2 + pull |W_v (P_v - P)|^2 + sparsity |P_v|_1.

    Departures: views keep the scale that they arrive in, and the rows of U_v are constrained to
    the mean row sum of the view's first chunk. Means and shares move once a chunk. The solver is
    coordinate descent, not projected Newton steps. A later pass replaces a chunk's
    earlier contribution, and all samples are placed by the final bases.

    Parameters
    ----------
    pull : float
        The paper's alpha: how strongly each view's factor is drawn to the consensus.
    sparsity : float
        The paper's beta: the penalty on the factors' entries.
    chunk_size : int or None
        The most samples in a chunk. None is a quarter of those in a `fit`, but at least three for
        each cluster and otherwise at most 2,000.
    n_passes : int
        Passes of `fit` over the chunks. `partial_fit` makes one.
    forgetting : float
        In `partial_fit`, a sample's weight is its place in the stream to this power, because
        early chunks were solved with poorer bases. The paper has 0.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, or a random factor, which is the paper's.
    max_iter : int
        The most rounds on a chunk.
    tol : float
        The relative change of the objective at which to leave a chunk.
    """

    sparsity: NonNegative = 1e-3
    max_iter: Count = 30

    def fit(self, views: Views, context: Context) -> Consensus:
        self.n_seen_ = 0
        self.n_observed_ = np.zeros(len(views))
        self.sums_: list[Any] = [0.0] * len(views)
        return Streaming.fit(self, views, context)

    def begin(self, chunk: Views, context: Context, factor: Array | None = None) -> PrivateState:
        if factor is None:
            known = bool(self.bases_)
            factor = self._encoded(chunk) if known else first_memberships(chunk, context, self.init)
        self.n_seen_ += chunk.n_samples
        self.n_observed_ = self.n_observed_ + [view.n_observed for view in chunk]
        self.sums_ = [
            old + view.values.sum(axis=0) if view.n_observed else old
            for old, view in zip(self.sums_, chunk, strict=True)
        ]
        bases = [
            old if np.any(old) else first_basis(view, factor)
            for old, view in zip(self.bases_ or [0] * len(chunk), chunk, strict=True)
        ]
        return PrivateState.of(self.targets(chunk), factor, bases)

    def targets(self, views: Views) -> list[Target]:
        # A view that has had no rows has no mean to fill with, and takes no part yet.
        return [
            FilledTarget(view, views.n_samples, (count / self.n_seen_) ** 2, total / count)
            if count
            else Target(view.select(view.rows[:0], view.rows[:0]))
            for view, count, total in zip(views, self.n_observed_, self.sums_, strict=True)
        ]

    def majorize(self, state: PrivateState, view: int) -> tuple[float, Array]:
        return 0.0, -self.sparsity / (2 * state.targets[view].weights[:, None])

    def penalty(self, state: PrivateState) -> float:
        return self.sparsity * sum(own.sum() for own in state.factors)

    def apply(self, views: Views) -> Consensus:
        return Consensus(embedding=self._encoded(views))

    def _encoded(self, views: Views) -> Array:
        k = len(self.bases_[0])
        # A view that has had no rows may have changed width since, as scaling learned of it.
        bases = [
            basis if count else np.zeros((k, view.n_features))
            for basis, count, view in zip(self.bases_, self.n_observed_, views, strict=True)
        ]
        state = PrivateState.of(self.targets(views), np.full((views.n_samples, k), 1 / k), bases)
        self.encode(state, _ENCODING_ROUNDS)
        return state.consensus
