"""Exact nearest neighbours, a block of rows at a time, so that no n x n array exists."""

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import dense, row_squares
from imvc.numerics.threads import run_blocks
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**20
_MIN_BLOCK_ROWS = 64


def squared_distances(left: Matrix, right: Matrix) -> Array:
    """Return the squared Euclidean distance from every row of `left` to every row of `right`.

    It skips the input checks of scikit-learn's ``euclidean_distances``, which dominate in a loop.
    """
    distances = dense(left @ right.T) * -2
    distances += row_squares(left)[:, None]
    distances += row_squares(right)
    return np.maximum(distances, 0, out=distances)


def nearest_neighbors(points: Matrix, k: int, queries: Matrix | None = None) -> tuple[Array, Array]:
    """Return the positions of each query's `k` nearest points, and the squared distances.

    Both have shape (n_queries, k), nearest first; `k` shrinks if there are too few points.
    Without `queries`, each point is a query that does not find itself. The search runs in single
    precision on centred, rescaled values, which is quicker than ``NearestNeighbors``.
    """
    among_themselves = queries is None
    left, right, lengths, unit = _search_form(points, queries)
    n_queries, n_points = left.shape[0], points.shape[0]
    k = min(k, n_points - among_themselves)
    found = np.empty((n_queries, k), dtype=np.intp)
    squared = np.empty((n_queries, k))

    def search(block: slice) -> None:
        if sparse.issparse(left):
            scores = dense(left[block] @ right[0]) + right[1]
        else:
            scores = left[block] @ right
        if among_themselves:
            np.fill_diagonal(scores[:, block.start :], np.inf)
        found[block], squared[block] = smallest(scores, k)

    run_blocks(search, n_queries if k else 0, max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // n_points))
    return found, np.maximum(squared + lengths[:, None], 0) * unit**2


def smallest(scores: Array, k: int) -> tuple[Array, Array]:
    """Return the columns and values of each row's `k` smallest entries, ascending.

    On long rows it is quicker than NumPy's ``argpartition``.
    """
    n_rows, n_columns = scores.shape
    rows = np.arange(n_rows)[:, None]
    depth = int(np.sqrt(n_columns / (3 * k)))
    if depth > 1:
        # The k smallest lie in the k groups with the smallest minima, which are cheap to find.
        n_groups = n_columns // depth
        minima = scores[:, : depth * n_groups].reshape(n_rows, depth, n_groups).min(axis=1)
        groups = np.argpartition(minima, k - 1, axis=1)[:, :k]
        leftover = np.arange(depth * n_groups, n_columns)
        columns = np.empty((n_rows, k * depth + len(leftover)), dtype=np.intp)
        for layer in range(depth):
            np.add(groups, layer * n_groups, out=columns[:, layer * k : (layer + 1) * k])
        columns[:, k * depth :] = leftover
        candidates = scores.take(columns + rows * n_columns)
        chosen = columns[rows, np.argpartition(candidates, k - 1, axis=1)[:, :k]]
    else:
        chosen = np.argpartition(scores, k - 1, axis=1)[:, :k]
    values = scores[rows, chosen]
    order = values.argsort(axis=1)
    return chosen[rows, order], values[rows, order]


def _search_form(points: Matrix, queries: Matrix | None) -> tuple[Matrix, Matrix, Array, float]:
    """Arrange that ``left @ right`` is the squared distance less the query's squared length."""
    if sparse.issparse(points):
        unit = float(np.sqrt(row_squares(points).mean())) or 1.0
        known = (points / unit).astype(np.float32)
        asked = known if queries is None else (sparse.csr_array(queries) / unit).astype(np.float32)
        return asked, (sparse.csr_array(-2 * known.T), row_squares(known)), row_squares(asked), unit
    centre = points.mean(axis=0)
    shifted = points - centre
    unit = float(np.sqrt(row_squares(shifted).mean())) or 1.0
    known = _with_ones(shifted, unit)
    asked = known if queries is None else _with_ones(dense(queries) - centre, unit)
    right = -2 * known
    right[:, -1] = row_squares(known[:, :-1])
    return asked, right.T, row_squares(asked[:, :-1]), unit


def _with_ones(rows: Array, unit: float) -> Array:
    """Return ``rows / unit`` in single precision, followed by a column of ones."""
    compact = np.ones((len(rows), rows.shape[1] + 1), dtype=np.float32)
    np.divide(rows, unit, out=compact[:, :-1], casting="same_kind")
    return compact
