"""Lay samples that have different views over one another in the embedding, cluster by cluster.

A filled view is a conditional mean. It pulls its sample towards the middle and varies too little,
so each missing pattern would form an island of its own beside each cluster.
"""

from typing import Any

import numpy as np

from imvc.numerics.linalg import TINY, pattern_groups, stochastic_rows, unit_rows
from imvc.numerics.types import Array

Mixing = list[dict[str, Any]]

_MIN_SAMPLES, _MIN_SAMPLES_PER_DIMENSION = 30, 2
_COVERAGE_POWER = 4
_SHARPNESS = 5
_PRIOR_SAMPLES = 1.0
_LEAST_VARIANCE = 1e-3


def learn_mixing(points: Array, memberships: Array, mask: Array) -> Mixing:
    """Learn to give each common missing pattern the clusters' shared centres and covariance.

    Samples with more views count more towards those. A pattern's mix of clusters plays no part.
    """
    points, memberships = points.astype(float), _sharpened(memberships).astype(float)
    (k, width), counts = (memberships.shape[1], points.shape[1]), mask.sum(axis=1)
    weights = (counts / counts.max()) ** _COVERAGE_POWER
    gram = (memberships.T * weights) @ memberships + 1e-6 * np.eye(k)
    centres = np.linalg.solve(gram, (memberships.T * weights) @ points)
    residuals = points - memberships @ centres
    covariance = (residuals.T * weights) @ residuals / weights.sum()
    covariance += (_LEAST_VARIANCE * covariance.trace() / width + 1e-12) * np.eye(width)
    root, mixing = _power(covariance, 0.5), []
    for pattern, rows in pattern_groups(mask):
        if max(_MIN_SAMPLES, _MIN_SAMPLES_PER_DIMENSION * width) <= len(rows) < len(points):
            shares, own = memberships[rows], residuals[rows]
            offsets = np.linalg.solve(
                shares.T @ shares + _PRIOR_SAMPLES * np.eye(k), shares.T @ own
            )
            own = own - shares @ offsets
            spread = (own.T @ own + width * covariance) / (len(rows) + width)
            # Of the linear maps that give that covariance, this moves the points least.
            linear = root @ _power(root @ spread @ root, -0.5) @ root
            parts = {"linear": linear, "offsets": centres - (centres + offsets) @ linear}
            mixing.append(
                {"pattern": pattern} | {n: a.astype(np.float32) for n, a in parts.items()}
            )
    return mixing


def mixed(points: Array, memberships: Array, mask: Array, mixing: Mixing) -> Array:
    """Apply what `learn_mixing` learned, and return unit rows. A rare pattern stays in place."""
    maps, result = {each["pattern"].tobytes(): each for each in mixing}, points.copy()
    memberships = _sharpened(memberships)
    for pattern, rows in pattern_groups(mask):
        if each := maps.get(pattern.tobytes()):
            result[rows] = points[rows] @ each["linear"] + memberships[rows] @ each["offsets"]
    return unit_rows(result)


def _sharpened(memberships: Array) -> Array:
    """Samples whose views say little would otherwise all stay between the clusters."""
    return stochastic_rows(np.maximum(memberships, 1e-6) ** _SHARPNESS)


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, TINY) ** exponent) @ vectors.T
