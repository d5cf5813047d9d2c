"""Find the clearest valley in the density of some points.

A valley is sought along straight lines, where few points suffice to show one. A line can cut the
corner of a curved continuum, so a valley counts only if no dense path leads around it.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import xlogy

from imvc.numerics.linalg import TINY, one_hot, reciprocal, row_squares
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array

_N_LINKED = 400
_N_LINES = 16
_N_WAYPOINTS = 60
_MIN_SIDE = 3
# The two centres lie this many bins apart, and the histogram is twice as long.
_N_BINS = 12
# The widths in bins of the windows for a peak and for the valley.
_WINDOWS = ((2, 2), (3, 3), (2, 4), (4, 4), (2, 6), (6, 6), (3, 8))
_MAX_DEPTH = 0.5
_MAX_PATH_DEPTH = 0.45
_BANDWIDTH = 1 / 7


class Valley(NamedTuple):
    """`z` is the root of the likelihood-ratio statistic of the lower peak against the valley.

    `depth` is the valley's density as a share of that peak's.
    """

    z: float = 0.0
    depth: float = 1.0


def clearest_valley(points: Array, rng: np.random.Generator) -> Valley:
    """Return the valley that chance explains least. Time is linear in the points."""
    if len(points) < 2 * _MIN_SIDE:
        return Valley()
    # Halfway to equal variances, a strong gradient hides no groups, nor does weak noise.
    levelled = points * reciprocal(np.sqrt(points.std(axis=0)))
    linked = _spread_out(levelled, rng)
    tree = ward(levelled[linked])
    starts, ends, radii = _lines(levelled[linked], tree)
    if not len(starts):
        return Valley()
    places, across = _project(levelled, starts, ends)
    # A tube is convex, so it cuts no valley into a cloud that has none.
    inside = across <= radii[:, None]
    bins = np.floor((places + 0.5) * _N_BINS).astype(np.intp)
    inside &= (bins >= 0) & (bins < 2 * _N_BINS)
    cells = (bins + 2 * _N_BINS * np.arange(len(starts))[:, None])[inside]
    counts = np.bincount(cells, minlength=2 * _N_BINS * len(starts)).reshape(len(starts), -1)
    z, depths, peaks = _best_windows(counts)
    parts = fcluster(tree, min(_N_WAYPOINTS, max(len(linked) // 4, 1)), "maxclust") - 1
    waypoints = weighted_means(points[linked], one_hot(parts, parts.max() + 1))
    for line in np.argsort(-z)[: np.count_nonzero(z)]:
        windows = (
            inside[line] & (low <= bins[line]) & (bins[line] < up) for low, up in peaks[line]
        )
        tops = np.array([points[window].mean(axis=0) for window in windows])
        if not _has_dense_path(points, tops, waypoints):
            return Valley(float(z[line]), float(depths[line]))
    return Valley()


def _spread_out(points: Array, rng: np.random.Generator) -> Array:
    """Choose few enough points to link, with the remotest among them, where rare groups lie."""
    if len(points) <= _N_LINKED:
        return np.arange(len(points))
    remote = np.argpartition(-row_squares(points), _N_LINKED // 10)[: _N_LINKED // 10]
    return np.union1d(remote, rng.choice(len(points), _N_LINKED - len(remote), replace=False))


def _lines(points: Array, tree: Array) -> tuple[Array, Array, Array]:
    """Return the two centres of each late merge, and the squared radius of a tube around both."""
    n, pairs = len(points), tree[:, :2].astype(np.intp)
    members = [[point] for point in range(n)]
    for left, right in pairs.tolist():
        members.append(members[left] + members[right])
    last = pairs[-min(_N_LINES, max(n // 8, 2)) :]
    sides = np.zeros((2, len(last), n), dtype=bool)
    for line, pair in enumerate(last):
        sides[0, line, members[pair[0]]] = sides[1, line, members[pair[1]]] = True
    starts, ends = (weighted_means(points, side.T.astype(float)) for side in sides)
    # A step of k-means straightens the ragged border that linkage leaves.
    nearer = squared_distances(starts, points) < squared_distances(ends, points)
    sides = sides.any(axis=0) & np.stack([nearer, ~nearer])
    sides = sides[:, sides.sum(axis=2).min(axis=0) >= _MIN_SIDE]
    starts, ends = (weighted_means(points, side.T.astype(float)) for side in sides)
    both = sides.any(axis=0)
    across = np.sort(np.where(both, _project(points, starts, ends)[1], np.inf), axis=1)
    radii = across[np.arange(len(starts)), (0.9 * both.sum(axis=1)).astype(np.intp)]
    return starts, ends, radii + 0.01 * row_squares(ends - starts)


def _project(points: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Return each point's place on each line, from 0 to 1, and its squared distance from it."""
    steps = ends - starts
    lengths = row_squares(steps)[:, None] + TINY
    places = (steps @ points.T - (steps * starts).sum(axis=1)[:, None]) / lengths
    return places, squared_distances(starts, points) - places**2 * lengths


def _best_windows(counts: Array) -> tuple[Array, Array, Array]:
    """Return each histogram's best z, its depth, and the ranges of bins of its two peaks."""
    n_lines, n_bins = counts.shape
    totals = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    best, depths, peaks = np.zeros(n_lines), np.ones(n_lines), np.zeros((n_lines, 2, 2), np.intp)
    for narrow, wide in _WINDOWS:
        sums = totals[:, narrow:] - totals[:, :-narrow]
        firsts = np.arange(narrow, n_bins - wide - narrow + 1)
        left = np.maximum.accumulate(sums, axis=1)[:, firsts - narrow]
        right = np.maximum.accumulate(sums[:, ::-1], axis=1)[:, ::-1][:, firsts + wide]
        peak, valley = np.minimum(left, right), totals[:, firsts + wide] - totals[:, firsts]
        level = (peak + valley) / (narrow + wide) + TINY
        deviance = xlogy(peak, peak / narrow / level) + xlogy(valley, valley / wide / level)
        depth = valley * narrow / (wide * peak + TINY)
        z = np.where(depth <= _MAX_DEPTH, np.sqrt(2 * np.maximum(deviance, 0)), 0)
        for line in np.flatnonzero(z.max(axis=1) > best):
            at = z[line].argmax()
            before, after = firsts[at] - narrow + 1, firsts[at] + wide
            lows = np.array([sums[line, :before].argmax(), after + sums[line, after:].argmax()])
            best[line], depths[line] = z[line, at], depth[line, at]
            peaks[line] = lows[:, None] + [0, narrow]
    return best, depths, peaks


def _has_dense_path(points: Array, tops: Array, waypoints: Array) -> bool:
    """Tell whether short steps lead from one top to the other without a fall in kernel density."""
    nodes = np.vstack([tops, waypoints]).astype(points.dtype)
    apart = squared_distances(nodes, nodes)
    variance = _BANDWIDTH**2 * float(apart[0, 1]) + TINY
    roots = np.exp(np.maximum(squared_distances(nodes, points) / (-4 * variance), -30))
    # For a Gaussian kernel, this is the density midway between each two nodes.
    density = (roots @ roots.T) * np.exp(np.minimum(apart / (8 * variance), 2))
    floor = _MAX_PATH_DEPTH * density.diagonal()[:2].min()
    steps = (density >= floor) & (apart <= 12 * variance) & (density.diagonal() >= floor)
    reached = np.arange(len(nodes)) == 0
    while not reached[1] and (fresh := steps[reached].any(axis=0) & ~reached).any():
        reached |= fresh
    return bool(reached[1])
