"""Co-training spectral clustering."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, Views
from imvc.numerics.eigen import dense_top_eigen
from imvc.numerics.kernels import kernel_eigen, normalized_kernel
from imvc.numerics.linalg import reciprocal, row_squares, unit_rows
from imvc.numerics.subspaces import overlap, span_coordinates
from imvc.numerics.types import Array, Matrix


def projected_embedding(kernel: Matrix, others: Array, k: int) -> Array:
    """Return the spectral embedding of the symmetric part of ``others @ others.T @ kernel``.

    That graph has low rank, so it is decomposed within the span of its two factors.
    """
    image = kernel @ others
    degrees = np.abs(others @ image.sum(axis=0) + image @ others.sum(axis=0))
    scales = reciprocal(np.sqrt(np.maximum(degrees, 1e-6 * degrees.mean())))
    factors = np.hstack([others, image]) * scales[:, None]
    lengths = np.sqrt(row_squares(factors.T))
    factors *= reciprocal(lengths)
    mixing, coordinates = span_coordinates(factors)
    left, right = np.hsplit(coordinates * lengths, 2)
    half = left @ right.T
    return factors @ (mixing @ dense_top_eigen(half + half.T, k)[1])


class Cotrain(Fusion):
    """Let each view's graph be filtered by the other views' spectral embeddings, in rounds.

    Kumar and Daumé III, "A Co-training Approach for Multi-view Spectral Clustering", ICML 2011.
    U_v starts as the spectral embedding of K_v. Each round replaces it by that of

        S_v = sym(Σ_{u≠v} U_u U_uᵀ K_v).

    There is no objective; the history holds the change. The embedding is every U_v with unit rows,
    side by side.

    Departure: S_v can have negative degrees, whose absolute values are used.

    Parameters
    ----------
    n_rounds : int
        Rounds of co-training.
    """

    takes = (Kind.KERNELS,)
    needs_complete = True

    n_rounds: Count = 10

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        bases = [kernel_eigen(normalized_kernel(view.values), k)[1] for view in views]
        for done in range(self.n_rounds if len(views) > 1 else 0):
            before = bases
            bases = [
                projected_embedding(view.values, np.hstack(before[:v] + before[v + 1 :]), k)
                for v, view in enumerate(views)
            ]
            change = 1 - float(np.mean(list(map(overlap, before, bases, strict=True)))) / k
            context.record(done + 1, self.n_rounds, change=change)
        return Consensus(embedding=np.hstack([unit_rows(basis) for basis in bases]))
