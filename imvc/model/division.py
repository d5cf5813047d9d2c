"""Divide clusters where valleys run through them, and link the resulting leaves into a tree."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import average
from scipy.spatial.distance import squareform

from imvc.core import progress
from imvc.core.data import View, Views
from imvc.model.hierarchy import SPLIT_SIGNIFICANCE, Link
from imvc.numerics.centres import discriminant
from imvc.numerics.linalg import TINY, column_moments, dense
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import first_of_each, sparse_members
from imvc.numerics.subclusters import (
    LocalScores,
    column_factors,
    local_scores,
    separated_groups,
    small_parts,
)
from imvc.numerics.threads import threaded_map
from imvc.numerics.types import Array

_MIN_DIVIDED = 20
_MIN_SIDE = 3
_THREADS_FROM = 5_000
_N_BALANCED = 300
_N_TESTED = 3_000
_RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class Pool:
    """The samples that a tree is sought in: prepared, and in shuffled order.

    Attributes
    ----------
    weights : array of shape (n_views,)
    discrete : dict of str to bool array
        For each view in which to look for valleys, the columns that take only a few values.
    """

    views: Views
    weights: Array
    discrete: dict[str, Array]

    @property
    def is_large(self) -> bool:
        """Whether threads pay."""
        return self.views.n_samples >= _THREADS_FROM


@dataclass(frozen=True, eq=False)
class Tree:
    """Each pooled sample's leaf, SciPy's linkage of the leaves, and a `Link` for each merge."""

    leaves: Array
    linkage: Array
    links: list[Link]

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.links) + 1


def grow_tree(pool: Pool, top: Array, *, divides: bool = True) -> Tree:
    """Analyse each of the clusters `top` on its own samples, and again each part that is found.

    The leaves come in the order of the clusters that they lie in. Unless it `divides`, they
    are those clusters.
    """
    waiting, leaves = _groups(np.arange(len(top)), top), list[Array]()
    if not divides:
        return _linked(pool, waiting, top)
    while waiting:
        progress.report("subclusters", len(leaves), len(leaves) + len(waiting))
        waiting.sort(key=len, reverse=True)
        found = list(threaded_map(lambda each: _parts(pool, each), waiting, when=pool.is_large))
        leaves += [parts[0] for parts in found if len(parts) == 1]
        waiting = [part for parts in found if len(parts) > 1 for part in parts]
    return _linked(pool, leaves, top)


def _groups(members: Array, labels: Array) -> list[Array]:
    return [members[labels == label] for label in np.unique(labels)]


def _parts(pool: Pool, members: Array) -> list[Array]:
    """Divide a cluster as the view does that shows most groups in it.

    A valley is sought in one view at a time, so the pattern of missing views can make none.
    """
    views = pool.views if len(members) == pool.views.n_samples else pool.views.take(members)
    searched = [v for v in views if v.name in pool.discrete and v.n_observed >= _MIN_DIVIDED]

    def analyse(view: View) -> tuple[Array, LocalScores, Array]:
        scores = local_scores(view.values, pool.discrete[view.name])
        return view.rows, scores, separated_groups(scores, SPLIT_SIGNIFICANCE)

    found = list(threaded_map(analyse, searched, when=views is pool.views and pool.is_large))
    if not any(groups.any() for _, _, groups in found):
        return [members]
    rows, _, groups = max(found, key=lambda each: each[2].max())
    spaces, labels = [each[:2] for each in found], np.full(len(members), -1)
    labels[rows] = groups
    return _groups(members, _classified(spaces, _classified(spaces, labels)))


def _classified(spaces: list[tuple[Array, LocalScores]], labels: Array) -> Array:
    """Label all samples by the views' discriminants, learned where `labels` are not -1."""
    k = labels.max() + 1
    total = np.tile(np.log(np.bincount(labels[labels >= 0], minlength=k) + TINY), (len(labels), 1))
    for rows, (points, *_) in spaces:
        known = labels[rows] >= 0
        if known.sum() >= _MIN_DIVIDED:
            own = labels[rows[known]]
            found = discriminant(points[known], own, k, ridge=_RIDGE)
            scores = points @ found.weights.T + found.offsets
            has_centre = np.bincount(own, minlength=k) > 0
            total[rows] += np.where(has_centre, scores, scores.min(axis=1, keepdims=True))
    return total.argmax(axis=1)


def _linked(pool: Pool, leaves: list[Array], top: Array) -> Tree:
    """Link the leaves, and test each merge where its two sides come closest.

    A rare type can be cut in two before it is found. So two leaves within one of the clusters
    `top` become one if there is no valley between them.
    """
    members: dict[tuple[int, ...], Array] = {(leaf,): rows for leaf, rows in enumerate(leaves)}
    tested: dict[tuple[tuple[int, ...], ...], Link] = {}
    while True:
        members = dict(sorted(members.items(), key=lambda item: top[item[1][0]]))
        names, labels = list(members), np.empty(len(top), dtype=np.intp)
        for leaf, rows in enumerate(members.values()):
            labels[rows] = leaf
        if len(names) == 1:
            return Tree(labels, np.empty((0, 4)), [])
        owners = top[[rows[0] for rows in members.values()]]
        distances = _distances(pool, labels)
        distances += (distances.max() + 1) * (owners[:, None] != owners)
        linkage = average(squareform(distances, checks=False))
        closest = _closest_pairs(linkage, distances)
        pairs = [(names[first], names[second]) for first, second in closest]
        new = [pair for pair in pairs if pair not in tested]
        sides = [(members[one], members[other]) for one, other in new]
        found = threaded_map(lambda each: _link(pool, *each), sides, when=pool.is_large)
        tested.update(zip(new, found, strict=True))
        for (first, second), (one, other) in zip(closest, pairs, strict=True):
            is_one = owners[first] == owners[second] and not tested[one, other].is_supported
            if is_one and one in members and other in members:
                members[one + other] = np.union1d(members.pop(one), members.pop(other))
        if len(members) == len(names):
            links = (tested[pair] for pair in pairs)
            placed = [
                link._replace(first=a, second=b)
                for link, (a, b) in zip(links, closest, strict=True)
            ]
            return Tree(labels, linkage, placed)


def _distances(pool: Pool, labels: Array) -> Array:
    """Return the distances between the leaves' centres, in the views that both have."""
    k = labels.max() + 1
    squares, weights = np.zeros((2, k, k))
    drawn = first_of_each(labels, _N_BALANCED)
    for view, weight in zip(pool.views.take(drawn), pool.weights, strict=True):
        if not view.n_observed:
            continue
        some, own = view.values[:_N_TESTED], labels[drawn[view.rows]]
        factors = column_factors(some)[1]
        sizes = np.bincount(own, minlength=k)
        centres = dense(sparse_members(own, k) @ view.values) * factors
        centres = centres / np.maximum(sizes, 1)[:, None]
        variance = np.sum((column_moments(some)[1] * factors) ** 2) + TINY
        # A centre's own error adds to every distance from it.
        errors = 1 / np.maximum(sizes, 1)
        shared = weight * np.outer(sizes > 0, sizes > 0)
        gaps = squared_distances(centres, centres) / variance - errors - errors[:, None]
        squares += shared * np.maximum(gaps, 0)
        weights += shared
    distances = np.sqrt(squares / (weights + TINY))
    return np.where(weights > 0, distances, distances.max())


def _closest_pairs(linkage: Array, distances: Array) -> list[tuple[int, int]]:
    """Return, for each merge, the two closest leaves on its two sides."""
    below, pairs = [[leaf] for leaf in range(len(distances))], []
    for left, right in linkage[:, :2].astype(np.intp).tolist():
        across = distances[np.ix_(below[left], below[right])]
        row, column = divmod(int(across.argmin()), across.shape[1])
        first, second = sorted((below[left][row], below[right][column]))
        pairs.append((first, second))
        below.append(below[left] + below[right])
    return pairs


def _link(pool: Pool, first: Array, second: Array) -> Link:
    """Look for a valley between two leaves, in their own components of one view after another."""
    step = 1 + min(
        (len(first) + len(second)) // _N_TESTED, min(len(first), len(second)) // _N_BALANCED
    )
    first, second = first[::step], second[::step]
    for view in pool.views.take(np.concatenate([first, second])):
        border = int(view.rows.searchsorted(len(first)))
        sides = [np.arange(*ends) for ends in pairwise([0, border, view.n_observed])]
        if view.name not in pool.discrete or min(map(len, sides)) < _MIN_SIDE:
            continue
        balanced = np.concatenate([side[:_N_BALANCED] for side in sides])
        scores = local_scores(view.values, pool.discrete[view.name], balanced)
        waypoints = small_parts(scores.points[balanced])[1]
        if (valley := scores.valley(sides[0], sides[1], waypoints, SPLIT_SIGNIFICANCE)).z:
            return Link(0, 0, valley.p_value(), valley.depth, view.name)
    return Link(0, 0)
