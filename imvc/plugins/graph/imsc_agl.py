"""Incomplete multi-view spectral clustering with adaptive graph learning."""

import numpy as np

from imvc import (
    Consensus,
    Context,
    Count,
    Fusion,
    Kind,
    NonNegative,
    NonNegativeInt,
    Positive,
    View,
    Views,
)
from imvc.numerics.eigen import orthonormal, principal_axes
from imvc.numerics.graphs import spectral_embedding, symmetrize
from imvc.numerics.linalg import dense, row_squares, scale_rows, scatter_rows, unit_rows
from imvc.numerics.self_expression import dictionary_bytes
from imvc.numerics.subspaces import shared_basis
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array, Matrix
from imvc.plugins.graph.low_rank_graph import FullGraph, LocalGraph, LowRankGraph

_POWER_STEPS = 2
_LOCAL_WIDTH = 100


class ImscAgl(Fusion):
    """Learn a low-rank graph and a spectral embedding per view, and the embeddings' consensus.

    Wen, Xu and Liu, "Incomplete Multiview Spectral Clustering With Adaptive Graph Learning", IEEE
    Transactions on Cybernetics 50(4), 2020. With L_v the Laplacian of Z_v, padded with zeros to
    all samples, the alternating direction method minimises ::

        sum_v ||Z_v||_* + lambda1 tr(F_v' L_v F_v) + lambda2 ||E_v||_1 + lambda3 (c - ||F_v' U||^2)

    subject to X_v = Z_v' X_v + E_v, rows of Z_v on the simplex, zero diagonals, and orthonormal
    F_v and U. The given graphs are the start. The recorded objective includes the constraints'
    squared residuals, and need not fall.

    Departures: F_v starts as the spectral embedding of the view's graph, where the authors drop
    the null space that holds clean clusters, and follows its eigenproblem by two power steps a
    round. A view with more columns than samples is rotated onto its row space, which changes only
    the axes of E_v. In a view larger than `exact_up_to`, a sample is rebuilt from its nearest
    candidates on 100 singular directions, with coefficients that sum to 1, and the nuclear norm
    gives way to its upper bound, the sum of the rows' lengths.

    Parameters
    ----------
    smoothness : float
        lambda1.
    error_penalty : float
        lambda2.
    agreement : float
        lambda3.
    exact_up_to : int
        The most samples of a view that is solved in full, in time n³ and memory n².
    n_candidates : int or None
        The neighbours that may rebuild a sample in a larger view. None is the view's mean cluster
        size, within 15 to 40.
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    also_reads = Kind.FEATURES

    smoothness: Positive = 0.01
    error_penalty: Positive = 1e5
    agreement: Positive = 0.1
    exact_up_to: NonNegativeInt = 300
    n_candidates: Count | None = None
    max_iter: Count = 100
    tol: NonNegative = 1e-7

    def memory(self, views: Views, n_clusters: int) -> float:
        return sum(
            128.0 * n**2
            if n <= self.exact_up_to
            else dictionary_bytes(n, self._n_candidates(n, n_clusters), _LOCAL_WIDTH)
            for n in (view.n_observed for view in views)
        )

    def fit(self, views: Views, context: Context) -> Consensus:
        assert views.source is not None
        k, n = context.n_clusters, views.n_samples
        learners = [self._learner(*pair, k) for pair in zip(views.source, views, strict=True)]
        embeddings = [_first_embedding(view, n, k) for view in views]
        shared = shared_basis(embeddings, k)
        size = sum(row_squares(view.values).sum() for view in views.source) or 1.0
        stiffness = 0.01

        def update(position: int) -> float:
            rows, learner, own = views[position].rows, learners[position], embeddings[position]
            smooth = (self.smoothness / 2) ** 0.5 * own[rows]
            total = learner.step(smooth, self.error_penalty, stiffness)
            embeddings[position], cost = self._embed(own, learner.graph(), rows, shared)
            return total + cost

        def step() -> float:
            nonlocal shared, stiffness
            total = sum(threaded_map(update, range(len(views)), when=n >= THREADS_FROM))
            shared = shared_basis(embeddings, k)
            stiffness = min(1.1 * stiffness, 1e8)
            return float(total / size)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        return Consensus(embedding=shared)

    def _n_candidates(self, n_observed: int, n_clusters: int) -> int:
        return self.n_candidates or int(np.clip(n_observed / n_clusters, 15, 40))

    def _learner(self, features: View, start: View, n_clusters: int) -> LowRankGraph:
        if features.n_observed <= max(self.exact_up_to, 1):
            return FullGraph(_narrowed(features.values, features.n_observed), start.values)
        n_candidates = self._n_candidates(features.n_observed, n_clusters)
        return LocalGraph(_narrowed(features.values, _LOCAL_WIDTH), start.values, n_candidates)

    def _embed(
        self, embedding: Array, graph: Matrix, rows: Array, shared: Array
    ) -> tuple[Array, float]:
        """Move F towards the leading eigenvectors of its problem; also return its two terms."""
        # Rows sum to 1, so the degrees of the symmetric graph follow from the columns.
        graph = graph.astype(np.float32)
        degrees = (graph.sum(axis=0)[:, None] + 1) / 2
        shift, reverse = 2 * self.smoothness * float(degrees.max()), graph.T
        # Single precision halves the products, and only the last step needs orthonormal columns.
        embedding, shared, costs = embedding.astype(np.float32), shared.astype(np.float32), []
        for _ in range(_POWER_STEPS):
            observed = embedding[rows]
            pull = shared @ (self.agreement * (shared.T @ embedding))
            pull[rows] -= self.smoothness * (
                degrees * observed - (graph @ observed + reverse @ observed) / 2
            )
            costs.append(self.agreement * shared.shape[1] - np.vdot(embedding, pull))
            embedding = (pull + shift * embedding) / (self.agreement + shift)
        return orthonormal(embedding.astype(float)), float(costs[0])


def _narrowed(values: Matrix, width: int) -> Array:
    """Turn a wide view onto its leading singular directions; rows keep their lengths."""
    if values.shape[1] <= width:
        return dense(values)
    scores = values @ principal_axes(values, width)[1]
    return scale_rows(unit_rows(scores), np.sqrt(row_squares(values)))


def _first_embedding(view: View, n_samples: int, k: int) -> Array:
    vectors = spectral_embedding(symmetrize(view.values), k)
    padded = scatter_rows(vectors, view.rows, n_samples)
    return np.pad(padded, ((0, 0), (0, k - padded.shape[1])))
