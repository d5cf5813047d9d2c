"""Leading eigenpairs and singular vectors."""

from typing import Any

import numpy as np
import scipy.linalg
from scipy import sparse
from scipy.linalg import lapack

from imvc.numerics.linalg import TINY, dense, fix_signs, multiply, reciprocal, with_entries
from imvc.numerics.types import Array, Matrix

NARROW_UP_TO = 10
_DWARFS = 8
_DENSE_UP_TO = 250
_SMALL_BLOCK = 4_000


def top_eigen(
    operator: Any,
    k: int,
    *,
    start: Array | None = None,
    floor: float | None = None,
    tol: float = 1e-4,
    max_rounds: int = 60,
) -> tuple[Array, Array]:
    """Return the `k` algebraically largest eigenvalues, descending, and their eigenvectors.

    The vectors are the columns of an (n, k) array. For the smallest eigenpairs, negate the
    operator. This is Chebyshev-filtered subspace iteration: unlike SciPy's ``eigsh``, it finds
    every copy of a repeated eigenvalue, which disconnected graphs have.

    Parameters
    ----------
    operator : symmetric array, sparse array, or anything with ``shape`` and ``@``
    start : array of shape (n, about k), optional
        Vectors near the answer, such as the previous iteration's.
    floor : float, optional
        A lower bound on the spectrum (0 for a kernel, -1 for a normalised graph).
    tol : float
        The residual at which to stop, relative to the spectrum's width.
    max_rounds : int
        After so many rounds, the best pairs so far are returned.
    """
    n = operator.shape[0]
    k = min(k, n)
    width = k + max(4, k // 4)
    if n <= max(_DENSE_UP_TO, 4 * width):
        explicit = sparse.issparse(operator) or isinstance(operator, np.ndarray)
        matrix = dense(operator) if explicit else operator @ np.eye(n)
        return dense_top_eigen(matrix.astype(float, copy=False), k)
    if start is None and isinstance(operator, np.ndarray) and n <= 16 * width:
        # For so many pairs a direct solver is quicker, and in single precision it is a fine start.
        largest = max(operator.max(), -operator.min(), TINY)
        start = dense_top_eigen(_in_single_precision(operator, 1 / largest), k)[1]
    block = np.random.default_rng(0).standard_normal((n, width))
    if floor is None:
        floor = _spectrum_floor(operator, block[:, -1:])
    if start is not None:
        block[:, : min(start.shape[1], width)] = start[:, :width]
    for _ in range(max_rounds):
        values, block, image = _rayleigh_ritz(operator, block)
        spread = values[0] - floor
        residual = np.linalg.norm(image[:, :k] - block[:, :k] * values[:k], axis=0).max()
        if residual <= max(tol * spread, 1e-12 * abs(values[0])):
            break
        cut = max(values[-1] - 1e-3 * spread, floor + 1e-3 * spread)
        # The filter only steers the search, so it may round more coarsely than the rest.
        coarse = residual > 1e-5 * (abs(values[0]) + abs(floor))
        block = _filter(operator, block, image, floor, cut, values[0] + residual, coarse)
    else:
        values, block, _ = _rayleigh_ritz(operator, block)
    return values[:k], fix_signs(block[:, :k])


def dense_top_eigen(matrix: Array, k: int) -> tuple[Array, Array]:
    """Return a dense symmetric matrix's `k` largest eigenvalues, descending, and (n, k) vectors."""
    n = len(matrix)
    k = min(k, n)
    values = vectors = np.empty(0)
    if 6 * k < n:
        values, vectors = scipy.linalg.eigh(
            matrix, subset_by_index=(n - k, n - 1), check_finite=False
        )
    # The subset driver can return too few pairs when eigenvalues coincide.
    if len(values) < k:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:k], fix_signs(vectors[:, ::-1][:, :k])


def orthonormal(block: Array) -> Array:
    """Return an orthonormal basis, with as many columns, that spans a tall matrix's columns.

    Large blocks use Cholesky QR, which is quicker than SciPy's ``qr``.
    """
    if block.dtype == np.float64 and block.size > _SMALL_BLOCK:
        # The error is the squared condition number times the rounding, which a second pass
        # removes unless the columns are nearly dependent.
        basis = block
        for _ in range(2):
            gram = basis.T @ basis
            factors = reciprocal(np.sqrt(gram.diagonal()))
            triangle, failed = lapack.dpotrf(gram * factors * factors[:, None])
            inverse = lapack.dtrtri(triangle)[0]
            if failed or not (condition := np.linalg.norm(inverse)) < 1e6:
                break
            basis = basis @ (factors[:, None] * inverse)
            if condition < 100:
                return basis
    return scipy.linalg.qr(block, mode="economic", check_finite=False)[0]


def leading_left_vectors(matrix: Array, k: int) -> Array:
    """Return the `k` leading left singular vectors of a tall, narrow matrix."""
    _, right = dense_top_eigen(matrix.T @ matrix, k)
    return fix_signs(orthonormal(matrix @ right))


def principal_axes(
    matrix: Matrix, k: int, *, centre: Array | None = None, n_power: int = 4
) -> tuple[Array, Array]:
    """Return up to `k` singular values of ``matrix - centre`` and its (d, k) right vectors.

    Directions of no variance are dropped, and sparse input stays sparse. The result is exact when
    either side is short, and otherwise from `n_power` rounds of randomised subspace iteration.

    With the column means as `centre`, ``(matrix - centre) @ vectors`` are the principal scores. It
    is quicker than scikit-learn's ``PCA``.
    """
    n, d = matrix.shape
    if centre is not None and not sparse.issparse(matrix):
        matrix, centre = matrix - centre, None

    def times(block: Array) -> Array:
        product = multiply(matrix, block)
        return product if centre is None else product - centre @ block

    def transposed_times(block: Array) -> Array:
        product = multiply(matrix.T, block) if sparse.issparse(matrix) else (block.T @ matrix).T
        return product if centre is None else product - np.outer(centre, block.sum(axis=0))

    width = k + 10
    if d <= min(n, 6 * width):
        gram = dense(matrix.T @ matrix)
        if centre is not None:
            cross = np.outer(centre, matrix.sum(axis=0))
            gram = gram - cross - cross.T + n * np.outer(centre, centre)
        squares, axes = dense_top_eigen(gram, k)
    else:
        if n <= 6 * width:
            gram = dense(matrix @ matrix.T)
            if centre is not None:
                along = matrix @ centre
                gram = gram - along - along[:, None] + centre @ centre
            squares, left = dense_top_eigen(gram, k)
            axes = transposed_times(left)
        else:
            left = np.random.default_rng(0).standard_normal((n, width)).astype(matrix.dtype)
            # On a wide table, one Gram matrix costs less than a pass over the table in each round.
            is_wide = not sparse.issparse(matrix) and n <= min(d / 2, 4 * (n_power + 1) * width)
            rows_gram = matrix @ matrix.T if is_wide else None
            for _ in range(n_power + 1):
                left = orthonormal(
                    rows_gram @ left if rows_gram is not None else times(transposed_times(left))
                )
            sketch = transposed_times(left)
            squares, rotation = dense_top_eigen(sketch.T @ sketch, k)
            axes = sketch @ rotation
        axes = axes * reciprocal(np.sqrt(np.maximum(squares, 0)))
    kept = max(1, np.count_nonzero(squares > 100 * np.finfo(axes.dtype).eps * squares[0]))
    return np.sqrt(np.maximum(squares[:kept], 0)), fix_signs(axes[:, :kept])


def has_many_directions(scores: Matrix) -> bool:
    """Tell whether a table is not narrow, nor dwarfed by as few directions as a narrow one has."""
    if scores.shape[1] <= NARROW_UP_TO:
        return False
    variances = np.linalg.eigvalsh(dense(scores.T @ scores))[::-1][: NARROW_UP_TO + 1]
    return not (variances[:-1] > _DWARFS * variances[1:]).any()


def _rayleigh_ritz(operator: Any, block: Array) -> tuple[Array, Array, Array]:
    basis = orthonormal(block)
    image = multiply(operator, basis)
    values, rotation = np.linalg.eigh(basis.T @ image)
    rotation = np.ascontiguousarray(rotation[:, ::-1])
    return values[::-1], basis @ rotation, image @ rotation


def _filter(
    operator: Any, block: Array, image: Array, low: float, cut: float, high: float, coarse: bool
) -> Array:
    """Damp the part of `block` whose eigenvalues lie in [low, cut]."""
    middle, radius = (cut + low) / 2, (cut - low) / 2
    # The degree is capped so that the leading direction cannot swamp the others.
    growth = np.arccosh(max((high - middle) / radius, 1 + 1e-9))
    previous, current = block, (image - middle * block) / radius
    shift, scale = float(middle), float(2 / radius)
    degree = int(np.clip(9 / growth, 1, 24))
    is_double = isinstance(operator, np.ndarray) and operator.dtype == np.float64
    if coarse and (sparse.issparse(operator) or (is_double and degree > 4)):
        operator = _in_single_precision(operator, scale)
        previous, current = previous.astype(np.float32), current.astype(np.float32)
        shift, scale = shift * scale, 1.0
    for _ in range(degree - 1):
        following = multiply(operator, current)
        following -= shift * current
        following *= scale
        following -= previous
        previous, current = current, following
    return current.astype(block.dtype, copy=False)


def _in_single_precision(matrix: Matrix, scale: float) -> Matrix:
    if sparse.issparse(matrix):
        entries = sparse.csr_array(matrix)
        return with_entries(entries, (entries.data * scale).astype(np.float32))
    single = np.multiply(matrix, scale, out=np.empty(matrix.shape, np.float32), casting="same_kind")
    # This lifts a kernel's tail out of the subnormal numbers, which multiply very slowly.
    single += 1e-20
    return single


def _spectrum_floor(operator: Any, vector: Array, n_steps: int = 12) -> float:
    """Bound the smallest eigenvalue from below by a few Lanczos steps."""
    basis, images = [vector / np.linalg.norm(vector)], []
    for _ in range(n_steps):
        images.append(multiply(operator, basis[-1]))
        known = np.hstack(basis)
        rest = images[-1] - known @ (known.T @ images[-1])
        rest -= known @ (known.T @ rest)
        if (length := np.linalg.norm(rest)) <= 1e-10 * np.linalg.norm(images[-1]):
            break
        basis.append(rest / length)
    values, vectors = np.linalg.eigh(known.T @ np.hstack(images))
    return float(values[0] - length * abs(vectors[-1, 0]) - 0.02 * (values[-1] - values[0]))
