"""NEMO."""

import numpy as np

import imvc
from imvc.numerics.linalg import dense, each_row_block
from imvc_omics.similarity import Count, neighborhood, strongest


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
        k. None for the view's samples divided by `n_groups`.
    n_groups : int or None
        None for 6, or the number of clusters if that is more.
    """

    takes = (imvc.Kind.GRAPHS,)
    gives = imvc.Kind.AFFINITY

    n_neighbors: Count | None = None
    n_groups: Count | None = None

    def memory(self, views: imvc.Views, n_clusters: int) -> float:
        return 8.0 * (sum(view.n_observed**2 for view in views) + 3 * views.n_samples**2)

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        graphs = [dense(view.values) for view in views]
        total = np.zeros((views.n_samples, views.n_samples), np.result_type(*graphs))
        for view, graph in zip(views, graphs, strict=True):
            k = neighborhood(self.n_neighbors, view.n_observed, context, self.n_groups)
            _add_strongest(total, graph, view.rows, k)
        return imvc.Consensus(affinity=_average(total, views.mask))


def _add_strongest(total: np.ndarray, graph: np.ndarray, samples: np.ndarray, k: int) -> None:
    # Samples without the view read a last column of zeros: gathering beats scattering.
    columns = np.full(len(total), len(samples))
    columns[samples] = np.arange(len(samples))

    def add(rows: slice) -> None:
        padded = np.pad(strongest(graph[rows], k), ((0, 0), (0, 1)))
        total[samples[rows]] += padded.take(columns, axis=1, mode="clip")

    each_row_block(add, graph.shape)


def _average(total: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Add the transpose and divide by the views shared, in place: fresh n x n arrays are slow."""
    n, observed = len(total), mask.astype(total.dtype)
    unrelated = np.empty((n, n), dtype=bool)

    def average(rows: slice) -> None:
        shared, rest = observed[rows] @ observed.T, slice(rows.start, n)
        unrelated[rows] = shared == 0
        means = (total[rows, rest] + total[rest, rows].T) / np.maximum(shared[:, rest], 1)
        total[rows, rest], total[rest, rows] = means, means.T

    each_row_block(average, total.shape)
    n_related = n * (n - 1) - np.count_nonzero(unrelated)
    mean = (total.sum() - total.trace()) / max(n_related, 1)

    def fill(rows: slice) -> None:
        total[rows] += unrelated[rows] * total.dtype.type(mean)

    each_row_block(fill, total.shape)
    return total
