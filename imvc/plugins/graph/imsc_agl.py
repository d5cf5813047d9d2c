"""Incomplete multi-view spectral clustering with adaptive graph learning."""

import numpy as np

from imvc.core.context import Context
from imvc.core.data import Consensus, View, Views
from imvc.core.kinds import Kind
from imvc.core.parameters import Count, NonNegative, NonNegativeInt, Positive
from imvc.core.stages import Fusion
from imvc.numerics.eigen import leading_left_vectors
from imvc.numerics.graphs import laplacian_embedding, spectral_embedding, symmetrize
from imvc.numerics.linalg import polar, row_squares, scatter_rows
from imvc.numerics.types import Array, Matrix
from imvc.plugins.graph.low_rank_graph import FullGraph, LocalGraph, LowRankGraph

_POWER_STEPS = 2
import os


class ImscAgl(Fusion):
    """DOC"""

    takes = (Kind.GRAPHS,)
    also_reads = Kind.FEATURES

    smoothness: Positive = 0.01
    error_penalty: Positive = 1e5
    agreement: Positive = 0.1
    exact_up_to: NonNegativeInt = 300
    n_candidates: Count = 15
    max_iter: Count = 100
    tol: NonNegative = 1e-7

    def fit(self, views: Views, context: Context) -> Consensus:
        assert views.source is not None
        k, n = context.n_clusters, views.n_samples
        learners = [self._learner(*pair) for pair in zip(views.source, views, strict=True)]
        embeddings = [_first_embedding(view, n, k) for view in views]
        shared = leading_left_vectors(np.hstack(embeddings), k)
        size = sum(row_squares(view.values).sum() for view in views.source) or 1.0
        stiffness = 0.01

        def step() -> float:
            nonlocal shared, stiffness
            total = 0.0
            for position, (view, learner) in enumerate(zip(views, learners, strict=True)):
                smooth = np.sqrt(self.smoothness / 2) * embeddings[position][view.rows]
                total += learner.step(smooth, self.error_penalty, stiffness)
                embeddings[position], cost = self._embed(
                    embeddings[position], learner.graph(), view.rows, shared
                )
                total += cost
            shared = leading_left_vectors(np.hstack(embeddings), k)
            stiffness = min(1.1 * stiffness, 1e8)
            return float(total / size)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=3)
        return Consensus(embedding=shared)

    def _learner(self, features: View, start: View) -> LowRankGraph:
        if features.n_observed <= self.exact_up_to:
            return FullGraph(features.values, start.values)
        return LocalGraph(features.values, start.values, self.n_candidates)

    def _embed(
        self, embedding: Array, graph: Matrix, rows: Array, shared: Array
    ) -> tuple[Array, float]:
        """Move F towards the leading eigenvectors of its problem; also return its two terms."""
        degrees = (graph.sum(axis=0) + graph.sum(axis=1))[:, None] / 2

        def roughness(block: Array) -> Array:
            part = block[rows]
            return self.smoothness * (degrees * part - (graph @ part + graph.T @ part) / 2)

        shift = 2 * self.smoothness * degrees.max()
        for _ in range(_POWER_STEPS):
            image = shared @ (self.agreement * (shared.T @ embedding)) + shift * embedding
            image[rows] -= roughness(embedding)
            embedding = polar(image)
        distance = shared.shape[1] - np.sum((shared.T @ embedding) ** 2)
        return embedding, np.vdot(embedding[rows], roughness(embedding)) + self.agreement * distance


def _first_embedding(view: View, n_samples: int, k: int) -> Array:
    f = spectral_embedding if os.environ.get("SP") else laplacian_embedding
    vectors = f(symmetrize(view.values), k)
    padded = scatter_rows(vectors, view.rows, n_samples)
    return np.pad(padded, ((0, 0), (0, k - padded.shape[1])))
