"""Problems on the probability simplex."""

import numpy as np

from imvc.numerics.linalg import TINY, softmax
from imvc.numerics.types import Array


def project_simplex(values: Array) -> Array:
    """Project each row onto the simplex. An entry of -inf is held at 0."""
    descending = -np.sort(-values, axis=-1)
    levels = (descending.cumsum(axis=-1) - 1) / np.arange(1, values.shape[-1] + 1)
    return np.maximum(values - levels.max(axis=-1, keepdims=True), 0)


def simplex_qp(quadratic: Array, linear: Array) -> Array:
    """Minimise ``w @ quadratic @ w / 2 - linear @ w`` on the simplex: a small convex QP.

    `quadratic` is positive semi-definite. The result is exact, and quicker than SciPy's SLSQP.
    """
    size = len(linear)
    scale = max(np.abs(quadratic).max(), np.abs(linear).max(), TINY)
    quadratic, linear = quadratic / scale + 1e-12 * np.eye(size), linear / scale
    weights, free = np.full(size, 1 / size), np.ones(size, dtype=bool)
    # An active-set method: solve on the free entries, and walk there until one reaches 0.
    for _ in range(10 * size + 10):
        system = np.ones((free.sum() + 1,) * 2)
        system[:-1, :-1], system[-1, -1] = quadratic[np.ix_(free, free)], 0
        solution = np.linalg.solve(system, np.append(linear[free], 1))
        target = np.zeros(size)
        target[free] = solution[:-1]
        if (blocked := np.flatnonzero(target < 0)).size:
            steps = weights[blocked] / (weights[blocked] - target[blocked])
            weights = np.maximum(weights + steps.min() * (target - weights), 0)
            free[blocked[steps.argmin()]] = False
            continue
        weights = target
        slack = np.where(free, 0, quadratic @ weights - linear + solution[-1])
        if slack.min() >= -1e-10:
            break
        free[slack.argmin()] = True
    return weights / weights.sum()


def power_weights(losses: Array, power: float) -> Array:
    """Return the weights on the simplex that minimise ``sum(weights**power * losses)``.

    `losses` are non-negative, and `power` is above 1.
    """
    return softmax(-np.log(np.maximum(losses, TINY)) / (power - 1))
