"""A two-dimensional map that keeps neighbours together."""

import numpy as np
from scipy import sparse

from imvc.numerics.eigen import principal_axes
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix

_N_COMPONENTS = 50
_N_NEIGHBORS = 10
_N_REPELLING = 30
_N_STEPS = 150


def neighbor_layout(points: Matrix, rng: np.random.Generator) -> Array:
    """Return (n, 2) positions in which near points lie near; long distances mean little.

    From the principal plane, neighbours attract and random pairs repel, by the forces of McInnes,
    Healy and Melville, "UMAP", 2018 (with a = b = 1). Positions are complex numbers meanwhile.

    It is many times quicker than scikit-learn's ``TSNE``.
    """
    n, means = points.shape[0], np.asarray(points.mean(axis=0))
    _, axes = principal_axes(points, _N_COMPONENTS, centre=means, n_power=2)
    scores = points @ axes - means @ axes
    plane = np.pad(scores, ((0, 0), (0, 1)))[:, :2]
    if points.shape[1] <= 2 or n <= _N_NEIGHBORS:
        return plane
    size = plane[:, 0].std() or 1
    # The jitter parts identical points, which would otherwise all pick the same few neighbours.
    scores = scores / size + 1e-3 * rng.standard_normal(scores.shape)
    neighbors, _ = nearest_neighbors(scores, min(_N_NEIGHBORS, n // 6 + 2))
    order = rng.permutation(n)
    neighbors = np.argsort(order)[neighbors[order]].T.copy()
    n_links = neighbors.size
    parts = (np.ones(n_links, np.complex64), (neighbors.ravel(), np.arange(n_links)))
    to_neighbors = sparse.csr_array(parts, shape=(n, n_links))
    start = 3 * plane[order] / size + 0.01 * rng.standard_normal((n, 2))
    places = (start @ [1, 1j]).astype(np.complex64)
    for rate in np.linspace(0.2, 0.005, _N_STEPS, dtype=np.float32):
        pulls = places[neighbors] - places
        pulls *= 1 / (1 + np.abs(pulls) ** 2)
        # The points are shuffled, so any rotation of them gives each a random partner.
        rotations = np.lib.stride_tricks.sliding_window_view(np.tile(places, 2), n)
        pushes = places - rotations[rng.integers(1, n, _N_REPELLING)]
        squares = np.abs(pushes) ** 2
        pushes *= 2 / ((0.05 + squares) * (1 + squares))
        places += rate * (pulls.sum(axis=0) - to_neighbors @ pulls.ravel() + pushes.sum(axis=0))
    return np.column_stack([places.real, places.imag])[np.argsort(order)].astype(np.float64)
