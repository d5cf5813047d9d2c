"""Conjugate gradients for a symmetric positive semi-definite map of whole arrays."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from imvc.numerics.linalg import TINY, reciprocal
from imvc.numerics.types import Array


def conjugate_gradients(
    times: Callable[[Array], Array],
    target: Array,
    diagonal: Array | float,
    start: Array | None = None,
    *,
    tol: float = 1e-4,
    max_iter: int = 200,
) -> Array:
    """Solve ``times(x) = target`` to the relative residual `tol`, by SciPy's ``cg``.

    x has the shape of `target`, and a solution must exist. `diagonal` approximates the map's
    diagonal, and broadcasts against `target`; where it is 0, x stays as it starts. Every step
    lowers ``<x, times(x) - 2 target>``, so stopping early still improves on `start`.
    """
    # Scaling both sides, unlike a preconditioner, also frees the stopping rule of x's units.
    scales = np.sqrt(reciprocal(np.asarray(diagonal)))

    def scaled_times(flat: Array) -> Array:
        return (scales * times(scales * flat.reshape(target.shape))).ravel()

    operator = LinearOperator((target.size, target.size), scaled_times, dtype=float)
    residual = target if start is None else target - times(start)
    enough = max(tol * np.linalg.norm(scales * target), TINY)
    flat, _ = cg(operator, (scales * residual).ravel(), rtol=1e-12, atol=enough, maxiter=max_iter)
    step = scales * flat.reshape(target.shape)
    return step if start is None else start + step
