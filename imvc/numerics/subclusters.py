"""Find groups that have valleys between them, in the rows' own principal components.

Nothing here is random. The rows should come shuffled, since the first ones stand for all.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward

from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import (
    TINY,
    column_moments,
    multiply,
    one_hot,
    reciprocal,
    row_squares,
    scale_columns,
)
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array, Matrix
from imvc.numerics.valleys import Valley, valley_between

N_AXES = 10
N_PARTS = 16

_N_LEARNED = 3_000
_N_SCREENED = 30_000
_N_LINKED = 500
_N_TESTED = 500
_REMOTE_SHARE = 0.35
_MIN_PART_SIZE = 10
_MIN_DEEP = 60
_N_NEIGHBORS = 3
_LONE_COLUMN_SHARE = 1 / 3


class LocalScores(NamedTuple):
    """Rows' principal scores, and the loadings of those columns that take only a few values.

    For sparse rows, `is_deep` marks the half that has the most entries.
    """

    points: Array
    discrete_loadings: Array
    is_deep: Array | None = None

    def valley(self, first: Array, second: Array, waypoints: Array, alpha: float) -> Valley:
        """Return the `valley_between` two sets of rows.

        The space between one discrete column's levels is no valley.
        """
        if self.is_deep is not None:
            # Shallow rows drift towards the centre, and fill the valley.
            deep = [side[self.is_deep[side]] for side in (first, second)]
            if len(deep[0]) > _enough(first) and len(deep[1]) > _enough(second):
                first, second = deep
        # Thinning the larger one alone would dig a valley at their border.
        stride = 1 + min(len(first), len(second)) // _N_TESTED
        sides = self.points[first[::stride]], self.points[second[::stride]]
        step = (sides[0].mean(axis=0) - sides[1].mean(axis=0)).astype(float)
        if ((self.discrete_loadings @ step) ** 2 > _LONE_COLUMN_SHARE * (step @ step)).any():
            return Valley()
        return valley_between(*sides, waypoints, alpha)


def column_factors(values: Matrix) -> tuple[Array, Array]:
    """Return the columns' means, and factors that standardise them but magnify no rare entry."""
    means, deviations = column_moments(values)
    varying = deviations > 0
    floor = np.median(deviations[varying]) if sparse.issparse(values) and varying.any() else 0
    factors = reciprocal(deviations + floor) * varying
    return means.astype(values.dtype), factors.astype(values.dtype)


def local_scores(values: Matrix, discrete: Array, learned_on: Array | None = None) -> LocalScores:
    """Standardise the columns anew, and project the rows on their leading components.

    `discrete` marks columns. The components come from the rows `learned_on`. By default they come
    from the first rows, and then again with the remotest ones, where a rare group lies.
    """
    n, width = values.shape
    some = values[:_N_LEARNED] if learned_on is None else values[learned_on]
    means, factors = column_factors(some)

    def projected(rows: Matrix, some: Matrix, n_power: int) -> LocalScores:
        scaled = scale_columns(some, factors)
        axes = principal_axes(scaled, N_AXES, centre=means * factors, n_power=n_power)[1]
        weights = (axes * factors[:, None]).astype(values.dtype)
        return LocalScores(multiply(rows, weights) - means @ weights, axes[discrete])

    if learned_on is None and n > _N_LEARNED and width > N_AXES:
        seen = values[:_N_SCREENED] if n > _N_SCREENED else values
        lengths = seen**2 @ factors**2 - seen @ (2 * means * factors**2) + means**2 @ factors**2
        # A shallow row is far from the centre in every direction, not in the leading ones alone.
        remoteness = _remoteness(projected(seen, some, 1).points) / (lengths + TINY)
        some = seen[_with_remote(remoteness, _N_LEARNED)]
    scores = projected(values, some, 3)
    if isinstance(values, np.ndarray):
        return scores
    depths = np.diff(values.indptr)
    return scores._replace(is_deep=depths >= np.median(depths))


def small_parts(points: Array) -> tuple[Array, Array]:
    """Cut the points into more parts than they have groups; return the labels and centres."""
    linked = points[_with_remote(_remoteness(points), _N_LINKED)]
    n_parts = int(np.clip(len(points) // _MIN_PART_SIZE, 2, N_PARTS))
    parts = fcluster(ward(linked), n_parts, "maxclust") - 1
    centres = weighted_means(linked, one_hot(parts, parts.max() + 1)).astype(points.dtype)
    used, labels = np.unique(squared_distances(centres, points).argmin(axis=0), return_inverse=True)
    return labels, centres[used]


def separated_groups(scores: LocalScores, alpha: float) -> Array:
    """Return the rows' groups: `small_parts`, merged until a valley lies between all neighbours."""
    labels, waypoints = small_parts(scores.points)
    members: dict[tuple[int, ...], Array] = {
        (part,): np.flatnonzero(labels == part) for part in range(len(waypoints))
    }
    centres = {parts: scores.points[rows].mean(axis=0) for parts, rows in members.items()}
    apart = set()
    while len(members) > 1:
        groups = list(members)
        for first, second in _neighbor_pairs(np.array([centres[group] for group in groups])):
            one, other = pair = groups[first], groups[second]
            if pair in apart:
                continue
            if scores.valley(members[one], members[other], waypoints[[*one, *other]], alpha).z:
                apart.add(pair)
                continue
            members[one + other] = rows = np.concatenate([members.pop(one), members.pop(other)])
            centres[one + other] = scores.points[rows].mean(axis=0)
            break
        else:
            break
    for group, rows in enumerate(members.values()):
        labels[rows] = group
    return labels


def _enough(side: Array) -> float:
    """Return how many deep rows can stand for a side. A side with fewer may differ by depth."""
    return max(len(side) / 4, _MIN_DEEP)


def _neighbor_pairs(centres: Array) -> list[tuple[int, int]]:
    """Return each centre's pairs with its nearest others, the closest pair first."""
    distances = squared_distances(centres, centres)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : min(_N_NEIGHBORS, len(centres) - 1)].tolist()
    pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others}
    return sorted(pairs, key=lambda pair: (distances[pair], pair))


def _remoteness(points: Array) -> Array:
    return row_squares(points * reciprocal(np.sqrt(row_squares(points.T))))


def _with_remote(remoteness: Array, count: int) -> Array:
    """Return about `count` positions: the first ones and the remotest."""
    if len(remoteness) <= count:
        return np.arange(len(remoteness))
    n_remote = int(_REMOTE_SHARE * count)
    remote = np.argpartition(-remoteness, n_remote)[:n_remote]
    return np.union1d(remote, np.arange(count - n_remote))
