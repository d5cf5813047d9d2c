"""NEMO."""

import numpy as np

import imvc
from imvc.numerics.linalg import dense
from imvc_omics.similarity import Count, neighborhood, row_blocks, strongest


class Nemo(imvc.Fusion):
    """Average each pair's relative similarity over the views that have both samples.

    Rappoport and Shamir, "NEMO: cancer subtyping by integration of partial multi-omic data",
    Bioinformatics 35(18), 2019. There is no objective. In each view, R keeps the largest entries
    of every row, scaled to sum 1, and the relative similarity is R + R^T. A pair that shares no
    view gets the mean of the other pairs.

    Departures: the authors' program always sizes neighbourhoods for six clusters, takes labels
    from the eigenvectors by rotation, and leaves scaling to its caller. Here more clusters give
    smaller neighbourhoods, labels come from k-means, and views are scaled and reduced first.

    Parameters
    ----------
    n_neighbors : int or None
        k. None for the view's samples divided by 6, or by the number of clusters if that is more.
    """

    takes = (imvc.Kind.GRAPHS,)
    gives = imvc.Kind.AFFINITY

    n_neighbors: Count | None = None

    def memory(self, views: imvc.Views, n_clusters: int) -> float:
        return 8.0 * (sum(view.n_observed**2 for view in views) + 3 * views.n_samples**2)

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        n = views.n_samples
        total = np.zeros((n, n))
        for view in views:
            graph, k = dense(view.values), neighborhood(self.n_neighbors, view.n_observed, context)
            # Samples without the view read a last column of zeros: gathering beats scattering.
            columns = np.full(n, view.n_observed)
            columns[view.rows] = np.arange(view.n_observed)
            for block in row_blocks(view.n_observed):
                kept = strongest(graph[block], k)
                padded = np.hstack([kept, np.zeros((len(kept), 1))])
                total[view.rows[block]] += padded.take(columns, axis=1)
        return imvc.Consensus(affinity=_average(total, views.mask))


def _average(total: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Add the transpose and divide by the views shared, in place: fresh n x n arrays are slow."""
    n, observed = len(total), mask.astype(np.float64)
    unrelated = np.empty((n, n), dtype=bool)
    for block in row_blocks(n):
        shared, rest = observed[block] @ observed.T, slice(block.start, n)
        unrelated[block] = shared == 0
        means = (total[block, rest] + total[rest, block].T) / np.maximum(shared[:, rest], 1)
        total[block, rest], total[rest, block] = means, means.T
    n_related = n * (n - 1) - np.count_nonzero(unrelated)
    np.putmask(total, unrelated, (total.sum() - total.trace()) / max(n_related, 1))
    return total
