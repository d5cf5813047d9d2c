"""Conjugate gradients for a symmetric positive semi-definite map of whole arrays."""

from collections.abc import Callable

import numpy as np

from imvc.numerics.linalg import reciprocal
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
    """Solve ``times(x) = target`` to the relative residual `tol`.

    `diagonal` approximates the map's diagonal, and broadcasts against `target`. Every step lowers
    ``<x, times(x) - 2 target>``, so stopping early still improves on `start`.
    """
    solution = np.zeros(target.shape) if start is None else np.array(start, order="C")
    residual = np.array(target if start is None else target - times(solution), order="C")
    scales = reciprocal(np.asarray(diagonal))
    enough = tol**2 * np.vdot(target, target * scales)
    direction = residual * scales
    size = np.vdot(residual, direction)
    for _ in range(max_iter):
        if size <= enough:
            break
        image = times(direction)
        if (curvature := np.vdot(direction, image)) <= 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        scaled = residual * scales
        size, previous = np.vdot(residual, scaled), size
        direction = scaled + size / previous * direction
    return solution
