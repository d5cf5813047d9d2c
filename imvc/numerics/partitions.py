"""Pieces shared by methods that alternate between cluster centres and memberships.

`distances` are the (n, k) squared distances from samples to centres. Labels count from 0.
"""

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import TINY, one_hot, softmax
from imvc.numerics.types import Array, Matrix, Sparse


def weighted_means(values: Matrix, weights: Array) -> Array:
    """Return a mean of the rows for each column of the (n, k) `weights`; 0 for an empty one."""
    totals = weights.sum(axis=0)
    return np.ascontiguousarray((weights / np.where(totals > 0, totals, 1)).T @ values)


def sparse_members(labels: Array, n_clusters: int) -> Sparse:
    """Return the (k, n) indicator of `labels`, whose products sum each cluster's rows."""
    parts = np.ones(len(labels)), labels, np.arange(len(labels) + 1)
    return sparse.csc_array(parts, shape=(n_clusters, len(labels)))


def first_of_each(labels: Array, count: int) -> Array:
    """Return the ascending positions of each cluster's first `count` samples."""
    order = np.argsort(labels, kind="stable")
    turns = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return np.sort(order[turns < count])


def nearest_members(distances: Array) -> Array:
    """Return the (n, k) indicator of each sample's nearest centre, leaving no cluster empty.

    An empty cluster takes the worst-fitted sample that is not alone in its own.
    """
    k = distances.shape[1]
    labels = distances.argmin(axis=1)
    for empty in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        can_leave = np.bincount(labels)[labels] > 1
        labels[np.where(can_leave, distances.min(axis=1), -1).argmax()] = empty
    return one_hot(labels, k)


def overlaps(labels: Array, others: Array, n_clusters: int) -> Array:
    """Count the samples in each pair of clusters, empty clusters included.

    Rows are the clusters of `labels`. It is far quicker than scikit-learn's ``confusion_matrix``.
    """
    pairs = labels.astype(np.intp) * n_clusters + others
    return np.bincount(pairs, minlength=n_clusters**2).reshape(n_clusters, n_clusters)


def partners(labels: Array, others: Array, n_clusters: int) -> Array:
    """Return each cluster's partner among `others`, in the best one-to-one matching."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(overlaps(labels, others, n_clusters), maximize=True)[1]


def spherical_variance(distances: Array) -> float:
    """Estimate the variance, along the directions between centres, from squared distances."""
    within = distances.min(axis=1).mean() / distances.shape[1]
    return float(max(within, 1e-12 * distances.mean(), TINY))


def spherical_memberships(distances: Array, variance: float) -> Array:
    """Return the posteriors of equal spherical Gaussians at these squared distances."""
    return softmax(distances / (-2 * variance))


def flows_between(graph: Matrix, labels: Array, k: int) -> Array:
    """Return the (k, k) shares of a graph's weight that run between each two clusters."""
    members = one_hot(labels, k).astype(np.float32)
    flows = (members.T @ (graph @ members)).astype(float)
    return flows / (flows.sum() + TINY)


def cut_ratio(flows: Array) -> float:
    """Return the weight that runs between clusters, over what chance would give."""
    sizes = flows.sum(axis=0)
    return float((1 - flows.trace()) / max(1 - sizes @ sizes, 1e-9))


def cuts_far_less(own: float, other: float) -> bool:
    """Tell whether one `cut_ratio` is clearly below another."""
    return 1.5 * own + 0.01 < other
