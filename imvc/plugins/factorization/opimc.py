"""OPIMC."""

import numpy as np

from imvc import Consensus, Context, Count, Kind, NonNegative, Views
from imvc.numerics.linalg import TINY, one_hot, softmax
from imvc.numerics.types import Array
from imvc.plugins.factorization.shared import FactorProblem, SharedFactor, SharedState
from imvc.plugins.factorization.start import first_memberships
from imvc.plugins.factorization.streaming import Streaming
from imvc.plugins.factorization.targets import Target

_NO_MEMBER = 1e-9


class Opimc(SharedFactor, Streaming):
    """k-means on the observed rows, with shrunken centroids, learned chunk by chunk.

    Hu and Chen, "One-Pass Incomplete Multi-view Clustering", AAAI 2019. With one-hot rows in P,
    minimise

        sum_v |X_v - P[rows_v] U_v|^2 + ridge |U_v|^2.

    As in the paper, a cluster that has no member in a view keeps its centroid there, or takes the
    first chunk's mean.

    Departures: all samples are labelled by the final centroids, not those of their chunk's time.
    Memberships are a softmax of the distances to the centroids.

    Parameters
    ----------
    ridge : float
        The paper's alpha: a centroid is its cluster's sum over its size plus this.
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

    gives = Kind.MEMBERSHIPS
    _blur = 0.0

    ridge: NonNegative = 0.5
    max_iter: Count = 30
    tol: NonNegative = 1e-3

    fit = Streaming.fit

    def begin(self, chunk: Views, context: Context, factor: Array | None = None) -> SharedState:
        if factor is not None:
            return SharedState.of(chunk, factor)
        if not self.bases_:
            return SharedState.of(chunk, first_memberships(chunk, context, self.init))
        state = SharedState.of(chunk, np.zeros((chunk.n_samples, context.n_clusters)))
        for view, moments in enumerate(self.moments_):
            if moments is not None:
                state.bases[view] = self.bases_[view]
        problem = FactorProblem(state.targets, state.bases, chunk.n_samples)
        state.factor = self.solve_factor(state, problem)
        return state

    def solve_basis(self, state: SharedState, view: int, gram: Array, cross: Array) -> Array:
        is_empty, target = gram.diagonal() < _NO_MEMBER, state.targets[view]
        basis = np.linalg.inv(gram + np.diag(is_empty + self.ridge + _NO_MEMBER)) @ cross
        if is_empty.any() and len(target.rows):
            mean = target.values.sum(axis=0) / len(target.rows)
            basis[is_empty] = mean if target.earlier is None else state.bases[view][is_empty]
        return basis

    def solve_factor(self, state: SharedState, problem: FactorProblem) -> Array:
        return one_hot(_distances(problem).argmin(axis=1), state.factor.shape[1])

    def penalty(self, state: SharedState) -> float:
        return self.ridge * sum(np.vdot(basis, basis) for basis in state.bases)

    def apply(self, views: Views) -> Consensus:
        problem = FactorProblem([Target(view) for view in views], self.bases_, views.n_samples)
        scale = max(np.einsum("vjj->vj", problem.grams).mean(), TINY)
        return Consensus(memberships=softmax(_distances(problem) * (-2 / scale)))


def _distances(problem: FactorProblem) -> Array:
    """Return each sample's squared distance to each centroid, less its own squared length."""
    return problem.diagonals() - 2 * problem.cross
