"""Find the clearest valley in the density of some points.

A valley is sought along straight lines, where few points suffice to show one. A line can cut the
corner of a curved continuum, so a valley counts only if no dense path leads around it.
"""

import math
from collections.abc import Sequence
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
_MAX_LEVELS = 10
# The two centres lie this many bins apart, and the histogram is twice as long.
_N_BINS = 12
# The widths in bins of the windows for a peak and for the valley.
_WIDTHS = ((2, 2), (3, 3), (2, 4), (4, 4), (2, 6), (6, 6), (3, 8))
_WINDOWS = np.array(
    [(p, v, first) for p, v in _WIDTHS for first in range(p, 2 * _N_BINS - v - p + 1)]
).T
_MAX_DEPTH = 0.5
_MAX_PATH_DEPTH = 0.45
_BANDWIDTH = 1 / 7
_N_PATH_POINTS = 2_000
# Chance gives about this z in any smooth cloud. A few draws may raise it, but not lower it.
_USUAL_Z, _USUAL_SPREAD = 2.75, 0.12


class Valley(NamedTuple):
    """`z` is the root of the likelihood-ratio statistic of the lower peak against the valley.

    `depth` is the valley's density as a share of that peak's.
    """

    z: float = 0.0
    depth: float = 1.0

    def p_value(self, draws: Sequence[float] = (_USUAL_Z,), n_tests: int = 1) -> float:
        """Return the tail of a Gumbel distribution, the law of a largest value, at `z`.

        It is fitted to `draws`, the z of like data without clusters.
        """
        mean = max(float(np.mean(draws)), _USUAL_Z)
        spread = max(float(np.maximum(draws, _USUAL_Z).std()), _USUAL_SPREAD * mean)
        scale = spread * math.sqrt(6) / math.pi
        return -math.expm1(-n_tests * math.exp(-(self.z - mean) / scale - np.euler_gamma))


def has_few_levels(rows: Array) -> Array:
    """Tell for each column whether it takes so few values that the space between is no valley."""
    gaps = np.diff(np.sort(rows, axis=0), axis=0)
    return np.count_nonzero(gaps, axis=0) < min(_MAX_LEVELS, len(gaps) / 3)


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
    bins, inside = _bins(places)
    inside &= across <= radii[:, None]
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


def valley_between(first: Array, second: Array, waypoints: Array, alpha: float) -> Valley:
    """Return the valley along the discriminant of two groups of points, or none.

    It must be significant at `alpha`, and no dense path through the `waypoints` may lead around it.
    """
    if min(len(first), len(second)) < _MIN_SIDE:
        return Valley()
    start, end = first.mean(axis=0), second.mean(axis=0)
    within = np.vstack([first - start, second - end], dtype=float)
    n, width = within.shape
    scatter = within.T @ within
    # Few points in many dimensions would show a valley along some direction.
    ridge = (0.02 + 2 * width / n) * scatter.trace() / width + TINY
    direction = np.linalg.solve(scatter + ridge * np.eye(width), end - start)
    direction /= direction @ (end - start) + TINY
    places = within @ direction + (np.arange(n) >= len(first))
    bins, inside = _bins(places)
    z, depths, peaks = _best_windows(np.bincount(bins[inside], minlength=2 * _N_BINS)[None])
    valley = Valley(float(z[0]), float(depths[0]))
    if valley.p_value() > alpha:
        return Valley()
    points = np.vstack([first, second])
    tops = np.array([points[(low <= bins) & (bins < up)].mean(axis=0) for low, up in peaks[0]])
    step = 1 + min(n // _N_PATH_POINTS, min(len(first), len(second)) // _N_WAYPOINTS)
    return Valley() if _has_dense_path(points[::step], tops, waypoints) else valley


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
    sides: Array = np.zeros((2, len(last), n), dtype=bool)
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


def _bins(places: Array) -> tuple[Array, Array]:
    """Return each place's bin, and whether the histogram reaches that far."""
    bins = np.floor((places + 0.5) * _N_BINS).astype(np.intp)
    return bins, (bins >= 0) & (bins < 2 * _N_BINS)


def _best_windows(counts: Array) -> tuple[Array, Array, Array]:
    """Return each histogram's best z, its depth, and the ranges of bins of its two peaks."""
    narrow, wide, first = _WINDOWS
    totals = np.zeros((len(counts), 2 * _N_BINS + 1))
    totals[:, 1:] = counts.cumsum(axis=1)
    starts = np.arange(2 * _N_BINS + 1)
    stops = starts + np.arange(narrow.max() + 1)[:, None]
    # By line, width and first bin. A window that runs past the end holds nothing.
    sums = (totals[:, np.minimum(stops, starts[-1])] - totals[:, None]) * (stops <= starts[-1])
    left = np.maximum.accumulate(sums, axis=2)[:, narrow, first - narrow]
    right = np.maximum.accumulate(sums[..., ::-1], axis=2)[..., ::-1][:, narrow, first + wide]
    peak, valley = np.minimum(left, right), totals[:, first + wide] - totals[:, first]
    level = (peak + valley) / (narrow + wide) + TINY
    deviance = xlogy(peak, peak / narrow / level) + xlogy(valley, valley / wide / level)
    depths = valley * narrow / (wide * peak + TINY)
    z = np.where(depths <= _MAX_DEPTH, np.sqrt(2 * np.maximum(deviance, 0)), 0)
    lines, best = np.arange(len(counts)), z.argmax(axis=1)
    narrow, wide, first = _WINDOWS[:, best, None]
    sides = starts <= first - narrow, starts >= first + wide
    lows = np.stack([np.where(s, sums[lines, narrow[:, 0]], -1).argmax(axis=1) for s in sides], 1)
    return z[lines, best], depths[lines, best], np.stack([lows, lows + narrow], axis=2)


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
