"""A fixed set of directed edges, for solvers that learn one weight per edge."""

from functools import cached_property

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import row_squares
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**16


class Edges:
    """The stored entries of a square sparse matrix, row by row. Weights are flat arrays.

    `starts` and `ends` hold each edge's two nodes, and `degrees` counts the edges that leave each
    node. An array of weights has one entry for each edge, in that order.
    """

    def __init__(self, graph: Matrix) -> None:
        pattern = sparse.csr_array(graph).sorted_indices()
        self.n_nodes = pattern.shape[0]
        self.offsets = pattern.indptr
        self.degrees = np.diff(self.offsets)
        self.starts = np.repeat(np.arange(self.n_nodes), self.degrees)
        self.ends = pattern.indices

    def __len__(self) -> int:
        return len(self.ends)

    def graph(self, weights: Array) -> Matrix:
        """Return the sparse graph of the edges whose weight is not 0."""
        shape = (self.n_nodes, self.n_nodes)
        graph = sparse.csr_array((weights, self.ends, self.offsets), shape=shape, copy=True)
        graph.eliminate_zeros()
        return graph

    def find(self, starts: Array, ends: Array) -> Array:
        """Return the positions of edges, which must all be in the set."""
        return np.asarray(self._keys.searchsorted(starts.astype(np.int64) * self.n_nodes + ends))

    def weights_of(self, graph: Matrix) -> Array:
        """Return the weights of a sparse graph whose edges are all in the set."""
        entries, weights = sparse.coo_array(graph), np.zeros(len(self))
        weights[self.find(entries.row, entries.col)] = entries.data
        return weights

    def row_sums(self, weights: Array) -> Array:
        """Add up the weights that leave each node."""
        sums, used = np.zeros(self.n_nodes), self.degrees > 0
        sums[used] = np.add.reduceat(weights, self.offsets[:-1][used], dtype=float)
        return sums

    def products(self, left: Matrix, right: Matrix) -> Array:
        """Return the entries of ``left @ right.T`` that lie on the edges."""
        if not isinstance(left, np.ndarray):
            return np.asarray(left[self.starts].multiply(right[self.ends]).sum(axis=1))
        if self.n_nodes**2 <= 30 * len(self):
            return (left @ right.T).take(self._keys)
        products = np.empty(len(self))
        step = max(1, _BLOCK_CELLS // left.shape[1])
        for first in range(0, len(self), step):
            block = slice(first, first + step)
            pair = left.take(self.starts[block], axis=0), right.take(self.ends[block], axis=0)
            products[block] = np.einsum("ij,ij->i", *pair)
        return products

    def squared_lengths(self, points: Matrix) -> Array:
        """Return the squared distance between the points at the two ends of each edge."""
        lengths = row_squares(points)
        squares = lengths[self.starts] + lengths[self.ends] - 2 * self.products(points, points)
        return np.maximum(squares, 0)

    def project(self, weights: Array) -> Array:
        """Project the weights that leave each node onto the simplex (Michelot's method)."""
        active = np.ones(len(self), dtype=bool)
        while True:
            levels = (self.row_sums(weights * active) - 1) / np.maximum(self.row_sums(active), 1)
            excess = weights - np.repeat(levels, self.degrees)
            kept = active & (excess > 0)
            if np.array_equal(kept, active):
                return excess * active
            active = kept

    @cached_property
    def _keys(self) -> Array:
        return self.starts.astype(np.int64) * self.n_nodes + self.ends
