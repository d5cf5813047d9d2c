"""Small operations that work alike on dense and sparse matrices."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
import scipy
from scipy import sparse

from imvc.numerics.threads import idle_threads, run_blocks
from imvc.numerics.types import Array, Matrix, Sparse

TINY = 1e-30
# A table with a smaller share of its cells filled is stored sparsely.
SPARSE_BELOW = 0.1
_BLOCK_CELLS = 2**16
_MIN_BLOCK_ROWS = 8
_SMALL_PRODUCT = 1_000_000
_SHARED_FROM = 4_000_000


def dense(matrix: Matrix) -> Array:
    """Return a NumPy array, without copying one that already is."""
    return np.asarray(cast(Sparse, matrix).toarray() if sparse.issparse(matrix) else matrix)


def to_csr(matrix: Matrix) -> Sparse:
    """Return a float64 CSR copy; from a dense array, quicker than SciPy's ``csr_array``."""
    if not isinstance(matrix, np.ndarray):
        return sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows, columns = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])
    starts = rows.searchsorted(np.arange(len(matrix) + 1))
    index = np.int32 if max(len(rows), *matrix.shape) < 2**31 else np.int64
    parts = (matrix[rows, columns], columns.astype(index), starts.astype(index))
    return sparse.csr_array(parts, shape=matrix.shape, dtype=np.float64)


def as_sparse(matrix: Matrix) -> Sparse:
    """Return a CSR array, without copying one that already is."""
    return to_csr(matrix) if isinstance(matrix, np.ndarray) else matrix


def row_squares(matrix: Matrix) -> Array:
    """Return each row's squared length."""
    if not isinstance(matrix, np.ndarray):
        return np.asarray(matrix.power(2).sum(axis=1))
    return np.einsum("ij,ij->i", matrix, matrix)


def reciprocal(values: Array) -> Array:
    """Return 1 / values, with 0 where a value is not positive."""
    return 1 / np.where(values > 0, values, np.inf)


def scale_rows(matrix: Matrix, factors: Array) -> Matrix:
    """Multiply each row by its factor."""
    if not isinstance(matrix, np.ndarray):
        return with_entries(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))
    return matrix * factors[:, None]


def scale_columns(matrix: Matrix, factors: Array) -> Matrix:
    """Multiply each column by its factor."""
    if not isinstance(matrix, np.ndarray):
        return with_entries(matrix, matrix.data * factors[matrix.indices])
    return matrix * factors


def with_entries(matrix: Sparse, entries: Array) -> Sparse:
    """Return a CSR array with the pattern of `matrix` and other stored entries."""
    # SciPy sorts indices in place, which would scramble a matrix that shared them.
    pattern = (matrix.indices.copy(), matrix.indptr.copy())
    return sparse.csr_array((entries, *pattern), shape=matrix.shape)


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row to length 1, quicker than scikit-learn's ``normalize``; zeros stay zero."""
    return scale_rows(matrix, reciprocal(np.sqrt(row_squares(matrix))))


def stochastic_rows(matrix: Matrix) -> Matrix:
    """Scale each non-negative row to sum 1, quicker than ``normalize``; zeros stay zero."""
    return scale_rows(matrix, reciprocal(np.asarray(matrix.sum(axis=1))))


def column_moments(matrix: Matrix) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation; a constant column's is exactly 0.

    It is quicker than scikit-learn's ``StandardScaler``.
    """
    means = np.asarray(matrix.sum(axis=0)) / matrix.shape[0]
    if not isinstance(matrix, np.ndarray):
        squares = np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]) / matrix.shape[0]
        deviations, rounding = np.sqrt(np.maximum(squares - means**2, 0)), 1e-7
    else:
        # Centring a block at a time spares a copy of the matrix.
        step = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // max(matrix.shape[1], 1))
        starts = range(0, len(matrix), step)
        squares = sum(row_squares((matrix[start : start + step] - means).T) for start in starts)
        deviations, rounding = np.sqrt(squares / max(len(matrix), 1)), 1e-11
    return means, np.where(deviations > rounding * np.abs(means), deviations, 0)


def total_variance(matrix: Matrix) -> float:
    """Return the sum of the columns' variances."""
    return float(np.sum(column_moments(matrix)[1] ** 2))


def multiply(matrix: Any, block: Array) -> Array:
    """Return ``matrix @ block``, for a large matrix and a few columns. Idle threads help.

    A dense matrix keeps its precision, where NumPy would copy all of it into the block's.
    """
    is_csr = sparse.issparse(matrix) and matrix.format == "csr"
    if is_csr and block.ndim == 2 and matrix.nnz * block.shape[1] > _SHARED_FROM and idle_threads():
        # Sharing the block's columns would gain nothing: the time goes into reading the matrix.
        block, step = np.ascontiguousarray(block), -(-matrix.shape[0] // (1 + idle_threads()))
        return np.vstack(
            run_blocks(lambda rows: _rows(matrix, rows) @ block, matrix.shape[0], step)
        )
    is_plain = isinstance(matrix, np.ndarray) and matrix.dtype.kind == block.dtype.kind == "f"
    if not (is_plain and block.size):
        return np.asarray(matrix @ block)
    product = np.empty((len(matrix), *block.shape[1:]), block.dtype)
    alike = np.ascontiguousarray(block, matrix.dtype)
    # OpenBLAS makes small products without first repacking the matrix, in half the time.
    step = _SMALL_PRODUCT // block.size if 4 * block.size <= _SMALL_PRODUCT else 256

    def fill(rows: slice) -> None:
        # NumPy frees the interpreter for a stack of small products, but not for one.
        whole = slice(rows.start, rows.stop - (rows.stop - rows.start) % step)
        stack = matrix[whole].reshape(-1, step, matrix.shape[1]) @ alike
        product[whole] = stack.reshape(-1, *block.shape[1:])
        product[whole.stop : rows.stop] = matrix[whole.stop : rows.stop] @ alike

    run_blocks(fill, len(matrix), 16 * step)
    return product


def _rows(matrix: Sparse, rows: slice) -> Sparse:
    """Return a run of rows, quicker than SciPy's slicing."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    parts = (part[starts[0] : starts[-1]] for part in (matrix.data, matrix.indices))
    return sparse.csr_array((*parts, starts - starts[0]), shape=(len(starts) - 1, matrix.shape[1]))


def each_row_block[Result](
    function: Callable[[slice], Result], shape: tuple[int, ...]
) -> list[Result]:
    """Return `function` of blocks of a matrix's rows that fit the cache. Threads share them."""
    return run_blocks(function, shape[0], max(_MIN_BLOCK_ROWS, 4 * _BLOCK_CELLS // shape[1]))


def side_by_side(matrices: Sequence[Matrix]) -> Matrix:
    """Join matrices column-wise, in whichever storage holds most of the cells."""
    sparse_width = sum(m.shape[1] for m in matrices if sparse.issparse(m))
    if 2 * sparse_width > sum(m.shape[1] for m in matrices):
        return sparse.hstack([sparse.csr_array(m) for m in matrices], format="csr")
    return np.hstack([dense(m) for m in matrices])


def scatter_rows(values: Matrix, rows: Array, n_rows: int) -> Matrix:
    """Place `values` at the ascending positions `rows` among `n_rows` rows of zeros."""
    if not isinstance(values, np.ndarray):
        lengths = np.zeros(n_rows + 1, dtype=values.indptr.dtype)
        lengths[rows + 1] = np.diff(values.indptr)
        parts = (values.data.copy(), values.indices.copy(), lengths.cumsum(dtype=lengths.dtype))
        return sparse.csr_array(parts, shape=(n_rows, values.shape[1]))
    padded = np.zeros((n_rows, *values.shape[1:]), dtype=values.dtype)
    padded[rows] = values
    return padded


def polar(matrix: Array) -> Array:
    """Return the matrix with orthonormal columns (or rows) that is best aligned with `matrix`.

    Tall input goes through its Gram matrix, which is quicker than SciPy's ``polar``.
    """
    if len(matrix) > max(100, 2 * matrix.shape[1]) and matrix.dtype == np.float64:
        # The Gram matrix is accurate unless it is nearly singular.
        squares, axes = np.linalg.eigh(matrix.T @ matrix)
        if squares[0] > 1e-4 * squares[-1]:
            return matrix @ (axes / np.sqrt(squares) @ axes.T)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def fix_signs(vectors: Array) -> Array:
    """Flip columns so that each one's entry of largest magnitude is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(largest < 0, -vectors, vectors)


def softmax(scores: Array) -> Array:
    """Turn each row of log-scale scores into probabilities."""
    return scipy.special.softmax(scores, axis=-1)


def soft_threshold(values: Array, threshold: Array | float) -> Array:
    """Shrink each entry towards 0 by `threshold`."""
    return values - np.clip(values, -threshold, threshold)


def shrink_singular_values(matrix: Array, threshold: float) -> tuple[Array, float]:
    """Apply `soft_threshold` to the singular values; return the result and its nuclear norm."""
    gram = matrix.T @ matrix
    # The Gram matrix's norm bounds the squared singular values, and spares the early rounds.
    if np.linalg.norm(gram) <= threshold**2:
        return np.zeros_like(matrix), 0.0
    squares, vectors = np.linalg.eigh(gram)
    kept = squares > threshold**2
    singular, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    shrunk = (matrix @ vectors * (1 - threshold / singular)) @ vectors.T
    return shrunk, float(np.sum(singular - threshold))


def one_hot(labels: Array, n_clusters: int) -> Array:
    """Return the (n, n_clusters) indicator of integer `labels`, quicker than ``label_binarize``."""
    indicator = np.zeros((len(labels), n_clusters))
    indicator[np.arange(len(labels)), labels] = 1
    return indicator


def pattern_groups(mask: Array) -> list[tuple[Array, Array]]:
    """Return each distinct row of a boolean mask, with the positions at which it occurs.

    It is quicker than NumPy's ``unique`` along an axis.
    """
    packed = np.packbits(mask, axis=1)
    order = np.lexsort(packed.T)
    starts = np.flatnonzero((packed[order[1:]] != packed[order[:-1]]).any(axis=1)) + 1
    return [(mask[group[0]], group) for group in np.split(order, starts) if len(group)]


def name_groups(names: Array) -> dict[str, Array]:
    """Return the ascending positions of each distinct name, in the names' sorted order.

    It is quicker than NumPy's ``unique`` on text objects.
    """
    listed = names.tolist()
    numbers = {name: number for number, name in enumerate(sorted(set(listed)))}
    codes = np.fromiter(map(numbers.get, listed), np.intp, len(listed))
    groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum())
    return dict(zip(numbers, groups, strict=False))


def less_group_means(values: Array, groups: Iterable[Array]) -> Array:
    """Return a copy of `values` in which the rows of each group, given by position, have mean 0."""
    centred = values.copy()
    for rows in groups:
        centred[rows] -= values[rows].mean(axis=0)
    return centred
