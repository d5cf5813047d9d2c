"""Kernel matrices, held explicitly or by a factor.

The values of a kernel view are a NumPy array, a CSR array (if precomputed so) or a
`FactoredKernel`. All three have ``shape``, ``@``, ``diagonal()`` and ``sum(axis)``. For the rest,
`dense` gives the n x n array, and `kernel_factor` gives rows whose inner products are the kernel.
"""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy.linalg import lapack

from imvc.numerics.eigen import dense_top_eigen, top_eigen
from imvc.numerics.linalg import (
    dense,
    each_row_block,
    fix_signs,
    multiply,
    reciprocal,
    row_squares,
    scale_columns,
    scale_rows,
)
from imvc.numerics.types import Array, Matrix

_EXACT_FACTOR_UP_TO = 2_000
_TRUNCATED_RANK = 400
_NEGLIGIBLE = 1e-10


class FactoredKernel(NDArrayOperatorsMixin):
    """The kernel ``factor @ factor.T + diag(remainder)``, in memory and time linear in the samples.

    `remainder` is what an approximation leaves of each sample's squared length; by default 0. The
    kernel also serves as an array: NumPy's functions and operators form the n x n matrix.
    """

    ndim = 2
    dtype = np.dtype(np.float64)

    def __init__(self, factor: Array, remainder: Array | None = None) -> None:
        self.factor = factor
        self.remainder = np.zeros(len(factor)) if remainder is None else remainder

    @property
    def shape(self) -> tuple[int, int]:
        """(n, n)."""
        return len(self), len(self)

    @property
    def T(self) -> FactoredKernel:  # noqa: N802
        """The kernel itself, which is symmetric."""
        return self

    def diagonal(self) -> Array:
        """Return each sample's similarity to itself."""
        return row_squares(self.factor) + self.remainder

    def sum(self, axis: int | None = None, **options: Any) -> Array:
        """Return the row sums or, without an axis, the total."""
        if any(options.values()):
            return dense(self).sum(axis, **options)
        sums = self.factor @ self.factor.sum(axis=0) + self.remainder
        return sums.sum() if axis is None else sums

    def __len__(self) -> int:
        return len(self.factor)

    def __matmul__(self, block: Any) -> Array:
        block = dense(block)
        return multiply(self.factor, (block.T @ self.factor).T) + (block.T * self.remainder).T

    def __getitem__(self, key: Any) -> Array:
        if isinstance(key, tuple):
            return dense(self)[key]
        rows, own = self.factor[key] @ self.factor.T, np.arange(len(self))[key]
        rows.reshape(-1, len(self))[np.arange(own.size), own.ravel()] += self.remainder[own].ravel()
        return rows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype=dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(target, FactoredKernel) for target in options.get("out", ())):
            return NotImplemented
        arrays = (dense(each) if isinstance(each, FactoredKernel) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(dense(self), name)


def kernel_factor(kernel: Matrix) -> Array:
    """Return an (n, rank) array F with ``F @ F.T == kernel``.

    A `FactoredKernel` loses its remainder, and a matrix that is not positive semidefinite its
    negative eigenvalues. An explicit matrix of over 2,000 samples keeps 400 eigenpairs.
    """
    if isinstance(kernel, FactoredKernel):
        return kernel.factor
    n = kernel.shape[0]
    if n > _EXACT_FACTOR_UP_TO:
        values, vectors = top_eigen(kernel, _TRUNCATED_RANK, tol=1e-3)
    else:
        rounding = np.finfo(np.result_type(kernel.dtype, np.float32)).eps
        kernel = dense(kernel).astype(float, copy=False)
        level = np.sqrt(n) * rounding * kernel.diagonal().max()
        triangle, pivots, rank, _ = lapack.dpstrf(kernel, tol=level, lower=True)
        factor = np.tril(triangle[:, :rank])[np.argsort(pivots)]
        probe = np.cos(np.arange(n))
        image = kernel @ probe
        error = np.abs(factor @ (probe @ factor) - image).max()
        if rank and error <= np.sqrt(rounding) * np.abs(image).max():
            return factor
        values, vectors = dense_top_eigen(kernel, n)
    kept = max(1, np.count_nonzero(values > _NEGLIGIBLE * abs(values[0])))
    return vectors[:, :kept] * np.sqrt(np.maximum(values[:kept], 0))


def center_kernel(kernel: Matrix) -> Matrix:
    """Move the origin of the kernel's feature space to the samples' mean.

    It is quicker than scikit-learn's ``KernelCenterer``, and a factored kernel stays factored.
    """
    if isinstance(kernel, FactoredKernel):
        shifted = kernel.factor - kernel.factor.mean(axis=0)
        centred: Matrix = FactoredKernel(shifted, kernel.remainder)
    else:
        means = multiply(kernel, np.full(kernel.shape[0], 1 / kernel.shape[0]))
        centred = _with_both_sides(np.add, dense(kernel), means.mean() / 2 - means)
    # What is left of a constant kernel is rounding, which later scaling would turn into signal.
    if centred.diagonal().max() <= 1e-12 * np.abs(kernel.diagonal()).max():
        return FactoredKernel(np.zeros((kernel.shape[0], 1)))
    return centred


def scale_kernel(kernel: Matrix, factors: Array) -> Matrix:
    """Multiply entry (i, j) by ``factors[i] * factors[j]``."""
    if isinstance(kernel, FactoredKernel):
        return FactoredKernel(kernel.factor * factors[:, None], kernel.remainder * factors**2)
    if isinstance(kernel, np.ndarray):
        return _with_both_sides(np.multiply, kernel, factors)
    return scale_columns(scale_rows(kernel, factors), factors)


def _with_both_sides(operation: np.ufunc, matrix: Array, vector: Array) -> Array:
    """Combine entry (i, j) with ``vector[i]`` and ``vector[j]``, in one pass over the matrix."""
    result = np.empty(matrix.shape, np.result_type(matrix, np.float32))
    vector = vector.astype(result.dtype)

    def fill(rows: slice) -> None:
        operation(operation(matrix[rows], vector, result[rows]), vector[rows, None], result[rows])

    each_row_block(fill, matrix.shape)
    return result


def unit_diagonal(kernel: Matrix) -> Matrix:
    """Scale every sample to length 1 in feature space; one at the origin stays there."""
    squares = kernel.diagonal()
    squares = np.where(squares > _NEGLIGIBLE * squares.max(), squares, 0)
    return scale_kernel(kernel, reciprocal(np.sqrt(np.abs(squares))))


def normalized_kernel(kernel: Matrix) -> Matrix:
    """Divide each entry by the root of both samples' row sums, as spectral clustering does."""
    return scale_kernel(kernel, reciprocal(np.sqrt(np.maximum(kernel.sum(axis=1), 0))))


def kernel_eigen(kernel: Matrix, k: int) -> tuple[Array, Array]:
    """Return `k` leading eigenvalues and (n, k) eigenvectors; zeros beyond the positive ones."""
    n = kernel.shape[0]
    if isinstance(kernel, FactoredKernel) and kernel.factor.shape[1] < n:
        values, right = dense_top_eigen(kernel.factor.T @ kernel.factor, k)
        vectors = kernel.factor @ (right * reciprocal(np.sqrt(np.maximum(values, 0))))
    else:
        values, vectors = top_eigen(kernel, k)
    kept = np.count_nonzero(values > _NEGLIGIBLE * abs(values[0]))
    leading, basis = np.zeros(k), np.zeros((n, k))
    leading[:kept], basis[:, :kept] = values[:kept], vectors[:, :kept]
    return leading, fix_signs(basis)
