"""How well a partition holds a graph's edges, and merging parts so that it holds them best.

The measures read `flows`, the shares of the graph's weight that run between each two parts.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from imvc.numerics.linalg import TINY
from imvc.numerics.types import Array

Gain = Callable[[Array, Array, Array], Array]

_N_PARTNERS = 4


def modularity(flows: Array) -> float:
    """Return the weight that stays within parts, less what chance would give."""
    sizes = flows.sum(axis=0)
    return float(flows.trace() - sizes @ sizes)


def normalized_cut_gain(flows: Array, first: Array, second: Array) -> Array:
    """Return the change in the sum of the shares that parts hold within, for each pair."""
    inner, sizes = flows.diagonal(), flows.sum(axis=0) + TINY
    joint = inner[first] + inner[second] + 2 * flows[first, second]
    held = inner / sizes
    return joint / (sizes[first] + sizes[second]) - held[first] - held[second]


def information_gain(flows: Array, first: Array, second: Array) -> Array:
    """Return the change in mutual information between an edge's two ends, for each pair."""
    sizes, inner, shared = flows.sum(axis=1), flows.diagonal(), flows[first, second]
    row_terms = xlogy(flows, flows).sum(axis=1)
    merged = flows[first] + flows[second]
    rows = xlogy(merged, merged).sum(axis=1) - row_terms[first] - row_terms[second]
    corner = _pooling(inner[first] + shared, inner[second] + shared)
    corner -= _pooling(inner[first], shared) + _pooling(inner[second], shared)
    return 2 * rows + corner - 2 * _pooling(sizes[first], sizes[second])


def merge_parts(flows: Array, n_groups: int, gain: Gain) -> Array:
    """Return each part's group, joining in turn the best pair among strongly linked parts."""
    flows, groups = flows.copy(), np.arange(len(flows))
    while len(flows) > n_groups:
        links = np.where(np.eye(len(flows), dtype=bool), -1, flows)
        n_partners = min(_N_PARTNERS, len(flows) - 1)
        second = np.argpartition(-links, n_partners - 1, axis=1)[:, :n_partners].ravel()
        first = np.repeat(np.arange(len(flows)), n_partners)
        best = gain(flows, first, second).argmax()
        kept, dropped = sorted((first[best], second[best]))
        flows[kept] += flows[dropped]
        flows[:, kept] += flows[:, dropped]
        flows = np.delete(np.delete(flows, dropped, axis=0), dropped, axis=1)
        groups[groups == dropped] = kept
        groups[groups > dropped] -= 1
    return groups


def _pooling(left: Array, right: Array) -> Array:
    return xlogy(left + right, left + right) - xlogy(left, left) - xlogy(right, right)
