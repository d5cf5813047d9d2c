"""Judge how good a partition is, without labels."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from imvc.core.data import Views
from imvc.numerics.centres import held_out_scores
from imvc.numerics.linalg import TINY
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Array


class Quality(NamedTuple):
    """A partition's score, and its three factors. `choose_k` explains them."""

    score: float
    agreement: float
    clarity: float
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
            leads[view.rows] += 2 * (found.scores[np.arange(len(own)), own, None] - found.scores)
            spans[view.rows] += squared_distances(found.weights, found.weights)[own]
            kappas.append(max(found.kappa, 0))
            sizes.append(len(own))
    shares = np.bincount(labels, minlength=n_clusters) / len(labels)
    rivals = (shares > 0) & (labels[:, None] != np.arange(n_clusters))
    clarity = float(np.mean((~rivals | (leads > spans / 2)).all(axis=1)))
    contributions = np.multiply(kappas, sizes)
    agreement = float(contributions @ kappas / (contributions.sum() + TINY))
    entropy = float(entr(shares).sum())
    # A lone view agrees with any cut through itself, so clarity must do agreement's work too.
    power = 2 if len(features) == 1 else 1
    return Quality(agreement**2 * clarity**power * entropy**0.5, agreement, clarity, entropy)
