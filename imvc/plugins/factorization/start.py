"""One starting point for all views, so that a component means the same in each."""

import numpy as np

from imvc import Views
from imvc.numerics.joint import joint_labels, joint_scores
from imvc.numerics.linalg import one_hot
from imvc.numerics.types import Array

_RESTARTS = 5
_LLOYD_STEPS = 15


def principal_scores(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return the (n, k) leading principal scores of the mean-filled views, side by side."""
    return joint_scores([view.values for view in views], [view.rows for view in views], k, rng)


def starting_indicator(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return the one-hot labels of k-means on the directions of the `principal_scores`."""
    # With many clusters, the luck of one start averages out over them.
    n_init = int(np.clip(100 // k, 1, _RESTARTS))
    matrices, rows = [view.values for view in views], [view.rows for view in views]
    return one_hot(joint_labels(matrices, rows, k, rng, n_init=n_init, max_iter=_LLOYD_STEPS), k)


def starting_mixture(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return `starting_indicator` softened into positive rows that sum to 1."""
    return 0.8 * starting_indicator(views, k, rng) + 0.2 / k
