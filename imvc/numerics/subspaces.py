"""Orthonormal bases that alternating solvers update: improving one, and agreeing on one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from imvc.numerics.eigen import dense_top_eigen, leading_left_vectors, orthonormal
from imvc.numerics.linalg import multiply, reciprocal
from imvc.numerics.types import Array, Matrix


@dataclass(frozen=True)
class Operator:
    """A symmetric n x n matrix that is known by its product with a block of columns."""

    n: int
    times: Callable[[Array], Array]

    @property
    def shape(self) -> tuple[int, int]:
        """(n, n)."""
        return self.n, self.n

    def __matmul__(self, block: Array) -> Array:
        return self.times(block)


def pulled_towards(matrix: Matrix, target: Array, weight: float) -> Operator:
    """Return ``matrix + weight * target @ target.T`` without forming it."""
    return Operator(len(target), lambda x: multiply(matrix, x) + target @ (weight * (target.T @ x)))


def improve_eigen(operator: Matrix | Operator, basis: Array) -> tuple[Array, Array]:
    """Move `basis` towards the leading eigenvectors; return the Ritz values and the new basis.

    One block Krylov step never lowers ``trace(basis.T @ operator @ basis)``, and rests only at
    eigenvectors. A loop whose operator changes slowly needs no more than that in each round.

    `basis` is (n, k), as is the result, whose columns are orthonormal.
    """
    n, k = basis.shape
    depth = int(np.clip(32 // k, 1, 3))
    if 2 * (depth + 1) * k >= n:
        return dense_top_eigen(operator @ np.eye(n, dtype=basis.dtype), k)
    space = block = orthonormal(basis)
    images = [operator @ block]
    for _ in range(depth):
        block = _new_directions(images[-1], space)
        if not block.size:
            break
        space = np.hstack([space, block])
        images.append(operator @ block)
    values, rotation = np.linalg.eigh(np.hstack([space.T @ image for image in images]))
    return values[: -k - 1 : -1], space @ np.ascontiguousarray(rotation[:, : -k - 1 : -1])


def _new_directions(block: Array, known: Array) -> Array:
    """Return an orthonormal basis of what `block` adds to the orthonormal columns of `known`."""
    rounding = np.finfo(block.dtype).eps
    for _ in range(3):
        inside = known.T @ block
        block = block - known @ inside
        gram = block.T @ block
        factors = reciprocal(np.sqrt(gram.diagonal()))
        squares, axes = np.linalg.eigh(gram * factors * factors[:, None])
        kept = squares > 100 * rounding * squares[-1]
        mixing = factors[:, None] * axes[:, kept] / np.sqrt(squares[kept])
        block = block @ mixing
        # Another pass is needed only if this one magnified the rounding errors.
        growth = np.abs(inside).max() * np.abs(mixing).max(initial=0)
        if not block.size or max(growth, 1 / squares[kept][0]) < rounding**-0.2:
            break
    return block


def shared_basis(bases: Sequence[Array], k: int) -> Array:
    """Return the `k` leading eigenvectors of the sum of the bases' projectors.

    Each basis has n rows and orthonormal columns. The result is (n, k).
    """
    return leading_left_vectors(np.hstack(bases), k)


def overlap(first: Array, second: Array) -> float:
    """Return ``|first.T @ second|²``, which counts the dimensions that two bases share."""
    return float(np.square(first.T @ second).sum())


def span_coordinates(matrix: Array) -> tuple[Array, Array]:
    """Return (mixing, coordinates): ``matrix @ mixing`` is an orthonormal basis of the columns.

    That basis times `coordinates` is `matrix`. Only the small Gram matrix is decomposed.
    """
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    kept = values >= 1e-10 * values[-1]
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return vectors * reciprocal(roots), (vectors * roots).T
