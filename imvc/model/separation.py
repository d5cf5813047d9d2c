"""Judge how good a partition is, without labels. `choose_k` explains the factors."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from imvc.core.data import Consensus, Views
from imvc.numerics.centres import held_out_scores
from imvc.numerics.linalg import TINY, reciprocal
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import cut_ratio, flows_between
from imvc.numerics.types import Array

IDLE_WEIGHT = 0.05


class Quality(NamedTuple):
    """A partition's score, and its three factors."""

    score: float
    agreement: float
    clarity: float
    entropy: float


class GraphQuality(NamedTuple):
    """The score of a partition whose samples have a neighbour graph, and its four factors."""

    score: float
    agreement: float
    clarity: float
    cohesion: float
    entropy: float


def quality(features: Views, labels: Array, n_clusters: int) -> Quality:
    """Score a partition in time linear in the data."""
    # How much nearer each sample is to its own centre than to each other, and would be if it
    # stood on its centre. Both add up over the views that it has.
    leads, spans = np.zeros((2, len(labels), n_clusters))
    kappas, sizes = [], []
    for view in features:
        own = labels[view.rows]
        if found := held_out_scores(view.values, own, n_clusters):
            nearness = found.scores[np.arange(len(own)), own, None]
            leads[view.rows] += 2 * (nearness - found.scores)
            # A centre's own error adds to its distance from every other.
            errors = -2 * nearness.mean() * reciprocal(np.bincount(own, minlength=n_clusters))
            between = squared_distances(found.weights, found.weights) - errors - errors[:, None]
            spans[view.rows] += between[own]
            kappas.append(max(found.kappa, 0))
            sizes.append(len(own))
    shares = np.bincount(labels, minlength=n_clusters) / len(labels)
    rivals = (shares > 0) & (labels[:, None] != np.arange(n_clusters))
    clarity = float(np.mean((~rivals | (leads > np.maximum(spans, 0) / 2)).all(axis=1)))
    contributions = np.multiply(kappas, sizes)
    agreement = float(contributions @ kappas / (contributions.sum() + TINY))
    entropy = float(entr(shares).sum())
    score = agreement**2 * clarity ** _clarity_power(len(features)) * entropy**0.5
    return Quality(score, agreement, clarity, entropy)


def graph_quality(features: Views, consensus: Consensus) -> GraphQuality:
    """Score the labels of a consensus by their cut through its graph as well."""
    labels, n_clusters = consensus.memberships.argmax(axis=1), consensus.memberships.shape[1]
    _, agreement, clarity, entropy = quality(features, labels, n_clusters)
    cohesion = max(1 - cut_ratio(flows_between(consensus.affinity, labels, n_clusters)), 0.0)
    n_views = int(weighted_views(consensus).sum())
    score = agreement * clarity ** _clarity_power(n_views) * cohesion * entropy**0.5
    return GraphQuality(score, agreement, clarity, cohesion, entropy)


def weighted_views(consensus: Consensus) -> Array:
    """Tell for each view whether the fusion gave it a weight to speak of."""
    weights = consensus.view_weights
    return (
        np.ones(len(consensus.views), bool)
        if weights is None
        else weights >= IDLE_WEIGHT * weights.max()
    )


def _clarity_power(n_views: int) -> int:
    """A lone view agrees with any cut through itself, so clarity must do agreement's work too."""
    return 2 if n_views == 1 else 1
