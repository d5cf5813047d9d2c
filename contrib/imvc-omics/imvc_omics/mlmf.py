"""MLMF: a sparse semi-NMF of each view, pulled towards a consensus."""

import numpy as np

import imvc
from imvc.numerics.joint import joint_labels
from imvc.numerics.linalg import multiply, one_hot, row_squares, unit_rows
from imvc.numerics.nmf import bounded_basis, nnls, quadratic_loss
from imvc.numerics.types import Array


class Mlmf(imvc.Fusion):
    """Factorise each view into sparse non-negative coefficients that agree with a consensus.

    Ren, Ren and Yang, "Multi-layer matrix factorization for cancer subtyping using full and
    partial multi-omics dataset", Briefings in Bioinformatics 26, 2025. Over H_v ≥ 0, bases of any
    sign and the consensus H, which is the embedding,

        min  Σ_v ‖X_v - H_v B_v‖² + λ_1 ‖H_v 1‖² + λ_2 ‖H_v - H[rows_v]‖².

    The objective is that of the linear variant of the authors' program.

    Departures: a product of linear layers is one free matrix, so B_v is a single layer. Its rows
    have a length of at most 1, or else both penalties could be evaded by scaling. All views start
    from one k-means partition, and each step is exact for a row or a column. The variant with tanh
    between the layers is left out.

    Parameters
    ----------
    n_components : int or None
        The columns of H. None is the number of clusters.
    sparsity : float
        λ_1: the penalty on each row's squared sum.
    pull : float
        λ_2: how strongly each view's coefficients are drawn to the consensus.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.

    Attributes
    ----------
    bases_ : list of arrays of shape (n_components, n_features)
    """

    n_components: imvc.Count | None = None
    sparsity: imvc.NonNegative = 0.1
    pull: imvc.Positive = 1.0
    max_iter: imvc.Count = 50
    tol: imvc.NonNegative = 1e-3

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        rank = min(self.n_components or context.n_clusters, views.n_samples)
        matrices, rows = [view.values for view in views], [view.rows for view in views]
        members = one_hot(joint_labels(matrices, rows, rank, context.rng, n_init=5), rank)
        # Coefficients are held transposed, as `nnls` takes them.
        consensus = np.ascontiguousarray(members.T) + 0.2
        factors = [consensus[:, observed] for observed in rows]
        self.bases_ = [unit_rows(own @ x) for own, x in zip(factors, matrices, strict=True)]
        squared_norm = sum(row_squares(values).sum() for values in matrices)

        def step() -> float:
            nonlocal consensus
            objective, total = squared_norm, np.zeros_like(consensus)
            for v, (values, own) in enumerate(zip(matrices, factors, strict=True)):
                basis = bounded_basis(own @ own.T, own @ values, self.bases_[v], floor=-np.inf)
                self.bases_[v] = basis
                gram, projected = basis @ basis.T + self.sparsity, multiply(values, basis.T).T
                cross = projected + self.pull * consensus[:, rows[v]]
                factors[v] = nnls(gram, cross, own, ridge=self.pull)
                objective += quadratic_loss(gram, projected, factors[v])
                total[:, rows[v]] += factors[v]
            consensus = total / views.counts
            return float(objective + self.pull * _disagreement(factors, consensus, total))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return imvc.Consensus(embedding=np.ascontiguousarray(consensus.T))


def _disagreement(factors: list[Array], mean: Array, total: Array) -> float:
    """Return the factors' squared distance from their `mean`, given their `total`."""
    return float(sum(np.vdot(own, own) for own in factors) - np.vdot(mean, total))
