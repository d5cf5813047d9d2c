"""Spectral clustering that completes each view's embedding from the consensus."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, View, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.graphs import symmetrize
from imvc.numerics.linalg import polar, reciprocal
from imvc.numerics.subspaces import overlap, shared_basis
from imvc.numerics.types import Array


class Scimc(Fusion):
    """Alternate between a consensus embedding and the missing rows of each view's own.

    After Gao, Peng and Jian, "Incomplete Multi-view Clustering", IIP 2016. A missing entry of a
    view's graph takes its column's mean, and F_v is the spectral embedding of the result. The
    consensus F maximises the alignment ::

        mean_v ||F_v' F||^2    with F' F = I

    and the missing rows of each F_v are then set to bring F_v nearest to the span of F.

    Departures: that last step is a reconstruction, since the authors' formula was not at hand.
    `scimc` starts from neighbour graphs, where the paper has dense similarities, which keeps
    memory linear in the samples.

    Parameters
    ----------
    max_iter : int
    tol : float
        Stop at this relative change of the alignment.
    """

    takes = (Kind.GRAPHS,)

    max_iter: Count = 30
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k = context.n_clusters
        embeddings = [top_eigen(MeanFilled(view, views.n_samples), k)[1] for view in views]
        shared = shared_basis(embeddings, k)

        def step() -> float:
            nonlocal shared
            for position, observed in enumerate(views.mask.T):
                embeddings[position] = complete_embedding(embeddings[position], shared, observed)
            shared = shared_basis(embeddings, k)
            return sum(overlap(shared, embedding) for embedding in embeddings) / len(views)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, name="alignment")
        return Consensus(embedding=shared)


class MeanFilled:
    """The normalised affinity of a graph whose gaps hold column means, without forming it."""

    def __init__(self, view: View, n_samples: int) -> None:
        self.shape = (n_samples, n_samples)
        self._graph, self._rows = symmetrize(view.values), view.rows
        self._missing = np.setdiff1d(np.arange(n_samples), view.rows, assume_unique=True)
        degrees = self._filled_times(np.ones((n_samples, 1)))
        self._factors = reciprocal(np.sqrt(np.maximum(degrees, 0)))

    def __matmul__(self, block: Array) -> Array:
        return self._factors * self._filled_times(self._factors * block)

    def _filled_times(self, block: Array) -> Array:
        # A missing sample acts as the mean of the observed ones, on either side of the graph.
        image = self._graph @ (
            block[self._rows] + block[self._missing].sum(axis=0) / len(self._rows)
        )
        product = np.empty_like(block)
        product[self._rows], product[self._missing] = image, image.mean(axis=0)
        return product


def complete_embedding(embedding: Array, shared: Array, observed: Array) -> Array:
    """Regress the observed rows on the consensus, predict the others, and orthonormalise."""
    known = shared[observed]
    gram = known.T @ known + 1e-8 * np.eye(shared.shape[1])
    predicted = shared @ np.linalg.solve(gram, known.T @ embedding[observed])
    return polar(np.where(observed[:, None], embedding, predicted))
