"""Sparse graphs: building them from neighbour lists, and their operators."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from imvc.numerics.eigen import top_eigen
from imvc.numerics.kernels import normalized_kernel
from imvc.numerics.types import Array, Matrix, Sparse


def neighbor_graph(neighbors: Array, weights: Array, n_columns: int | None = None) -> Sparse:
    """Return the directed graph that links row i to ``neighbors[i]`` with ``weights[i]``.

    Both arrays are (n, k). The graph is (n, n), or (n, `n_columns`) for links to other points.
    """
    n, k = neighbors.shape
    parts = (weights.flatten(), neighbors.flatten(), np.arange(n + 1) * k)
    return sparse.csr_array(parts, shape=(n, n if n_columns is None else n_columns))


def symmetrize(graph: Matrix) -> Matrix:
    """Return the mean of a graph and its transpose."""
    return (graph + graph.T) / 2


def normalized_affinity(graph: Matrix) -> Matrix:
    """Divide each entry of a symmetric graph by the root of both ends' degrees."""
    return normalized_kernel(graph)


def laplacian(graph: Matrix) -> Matrix:
    """Return the degree matrix less a symmetric graph, stored as the graph is.

    It is quicker than SciPy's ``csgraph.laplacian``.
    """
    degrees = np.asarray(graph.sum(axis=1))
    if sparse.issparse(graph):
        return sparse.diags_array(degrees, format="csr") - graph
    return np.diag(degrees) - graph


def scatter_graphs(graphs: Sequence[Matrix], rows: Sequence[Array], n_samples: int) -> Sparse:
    """Pad each graph, whose nodes are the samples `rows`, to all samples, and add them up."""
    parts = [sparse.coo_array(graph) for graph in graphs]
    starts = np.concatenate([r[part.row] for part, r in zip(parts, rows, strict=True)])
    ends = np.concatenate([r[part.col] for part, r in zip(parts, rows, strict=True)])
    weights = np.concatenate([part.data for part in parts])
    return sparse.csr_array((weights, (starts, ends)), shape=(n_samples, n_samples))


def spectral_embedding(graph: Matrix, k: int, start: Array | None = None) -> Array:
    """Return the `k` leading eigenvectors of a symmetric graph's normalised affinity.

    The result is (n, k). An earlier result as `start` shortens the search.
    """
    return top_eigen(normalized_affinity(graph), k, start=start)[1]


def laplacian_embedding(graph: Matrix, k: int, start: Array | None = None) -> Array:
    """Return the `k` lowest eigenvectors of a symmetric graph's unnormalised Laplacian.

    The result is (n, k). An earlier result as `start` shortens the search.
    """
    return top_eigen(-laplacian(graph), k, start=start)[1]


def without_loops(graph: Matrix) -> Matrix:
    """Return the positive, off-diagonal entries of any square matrix as a CSR array."""
    entries = sparse.coo_array(graph)
    kept = (entries.row != entries.col) & (entries.data > 0)
    ends = (entries.row[kept], entries.col[kept])
    return sparse.csr_array((entries.data[kept], ends), shape=entries.shape)
