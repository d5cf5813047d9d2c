"""Merge the parts of a fine partition so that labels keep predicting their neighbours' labels."""

import numpy as np
from scipy.special import xlogy

from imvc.numerics.types import Array

_N_PARTNERS = 4


def merge_parts(flows: Array, n_groups: int) -> Array:
    """Return each part's group, given the symmetric edge weight between every two parts.

    Each step joins the pair that loses the least mutual information between the two ends of an
    edge. Only a part's most strongly linked partners are tried.
    """
    flows = flows / (flows.sum() or 1)
    groups = np.arange(len(flows))
    while len(flows) > n_groups:
        links = np.where(np.eye(len(flows), dtype=bool), -1, flows)
        n_partners = min(_N_PARTNERS, len(flows) - 1)
        second = np.argpartition(-links, n_partners - 1, axis=1)[:, :n_partners].ravel()
        first = np.repeat(np.arange(len(flows)), n_partners)
        best = information_changes(flows, first, second).argmax()
        kept, dropped = sorted((first[best], second[best]))
        flows[kept] += flows[dropped]
        flows[:, kept] += flows[:, dropped]
        flows = np.delete(np.delete(flows, dropped, axis=0), dropped, axis=1)
        groups[groups == dropped] = kept
        groups[groups > dropped] -= 1
    return groups


def information_changes(flows: Array, first: Array, second: Array) -> Array:
    """Return the change in mutual information from merging each pair of parts."""
    degrees, inner, shared = flows.sum(axis=1), flows.diagonal(), flows[first, second]
    row_terms = xlogy(flows, flows).sum(axis=1)
    merged = flows[first] + flows[second]
    rows = xlogy(merged, merged).sum(axis=1) - row_terms[first] - row_terms[second]
    corner = _pooling(inner[first] + shared, inner[second] + shared)
    corner -= _pooling(inner[first], shared) + _pooling(inner[second], shared)
    return 2 * rows + corner - 2 * _pooling(degrees[first], degrees[second])


def _pooling(left: Array, right: Array) -> Array:
    return xlogy(left + right, left + right) - xlogy(left, left) - xlogy(right, right)
