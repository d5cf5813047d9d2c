"""Principal scores and a partition of incomplete views taken together, as starts for solvers.

Each of `matrices` holds one view's observed rows, and `rows` has their positions among the samples.
Every sample has at least one view.
"""

from collections.abc import Sequence

import numpy as np

from imvc.numerics.eigen import dense_top_eigen, orthonormal
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import multiply, unit_rows
from imvc.numerics.types import Array, Matrix

_POWER_ROUNDS = 4
_EXTRA_COLUMNS = 5


def joint_scores(
    matrices: Sequence[Matrix], rows: Sequence[Array], k: int, rng: np.random.Generator
) -> Array:
    """Return the (n, k) leading principal scores of the mean-filled views, side by side.

    Each row is first divided by the root of its number of views, so that samples with few views
    count as much as the others. The filled views are never formed.
    """
    views = [(m, r) for m, r in zip(matrices, rows, strict=True) if len(r)]
    shares = 1 / np.sqrt(np.bincount(np.concatenate(rows)))[:, None]

    def times_gram(block: Array) -> Array:
        block, product = block * shares, np.zeros(block.shape)
        for values, observed in views:
            # Centring the block on both sides is centring the view.
            part = block[observed]
            part = multiply(values, ((part - part.mean(axis=0)).T @ values).T)
            product[observed] += part - part.mean(axis=0)
        return product * shares

    image = rng.standard_normal((len(shares), k + _EXTRA_COLUMNS))
    for _ in range(_POWER_ROUNDS):
        block = orthonormal(image)
        image = times_gram(block)
    squares, rotation = dense_top_eigen(block.T @ image, k)
    roots = np.sqrt(np.maximum(squares, 1e-12 * abs(squares[0]) or 1))
    return np.pad(image @ rotation / roots, ((0, 0), (0, k - len(roots))))


def joint_labels(
    matrices: Sequence[Matrix],
    rows: Sequence[Array],
    k: int,
    rng: np.random.Generator,
    *,
    n_init: int = 10,
    max_iter: int = 100,
) -> Array:
    """Return the labels of k-means on the directions of the `joint_scores`."""
    scores = joint_scores(matrices, rows, k, rng)
    # Directions alone would not tell the clusters along a line apart.
    if sum(matrix.shape[1] for matrix in matrices) > 2 * k:
        scores = unit_rows(scores)
    return kmeans(scores, k, rng, n_init=n_init, max_iter=max_iter).labels
