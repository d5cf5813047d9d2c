"""Judge a partition without labels: how good it is, and whether the data has clusters at all."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from imvc.core.data import Views
from imvc.numerics.centres import held_out_scores
from imvc.numerics.eigen import orthonormal, principal_axes
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, row_squares, scale_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Array, Matrix

_MAX_TESTED_SAMPLES = 1_000
_N_REFERENCES = 3
_MIN_GAP = 0.1
_MIN_AXES = 3


class Quality(NamedTuple):
    """A partition's score, and its three factors. `choose_k` explains them."""

    score: float
    agreement: float
    clarity: float
    entropy: float

    def has_clear_gap(self, n_samples: int) -> bool:
        """Tell whether the borders are emptier than any cut through noise leaves them.

        This finds a small cluster beside a large one, which hardly lowers the total scatter.
        """
        is_telling = n_samples >= 100 and self.entropy >= 0.2
        return is_telling and self.clarity >= 0.9 and self.agreement >= 0.8


class Gap(NamedTuple):
    """How much tighter a view's clusters are than those of noise, and how much chance explains.

    Both are logarithms of ratios of the scatter within clusters.
    """

    view: str
    gap: float
    needed: float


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


def view_gap(name: str, values: Matrix, n_clusters: int, rng: np.random.Generator) -> Gap:
    """Compare k-means on a view's leading principal scores with k-means on noise like them.

    This is the gap statistic of Tibshirani, Walther and Hastie (2001) at one number of clusters.
    The noise has exactly the scores' covariance. It is Gaussian, as the scores of many columns of
    any noise nearly are; for very few columns it is uniform, which splits more readily.
    """
    if values.shape[0] > _MAX_TESTED_SAMPLES:
        values = values[rng.choice(values.shape[0], _MAX_TESTED_SAMPLES, replace=False)]
    n = values.shape[0]
    count = min(n_clusters, n // 3)
    if count < 2:
        return Gap(name, 0, _MIN_GAP)
    means = np.asarray(values.mean(axis=0))
    _, axes = principal_axes(values, max(count, _MIN_AXES), centre=means)
    scores = values @ axes - means @ axes
    # A few outliers would otherwise pass for a cluster.
    lengths = np.sqrt(row_squares(scores))
    scores = scale_rows(scores, np.minimum(np.quantile(lengths, 0.95) / (lengths + TINY), 1))
    spreads = np.linalg.svd(scores - scores.mean(axis=0), compute_uv=False)
    if not spreads[0] > 0:
        return Gap(name, 0, _MIN_GAP)
    draw = rng.random if values.shape[1] <= _MIN_AXES else rng.standard_normal
    noises = [draw(scores.shape) for _ in range(_N_REFERENCES)]
    references = [orthonormal(noise - noise.mean(axis=0)) * spreads for noise in noises]
    scatters = [kmeans(points, count, rng, n_init=3).inertia for points in (scores, *references)]
    observed, *expected = np.log(np.array(scatters) / (spreads @ spreads) + 1e-9)
    # The fewer values there are in a cluster, the further chance moves the gap.
    chance = 2.5 * np.sqrt(count / n) / len(spreads) ** 1.5
    return Gap(name, float(np.mean(expected) - observed), float(_MIN_GAP + chance))
