"""One starting point for all views, so that a component means the same in each."""

import numpy as np

from imvc import Views
from imvc.numerics.eigen import dense_top_eigen, orthonormal
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, unit_rows
from imvc.numerics.types import Array
from imvc.plugins.factorization.targets import Target

_POWER_ROUNDS = 4
_EXTRA_COLUMNS = 5
_RESTARTS = 5
_LLOYD_STEPS = 15


def principal_scores(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return the (n, k) leading principal scores of the mean-filled views, side by side.

    Each row is first divided by the root of its number of views, so that samples with few views
    count as much as the others.
    """
    targets = [Target(view) for view in views if view.n_observed]
    shares = 1 / np.sqrt(views.counts)[:, None]

    def times_gram(block: Array) -> Array:
        block, product = block * shares, np.zeros(block.shape)
        for target in targets:
            # Centring the block on both sides is centring the view.
            part = block[target.rows]
            part = target.project(target.correlate(part - part.mean(axis=0)))
            product[target.rows] += part - part.mean(axis=0)
        return product * shares

    image = rng.standard_normal((views.n_samples, k + _EXTRA_COLUMNS))
    for _ in range(_POWER_ROUNDS):
        block = orthonormal(image)
        image = times_gram(block)
    squares, rotation = dense_top_eigen(block.T @ image, k)
    roots = np.sqrt(np.maximum(squares, 1e-12 * abs(squares[0]) or 1))
    return np.pad(image @ rotation / roots, ((0, 0), (0, k - len(roots))))


def starting_indicator(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return the one-hot labels of k-means on the directions of the `principal_scores`."""
    scores = principal_scores(views, k, rng)
    # Directions alone would not tell the clusters along a line apart.
    if sum(view.n_features for view in views) > 2 * k:
        scores = unit_rows(scores)
    # With many clusters, the luck of one start averages out over them.
    n_init = int(np.clip(100 // k, 1, _RESTARTS))
    return one_hot(kmeans(scores, k, rng, n_init=n_init, max_iter=_LLOYD_STEPS).labels, k)


def starting_mixture(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return `starting_indicator` softened into positive rows that sum to 1."""
    return 0.8 * starting_indicator(views, k, rng) + 0.2 / k
