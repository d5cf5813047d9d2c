"""k-means, with all restarts advanced together so that each step is one matrix product."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import dense, row_squares
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Array, Matrix

_RESTART_SAMPLES = 5_000


class Clustering(NamedTuple):
    """A k-means solution: (n,) labels, (k, d) centres and the weighted sum of squared distances."""

    labels: Array
    centres: Array
    inertia: float


def kmeans(
    points: Matrix,
    k: int,
    rng: np.random.Generator,
    *,
    n_init: int = 10,
    max_iter: int = 100,
    start: Array | None = None,
    weights: Array | None = None,
) -> Clustering:
    """Return the best of `n_init` greedy k-means++ runs, or the run from the centres `start`.

    `points` is (n, d), `start` is (k, d), and `weights` has one entry for each point. The restarts
    advance together, which is quicker than scikit-learn's ``KMeans``. On large data they compete
    on a sample, and the winner goes on with all points.
    """
    n = points.shape[0]
    weights = np.ones(n) if weights is None else weights
    n_sampled = max(_RESTART_SAMPLES, 100 * k)
    if start is None and n > 2 * n_sampled:
        some = rng.choice(n, n_sampled, replace=False)
        start = kmeans(points[some], k, rng, n_init=n_init, weights=weights[some]).centres
    # Single precision is enough once the points are centred and of unit size.
    origin = 0.0 if sparse.issparse(points) else points.mean(axis=0)
    shifted = points if sparse.issparse(points) else points - origin
    unit = float(np.sqrt(row_squares(shifted).mean())) or 1.0
    compact, masses = (shifted / unit).astype(np.float32), weights.astype(np.float32)
    if start is None:
        centres = _seed(compact, masses, k, n_init, rng)
    else:
        centres = ((start - origin) / unit).astype(np.float32)[None]
    best = _lloyd(compact, masses, centres, max_iter).astype(np.float64)
    distances = squared_distances(shifted / unit, best)
    inertia = float(weights @ distances.min(axis=1)) * unit**2
    return Clustering(distances.argmin(axis=1), best * unit + origin, inertia)


def _seed(points: Matrix, masses: Array, k: int, n_runs: int, rng: np.random.Generator) -> Array:
    n, runs = points.shape[0], np.arange(n_runs)
    lengths = row_squares(points)
    n_trials = 2 + int(np.log(k))
    chosen = np.empty((n_runs, k), dtype=np.intp)
    nearest = np.full((n_runs, 1, n), np.inf, dtype=np.float32)
    odds = np.broadcast_to(masses, (n_runs, n))
    transposed = sparse.csr_array(points.T) if sparse.issparse(points) else points.T
    for column in range(k):
        cumulative = odds.cumsum(axis=1)
        draws = rng.random((n_runs, n_trials if column else 1), np.float32) * cumulative[:, -1:]
        trials = np.array([np.searchsorted(*pair) for pair in zip(cumulative, draws, strict=True)])
        distances = dense((-2 * points[trials.ravel()]) @ transposed)
        distances += lengths
        distances += lengths[trials.ravel(), None]
        distances = distances.reshape(n_runs, -1, n)
        np.minimum(distances, nearest, out=distances)
        winners = (distances @ masses).argmin(axis=1)
        chosen[:, column] = trials[runs, winners]
        nearest = np.maximum(distances[runs, winners], 0)[:, None]
        odds = nearest[:, 0] * masses
    return dense(points[chosen.ravel()]).reshape(n_runs, k, -1)


def _lloyd(points: Matrix, masses: Array, centres: Array, max_iter: int) -> Array:
    """Run Lloyd's algorithm from each of the (n_runs, k, d) starts; return the best centres."""
    n_runs, k, d = centres.shape
    lengths = row_squares(points)
    tolerance = 1e-4 / d
    ranks = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
    active, costs = np.arange(n_runs), np.empty(n_runs)
    for _ in range(max_iter):
        current = centres[active]
        flat = current.reshape(-1, d)
        scores = np.ascontiguousarray((-2 * flat) @ points.T)
        scores += row_squares(flat)[:, None]
        scores = scores.reshape(len(active), k, -1)
        nearest = scores.min(axis=1)
        # Equal to argmin over the middle axis, which NumPy does not vectorise.
        labels = ((scores == nearest[:, None]) * ranks).max(axis=1)
        costs[active] = nearest @ masses
        moved = _means(points, masses, labels, k)
        for run in np.flatnonzero((empty := np.isnan(moved[:, :, 0])).any(axis=1)):
            worst = np.resize(np.argsort(-(nearest[run] + lengths)), empty[run].sum())
            moved[run, empty[run]] = dense(points[worst])
        centres[active] = moved
        active = active[((moved - current) ** 2).sum(axis=(1, 2)) > tolerance]
        if not len(active):
            break
    return centres[costs.argmin()]


def _means(points: Matrix, masses: Array, labels: Array, k: int) -> Array:
    """Return each run's cluster means, NaN for an empty cluster."""
    n_runs, n = labels.shape
    slots = (labels.T + np.arange(n_runs, dtype=np.int32) * k).ravel()
    spread = np.repeat(masses, n_runs)
    starts = np.arange(n + 1, dtype=np.int32) * n_runs
    members = sparse.csc_array((spread, slots, starts), shape=(n_runs * k, n))
    totals = np.bincount(slots, spread, n_runs * k).astype(np.float32)
    totals[totals == 0] = np.nan
    return (dense(members @ points) / totals[:, None]).reshape(n_runs, k, -1)
