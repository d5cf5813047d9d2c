"""Choose the samples that a method learns on when there are too many to use them all.

Most are drawn uniformly. Small shares are kept for what a uniform draw would miss: rare missing
patterns, rarely observed views, small batches, and samples far from the bulk, where a rare cluster
lies.
"""

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.inputs.schema import ViewSchema
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import (
    SPARSE_BELOW,
    TINY,
    column_moments,
    pattern_groups,
    reciprocal,
    unit_rows,
)
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Array

_RARE_SHARE = 0.1
_REMOTE_SHARE = 0.03
_POOL_FACTOR = 10
_N_CENTRES = 40
_N_BULK = 2_000
_MAX_COLUMNS = 256
_MAX_CELLS = 30_000_000


def landmark_count(landmarks: int, n_clusters: int) -> int:
    """Return how many samples to learn on: `landmarks`, or more if the clusters are many."""
    return max(landmarks, 4 * n_clusters)


def choose_landmarks(views: Views, n_landmarks: int, rng: np.random.Generator) -> Array:
    """Return the ascending positions of `n_landmarks` samples."""
    pool = rng.choice(views.n_samples, min(views.n_samples, _POOL_FACTOR * n_landmarks), False)
    remoteness = np.zeros(views.n_samples)
    in_pool = np.zeros(views.n_samples, dtype=bool)
    in_pool[pool] = True
    for view in views:
        local = rng.permutation(np.flatnonzero(in_pool[view.rows]))
        if len(local) > 10 * _N_CENTRES:
            remoteness[view.rows[local]] += _remoteness(view, local, rng)
    remote = pool[np.argsort(-remoteness[pool] / np.sqrt(np.maximum(views.counts[pool], 1)))]

    budget = int(_RARE_SHARE * n_landmarks)
    wanted = [_each([view.rows for view in views], budget, rng)]
    wanted.append(_each([samples for _, samples in pattern_groups(views.mask)], budget, rng))
    if len(views.batches) > 1:
        wanted.append(_each(list(views.batches.values()), budget, rng))
    wanted += [remote[: int(_REMOTE_SHARE * n_landmarks)], pool]
    candidates = np.concatenate(wanted)
    firsts = np.sort(np.unique(candidates, return_index=True)[1])
    return np.sort(candidates[firsts[:n_landmarks]])


def widen(views: Views, landmarks: Array, rng: np.random.Generator) -> Array:
    """Return the landmarks and a uniform draw: about ten times as many, if the views are narrow."""
    width = sum(view.n_features for view in views if not sparse.issparse(view.values))
    wanted = min(views.n_samples, _POOL_FACTOR * len(landmarks), _MAX_CELLS // max(width, 1))
    return np.union1d(landmarks, rng.choice(views.n_samples, wanted, replace=False))


def _each(groups: list[Array], budget: int, rng: np.random.Generator) -> Array:
    """Draw an equal number from each group; if they outnumber the budget, one from some."""
    quota = max(1, budget // len(groups))
    some = (groups[index] for index in rng.permutation(len(groups))[: max(budget, 1)])
    return np.concatenate([rng.choice(group, min(len(group), quota), False) for group in some])


def _remoteness(view: View, local: Array, rng: np.random.Generator) -> Array:
    """Return how far these rows lie from the view's well-filled k-means centres, as z-scores."""
    columns = slice(None, None, 1 + view.n_features // _MAX_COLUMNS)
    if not sparse.issparse(view.values):
        values = view.values[:, columns][local]
    elif (values := view.values[local]).size >= SPARSE_BELOW * len(local) * view.n_features:
        values = values[:, columns]
    part = View(view.name, values, np.arange(len(local)))
    schema = ViewSchema.of(part.select(slice(_N_BULK), part.rows[:_N_BULK]))
    values = schema.convert(part).values
    if sparse.issparse(values):
        values = unit_rows(values)
    else:
        means, deviations = column_moments(values[:_N_BULK])
        values = values - means
        values *= reciprocal(deviations)
        values = values.astype(np.float32)
    bulk = kmeans(values[:_N_BULK], _N_CENTRES, rng, n_init=1, max_iter=5)
    filled = np.bincount(bulk.labels, minlength=_N_CENTRES) > 0.006 * len(bulk.labels)
    distances = np.sqrt(
        squared_distances(bulk.centres[filled].astype(values.dtype), values).min(axis=0)
    )
    low, middle, high = np.quantile(distances, [0.16, 0.5, 0.84])
    return 2 * (distances - middle) / max(high - low, 0.01 * middle, TINY)
