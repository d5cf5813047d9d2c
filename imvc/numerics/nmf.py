"""Building blocks of non-negative matrix factorisation.

For ``data ~ factor @ basis``, the basis step is ``nnls(factor.T @ factor, factor.T @ data, basis)``
and the factor step is ``nnls(basis @ basis.T, basis @ data.T, factor.T).T``. Alternating them is
hierarchical alternating least squares, which needs far fewer rounds than multiplicative updates.
"""

import numpy as np

from imvc.numerics.linalg import reciprocal
from imvc.numerics.simplex import project_simplex
from imvc.numerics.types import Array


def nnls(
    gram: Array, cross: Array, start: Array, n_sweeps: int = 1, ridge: Array | float = 0.0
) -> Array:
    """Lower ``x @ gram @ x - 2 * c @ x`` over x >= 0, for each column c of the (k, m) `cross`.

    A sweep minimises exactly over each of the k rows in turn, so the value never rises. A
    `ridge`, one number or one for each column, is added to the diagonal of `gram`. `start`
    and the result are (k, m). Unlike SciPy's ``nnls``, it resumes, and takes all columns at once.
    """
    solution = np.array(start, order="C")
    steps = reciprocal(gram.diagonal()[:, None] + ridge)
    others, cross = gram - np.diag(gram.diagonal()), np.ascontiguousarray(cross)
    for _ in range(n_sweeps):
        for row, other, target, step in zip(solution, others, cross, steps, strict=True):
            np.maximum((target - other @ solution) * step, 0, out=row)
    return solution


def mixed_nnls(grams: Array, mixture: Array, cross: Array, start: Array, n_sweeps: int) -> Array:
    """Do `nnls` where column i has its own matrix: the sum of ``mixture[v, i] * grams[v]``.

    `grams` is (n_views, k, k), and `mixture` is (n_views, m).
    """
    solution, mixture = np.array(start, order="C"), np.ascontiguousarray(mixture, dtype=float)
    cross = np.ascontiguousarray(cross)
    steps = reciprocal(np.einsum("vjj->jv", grams) @ mixture)
    for _ in range(n_sweeps):
        for j, row in enumerate(solution):
            slope = cross[j] - np.einsum("vi,vi->i", grams[:, j] @ solution, mixture)
            np.maximum(row + slope * steps[j], 0, out=row)
    return solution


def fixed_sum_nnls(gram: Array, cross: Array, start: Array, total: float) -> Array:
    """Do one sweep of `nnls` in which every row of the solution must also sum to `total`."""
    solution, cross = start / total, cross / total
    for j, step in enumerate(reciprocal(gram.diagonal())):
        solution[j] = project_simplex(solution[j] + (cross[j] - gram[j] @ solution) * step)
    return solution * total


def bounded_basis(gram: Array, cross: Array, start: Array, floor: float = 0.0) -> Array:
    """Do one sweep of `nnls` in which no row of the solution may be longer than 1.

    With a `floor` of -inf in place of 0, the entries may have any sign.
    """
    basis = np.array(start, order="C")
    for j, step in enumerate(reciprocal(gram.diagonal())):
        row = np.maximum(basis[j] + (cross[j] - gram[j] @ basis) * step, floor)
        basis[j] = row / max(1, np.sqrt(row @ row))
    return basis


def quadratic_loss(gram: Array, cross: Array, solution: Array) -> float:
    """Return what `nnls` lowers: the squared residual, less the data's own squared norm."""
    return float(np.vdot(gram @ solution - 2 * cross, solution))
