"""Starting partitions, each from a different idea of what a cluster is."""

import numpy as np
from scipy.cluster.hierarchy import average, cut_tree

from imvc import Views
from imvc.numerics.eigen import principal_axes, top_eigen
from imvc.numerics.graphs import normalized_affinity
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, reciprocal, row_squares, unit_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import flows_between, weighted_means
from imvc.numerics.subclusters import N_AXES, N_PARTS, LocalScores, separated_groups
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.merging import (
    Gain,
    information_gain,
    merge_parts,
    normalized_cut_gain,
)
from imvc.plugins.auto.subspace import joint_components

_TOLERANCE = 3e-3
_N_DRAWN = 1_500
_MAX_EXTRA_PARTS = 40
_N_MIXTURES = 8
_MIXTURE_FROM = 40
_N_MIXTURE_SAMPLES = 600
_SIZE_WEIGHT = 0.7
# A valley needs little proof where the number of clusters is known.
_SIGNIFICANCE = 0.03
_DOMINANT_SHARE = 0.5


def eigenvectors(graph: Matrix, k: int) -> Array:
    """Return the graph's `k` leading eigenvectors. Some more are found, to see the gap."""
    affinity, width = normalized_affinity(graph), k + min(k // 2 + 1, 10)
    values, vectors = top_eigen(affinity, width, tol=_TOLERANCE)
    # Long, thin clusters have many eigenvalues near 1, and need more care to tell apart.
    if (needed := 0.03 * (1 - values[-1])) < _TOLERANCE / 3:
        _, vectors = top_eigen(affinity, width, start=vectors, tol=max(needed, 2e-5), max_rounds=30)
    return vectors[:, :k]


def first_starts(
    embedding: Matrix,
    graph: Matrix,
    spectral: Array,
    joint: Array,
    coverage: Array,
    k: int,
    rng: np.random.Generator,
) -> list[Array]:
    """Return up to four partitions. The first, spectral clustering's, assumes no size or shape.

    Another cuts the embedding into about twice as many parts and merges them, which finds small
    clusters that k-means misses.
    """
    n_parts = min(k + min(k + 2, _MAX_EXTRA_PARTS), len(joint))
    starts = [
        _cut(unit_rows(spectral), k, rng, n_init=4),
        _cut(embedding, k, rng, n_init=4),
        _merged(graph, _cut(embedding, n_parts, rng), k, information_gain),
    ]
    # With few samples, the likeliest mixture is an accident that would then win on likelihood.
    if len(joint) >= _MIXTURE_FROM * k:
        starts.append(_mixture(joint[:, : max(10, k + 3)], coverage, k, rng))
    return starts


def recombined(partitions: list[Array], embedding: Matrix, graph: Matrix, k: int) -> list[Array]:
    """Return two more, by merging the largest groups that all the partitions keep whole."""
    cells = np.zeros(len(partitions[0]), dtype=np.intp)
    for labels in partitions:
        _, cells = np.unique(cells * k + labels, return_inverse=True)
    n_cells = k + 2 * min(k, _MAX_EXTRA_PARTS)
    members = cells[:, None] == np.argsort(-np.bincount(cells), kind="stable")[:n_cells]
    nearest = squared_distances(embedding, weighted_means(embedding, members)).argmin(axis=1)
    cells = np.where(members.any(axis=1), members.argmax(axis=1), nearest)
    return [_merged(graph, cells, k, gain) for gain in (information_gain, normalized_cut_gain)]


def by_valleys(joint: Array, k: int) -> Array | None:
    """Return the groups that density valleys separate, linked down to `k`; None if too few."""
    if k > N_PARTS:
        return None
    groups, members = np.zeros(len(joint), dtype=np.intp), np.arange(len(joint))
    # Small groups can hide beside a dominant one, until that is looked at alone.
    while len(members) > max(_DOMINANT_SHARE * len(joint), 1):
        points = joint[members] - joint[members].mean(axis=0)
        points = points @ principal_axes(points, N_AXES)[1]
        found = separated_groups(LocalScores(points, points[:0]), _SIGNIFICANCE)
        if not found.any():
            break
        groups[members] = np.where(found > 0, groups.max() + found, groups[members])
        members = members[found == np.bincount(found).argmax()]
    if groups.max() + 1 < max(k, 2):
        return None
    centres = weighted_means(joint, one_hot(groups, int(groups.max()) + 1))
    return cut_tree(average(centres), k).ravel()[groups]


def from_views(views: Views, k: int, rng: np.random.Generator) -> Array:
    """Return k-means' clusters in some views alone. A discrete view's clumps draw other starts."""
    return _cut(joint_components(views, 2 * k)[0], k, rng, n_init=4)


def _cut(space: Matrix, k: int, rng: np.random.Generator, n_init: int = 1) -> Array:
    """Run k-means on some of the samples, and then a few steps on all."""
    drawn = space[rng.permutation(space.shape[0])[: max(_N_DRAWN, 20 * k)]]
    centres = kmeans(drawn, k, rng, n_init=n_init, max_iter=25).centres
    return kmeans(space, k, rng, start=centres, max_iter=5).labels


def _merged(graph: Matrix, parts: Array, k: int, gain: Gain) -> Array:
    _, parts = np.unique(parts, return_inverse=True)
    return merge_parts(flows_between(graph, parts, int(parts.max()) + 1), k, gain)[parts]


def _mixture(scores: Array, coverage: Array, k: int, rng: np.random.Generator) -> Array:
    """Return the likeliest of several Gaussian mixtures with one covariance.

    Its likelihood ignores the scores' variances, so it sees clusters behind a stronger gradient.
    It passes over samples with little `coverage` by the views that count: those are mostly filled.
    """
    deviations = np.sqrt(row_squares(scores.T) / len(scores))
    whitened = scores * reciprocal(deviations)
    best_covered = np.flatnonzero(coverage >= np.median(coverage) / 2)
    some = whitened[best_covered[: max(_N_MIXTURE_SAMPLES, 10 * k)]].astype(float)
    fits = []
    for attempt in range(min(_N_MIXTURES, 2 + 60 // k)):
        emphasis = deviations ** (1, 0.5, 0, 0)[attempt % 4]
        fits.append(_hard_em(some, kmeans(some * emphasis, k, rng, n_init=1, max_iter=5).labels, k))
    _, slopes, offsets = max(fits, key=lambda fit: fit[0])
    return (whitened @ slopes + offsets).argmax(axis=1)


def _hard_em(points: Array, labels: Array, k: int) -> tuple[tuple[int, float], Array, Array]:
    n, gram = len(points), points.T @ points
    for _ in range(12):
        sizes = np.bincount(labels, minlength=k) + 1e-9
        means = one_hot(labels, k).T @ points / sizes[:, None]
        within = (gram - (means.T * sizes) @ means) / n + 0.01 * np.eye(len(gram))
        slopes, priors = np.linalg.solve(within, means.T), _SIZE_WEIGHT * np.log(sizes / n)
        offsets = priors - (means * slopes.T).sum(axis=1) / 2
        earlier, labels = labels, (points @ slopes + offsets).argmax(axis=1)
        if np.array_equal(labels, earlier):
            break
    likelihood = sizes @ priors / n - np.linalg.slogdet(within)[1] / 2
    return (len(np.unique(labels)), likelihood), slopes, offsets
