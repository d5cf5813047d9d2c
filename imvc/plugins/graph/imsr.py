"""IMSR: self-representation with learned missing rows."""

import numpy as np
from scipy.linalg import lapack

from imvc import Consensus, Context, Count, Fusion, NonNegative, Positive, Views
from imvc.numerics.conjugate import conjugate_gradients
from imvc.numerics.eigen import leading_left_vectors
from imvc.numerics.linalg import dense, row_squares, scatter_rows
from imvc.numerics.subspaces import Operator, improve_eigen
from imvc.numerics.types import Array

_FILLING_STEPS = 2


class SelfRepresentation:
    """The best Z for fixed rows Φ and basis F, held as I - Z = (diag(t) - γ F Fᵀ) D.

    D is (Φ Φᵀ + (λ + γ) I)⁻¹, and the multipliers t keep the diagonal of Z at 0.
    """

    def __init__(self, rows: Array, basis: Array, ridge: float, pull: float) -> None:
        self.basis, self.pull, self.shift = basis, pull, ridge + pull
        # D is (I - Q Qᵀ) / shift, by Woodbury's identity.
        gram = rows.T @ rows + self.shift * np.eye(rows.shape[1])
        self.whitened = rows @ lapack.dtrtri(lapack.dpotrf(gram)[0])[0]
        diagonal = (1 - row_squares(self.whitened)) / self.shift
        pulled = pull * np.einsum("ij,ij->i", basis, self._solve(basis))
        self.multipliers = (1 + pulled) / diagonal

    def residual(self, block: Array) -> Array:
        """Return (I - Z) @ block."""
        return self._weigh(self._solve(block))

    def transposed_residual(self, block: Array) -> Array:
        """Return (I - Z)ᵀ @ block."""
        return self._solve(self._weigh(block))

    def symmetric(self) -> Operator:
        """Return (Z + Zᵀ) / 2."""
        return Operator(
            len(self.basis), lambda x: x - (self.residual(x) + self.transposed_residual(x)) / 2
        )

    def objective(self) -> float:
        """Return the objective, which the conditions for the best Z reduce to a few traces."""
        traces = np.vdot(self.basis, self.residual(self.basis) - self.basis)
        return float((self.multipliers - self.shift).sum() + self.pull * traces)

    def _solve(self, block: Array) -> Array:
        return (block - self.whitened @ (self.whitened.T @ block)) / self.shift

    def _weigh(self, block: Array) -> Array:
        return self.multipliers[:, None] * block - self.basis @ (self.pull * self.basis.T @ block)


class Imsr(Fusion):
    """Express each sample by the others in all views at once, and learn the missing rows.

    Liu et al., "Self-Representation Subspace Clustering for Incomplete Multi-view Data", ACM
    Multimedia 2021. Over Z with a zero diagonal, orthonormal F and the missing rows of each X_v,

        min  mean_v ‖X_v - Z X_v‖² + λ ‖Z‖² + γ ‖Z - F Fᵀ‖².

    Z is a diagonal plus a matrix of low rank, and is never formed. F and the missing rows take a
    few Krylov steps in each round. The objective is that of the authors' program.

    Departures: the embedding is F. The authors cluster the graph |Z|, which on centred views joins
    opposite clusters. λ and γ grow with the samples per cluster, as the views' eigenvalues do.

    Parameters
    ----------
    ridge : float
        λ, as a multiple of the samples per cluster.
    pull : float
        γ, likewise: how strongly Z is drawn to a matrix of the clusters' rank.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    ridge: Positive = 0.1
    pull: NonNegative = 0.1
    max_iter: Count = 30
    tol: NonNegative = 3e-3

    def fit(self, views: Views, context: Context) -> Consensus:
        n, k = views.n_samples, context.n_clusters
        widths = [view.n_features for view in views]
        context.require_memory(8.0 * sum(widths) * (10 * n + 3 * sum(widths)))
        rows = np.hstack([scatter_rows(dense(view.values), view.rows, n) for view in views])
        rows = rows / np.sqrt(len(views), dtype=float)
        unknown = np.repeat(~views.mask, widths, axis=1)
        weights = self.ridge * n / k, self.pull * n / k
        # Views narrower than the clusters are many leave F's other columns to the search.
        spare = 1e-6 * context.rng.standard_normal((n, k))
        basis = leading_left_vectors(np.hstack([rows, spare]), k)
        coefficients = SelfRepresentation(rows, basis, *weights)

        def step() -> float:
            nonlocal rows, basis, coefficients
            basis = improve_eigen(coefficients.symmetric(), basis)[1]
            if not views.is_complete:
                rows = filled_rows(rows, unknown, coefficients)
            coefficients = SelfRepresentation(rows, basis, *weights)
            return coefficients.objective()

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=basis)


def filled_rows(rows: Array, unknown: Array, coefficients: SelfRepresentation) -> Array:
    """Lower ‖(I - Z) rows‖² by moving the `unknown` cells."""

    def curvature(block: Array) -> Array:
        return coefficients.transposed_residual(coefficients.residual(block)) * unknown

    return rows - conjugate_gradients(curvature, curvature(rows), 1.0, max_iter=_FILLING_STEPS)
