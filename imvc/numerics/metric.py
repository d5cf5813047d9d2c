"""Squared distances between one view's samples, from features, distances or a kernel."""

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import dense, row_squares, side_by_side
from imvc.numerics.neighbors import nearest_neighbors, smallest, squared_distances
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**20
_SAMPLED_ROWS = 256


class Metric:
    """The geometry of `values`, whose `form` is "features", "distances" or "kernels".

    A kernel gives the distances of its feature space. In a sparse distance matrix, a pair that is
    not stored is farther apart than any that is. Among rows of length 1, a row of zeros counts as
    orthogonal to the rest: at its true distance, it would be every sample's nearest neighbour.
    """

    def __init__(self, values: Matrix, form: str = "features") -> None:
        self.values = _blank_rows_apart(values) if form == "features" else values
        self.form = form

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def rows(self, rows: Array) -> Array:
        """Return the squared distances from the samples `rows` to all samples."""
        if self.form == "features":
            centre = None if sparse.issparse(self.values) else self.values.mean(axis=0)
            points = self.values if centre is None else self.values - centre
            return squared_distances(points[rows], points)
        block = dense(self.values[rows])
        if self.form == "kernels":
            diagonal = self.values.diagonal()
            return np.maximum(diagonal[rows, None] + diagonal - 2 * block, 0)
        if not isinstance(self.values, np.ndarray):
            block[block == 0] = 2 * self.values.data.max(initial=0)
            block[np.arange(len(rows)), rows] = 0
        return block**2

    def neighbors(self, k: int) -> tuple[Array, Array]:
        """Return each sample's (at most) `k` nearest others, and the squared distances."""
        if self.form == "features":
            return nearest_neighbors(self.values, k)
        k = min(k, len(self) - 1)
        found, squared = np.empty((len(self), k), dtype=np.intp), np.empty((len(self), k))
        n_blocks = min(len(self), 1 + len(self) ** 2 // _BLOCK_CELLS)
        for rows in np.array_split(np.arange(len(self)), n_blocks) if k else ():
            block = self.rows(rows)
            block[np.arange(len(rows)), rows] = np.inf
            found[rows], squared[rows] = smallest(block, k)
        return found, squared

    def mean_distance(self) -> float:
        """Return the mean distance over all pairs; on large views, from evenly spaced rows."""
        rows = np.arange(0, len(self), max(1, len(self) // _SAMPLED_ROWS))
        return float(np.sqrt(self.rows(rows)).mean())


def _blank_rows_apart(values: Matrix) -> Matrix:
    squares = row_squares(values)
    blank = squares == 0
    if blank.any() and np.allclose(squares[~blank], 1):
        return side_by_side([values, blank[:, None].astype(float)])
    return values
