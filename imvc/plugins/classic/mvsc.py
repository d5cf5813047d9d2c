"""Multi-view subspace clustering."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Positive, Views
from imvc.numerics.edges import Edges
from imvc.numerics.graphs import laplacian, laplacian_embedding, symmetrize
from imvc.numerics.linalg import soft_threshold
from imvc.numerics.metric import Metric
from imvc.numerics.neighbor_weights import adaptive_weights
from imvc.numerics.self_expression import Dictionaries, dictionary_bytes
from imvc.numerics.subspaces import improve_eigen
from imvc.numerics.types import Array, Matrix

_START_NEIGHBORS = 10


class Mvsc(Fusion):
    """Rebuild each view from itself, along edges that one shared embedding keeps short.

    Gao, Nie, Li and Huang, "Multi-view Subspace Clustering", ICCV 2015. It minimises ::

        sum_v ||X_v - Z_v X_v - E_v||^2 + lambda1 tr(F' L(|Z_v|) F) + lambda2 ||E_v||_1

    with F' F = I, zero diagonals, and rows of Z_v that sum to 1. The sum is enforced by the
    penalty eta^2 ||Z_v 1 - 1||^2, and Z_v is updated by coordinate descent.

    Departures: a sample is rebuilt only from its nearest candidates in the view, which makes a
    round linear in the samples. `mvsc` first keeps 50 principal components.

    Parameters
    ----------
    smoothness : float
        lambda1.
    error_penalty : float
        lambda2.
    sum_penalty : float
        eta. A larger one is more exact, and slower to converge.
    n_candidates : int or None
        None uses all samples, as the paper does.
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    needs_complete = True

    smoothness: Positive = 1.0
    error_penalty: Positive = 0.1
    sum_penalty: Positive = 3.0
    n_candidates: Count | None = 15
    max_iter: Count = 30
    tol: NonNegative = 1e-3

    def memory(self, views: Views, n_clusters: int) -> float:
        return len(views) * dictionary_bytes(views.n_samples, self.n_candidates, 0)

    def fit(self, views: Views, context: Context) -> Consensus:
        n, k = views.n_samples, context.n_clusters
        context.require_memory(
            sum(dictionary_bytes(n, self.n_candidates, view.n_features) for view in views)
        )
        models = [_Subspaces(v.values, self.n_candidates or n, self.sum_penalty) for v in views]
        affinity = symmetrize(sum(model.graph() for model in models))
        embedding = laplacian_embedding(affinity, k)

        def step() -> float:
            nonlocal affinity, embedding
            total = sum(m.update(embedding, self.smoothness, self.error_penalty) for m in models)
            affinity = symmetrize(sum(model.graph() for model in models))
            values, embedding = improve_eigen(-laplacian(affinity), embedding)
            return float(total - self.smoothness * values.sum())

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=laplacian_embedding(affinity, k, embedding), affinity=affinity)


class _Subspaces:
    """One view's coefficients Z and errors E."""

    def __init__(self, values: Matrix, n_candidates: int, sum_penalty: float) -> None:
        candidates, squared = Metric(values).neighbors(n_candidates)
        first, _ = adaptive_weights(squared[:, : _START_NEIGHBORS + 1], _START_NEIGHBORS)
        first = np.pad(first, ((0, 0), (0, candidates.shape[1] - first.shape[1])))
        order = candidates.argsort(axis=1)
        self.codes = np.take_along_axis(first, order, axis=1)
        self._atoms = Dictionaries(values, np.take_along_axis(candidates, order, axis=1))
        self._edges = Edges(self._atoms.graph(np.ones(candidates.shape)))
        self._offset = sum_penalty**2
        self._grams = np.ascontiguousarray(self._atoms.grams().swapaxes(0, 1)) + self._offset
        self._errors = np.zeros_like(self._atoms.points)

    def update(self, embedding: Array, smoothness: float, error_penalty: float) -> float:
        """Sweep over Z, then solve for E; return the terms of the objective that lack F."""
        atoms, codes = self._atoms, self.codes
        prices = smoothness / 4 * self._edges.squared_lengths(embedding).reshape(codes.shape)
        targets = atoms.correlate(atoms.points - self._errors) + self._offset
        for slot, gram in enumerate(self._grams):
            codes[:, slot] = 0
            fit = targets[:, slot] - np.einsum("ij,ij->i", gram, codes)
            codes[:, slot] = soft_threshold(fit, prices[:, slot]) / gram[:, slot]
        misfit = atoms.points - atoms.rebuild(codes)
        self._errors = soft_threshold(misfit, error_penalty / 2)
        total = np.square(misfit - self._errors).sum(dtype=float)
        total += error_penalty * np.abs(self._errors).sum(dtype=float)
        return float(total + self._offset * np.sum((codes.sum(axis=1) - 1) ** 2))

    def graph(self) -> Matrix:
        """Return the coefficients' sizes as a sparse graph."""
        return self._atoms.graph(np.abs(self.codes))
