"""Turn the support for a label into the chance that the sample keeps it in a refit.

A refit is too dear for every fit, so a logistic model predicts its outcome from cheap signs. The
coefficients come from refits of many data sets: ``python benchmarks/confidence.py train``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from imvc.core.data import Views
from imvc.numerics.centres import held_out_scores
from imvc.numerics.eigen import principal_axes
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, scatter_rows, side_by_side
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import overlaps, partners
from imvc.numerics.types import Array, Matrix

SAMPLE_COEFFICIENTS = {"support": 0.2, "membership": 0.53}
CLUSTER_COEFFICIENTS = {
    "constant": -2.65,
    "recovery": 0.31,
    "mean recovery": 0.09,
    "mean membership": -0.32,
    "spike": 2.29,
    "concord": 0.97,
    "size": 0.32,
}

_CERTAIN = 40.0
_CLEAR_SPIKE = 0.7
_N_PROBES = 300
_N_RECOVERIES = 3
# What real views commonly reach. It stands in where there is no second view to compare with.
_USUAL_CONCORD = 0.4


@dataclass(frozen=True, eq=False)
class Calibration:
    """The log odds of staying are `slopes` times the `sample_signs`, plus the cluster's offset."""

    slopes: Array
    offsets: Array

    def chances(self, support: Array, memberships: Array) -> Array:
        """Return each sample's chance of staying with its cluster."""
        offsets = self.offsets[memberships.argmax(axis=1)]
        return expit(self.slopes @ sample_signs(support, memberships) + offsets)

    def renumbered(self, order: Array) -> "Calibration":
        """Return the same calibration with the cluster ``order[i]`` numbered ``i``."""
        return Calibration(self.slopes, self.offsets[order])


def learn_calibration(features: Views, embedding: Matrix, memberships: Array) -> Calibration:
    """Return the calibration for a fit on these samples."""
    slopes = np.array([*SAMPLE_COEFFICIENTS.values()])
    if memberships.shape[1] == 1:
        return Calibration(np.zeros(len(slopes)), np.array([_CERTAIN]))
    signs = cluster_signs(features, embedding, memberships)
    return Calibration(slopes, np.array([*CLUSTER_COEFFICIENTS.values()]) @ signs)


def sample_signs(support: Array, memberships: Array) -> Array:
    """Return a row for each of `SAMPLE_COEFFICIENTS`, and a column for each sample."""
    return np.array([_log_odds(support, 1e-6), _log_odds(memberships.max(axis=1), 0.02)])


def cluster_signs(features: Views, embedding: Matrix, memberships: Array) -> Array:
    """Return a row for each of `CLUSTER_COEFFICIENTS`, and a column for each cluster."""
    (n, k), rng = memberships.shape, np.random.default_rng(0)
    chosen = np.sort(rng.permutation(n)[: max(_N_PROBES, 4 * k)])
    probes, labels = features.take(chosen), memberships[chosen].argmax(axis=1)
    recovered = _recovered(embedding[chosen], labels, k, rng)
    # A cluster with few probes leans on the others' figure.
    sizes = np.bincount(labels, minlength=k)
    shares = (np.bincount(labels, recovered, k) + recovered.mean()) / (sizes + 1)
    signs = (
        1.0,
        _log_odds(shares, 0.05),
        _log_odds(recovered.mean(), 0.05),
        _log_odds(memberships.max(axis=1).mean(), 0.02),
        _spike(probes, k),
        _concord(probes, labels, k),
        np.log(np.bincount(memberships.argmax(axis=1), minlength=k).clip(1, 2_000)),
    )
    return np.array(np.broadcast_arrays(*signs))


def _recovered(embedding: Matrix, labels: Array, k: int, rng: np.random.Generator) -> Array:
    """Return how often k-means on half of the embedding gives each sample its cluster."""
    stays = np.zeros(len(labels))
    for _ in range(_N_RECOVERIES):
        half = embedding[rng.permutation(len(labels))[: max(len(labels) // 2, k)]]
        centres = kmeans(half, k, rng, n_init=2, max_iter=10).centres
        found = squared_distances(embedding, centres).argmin(axis=1)
        stays += partners(labels, found, k)[labels] == found
    return stays / _N_RECOVERIES


def _spike(features: Views, k: int) -> float:
    """Return the log ratio of the first singular value to one that clusters cannot account for."""
    parts = []
    for view in features:
        if view.n_observed:
            is_dense = isinstance(view.values, np.ndarray)
            values = view.values - view.values.mean(axis=0) if is_dense else view.values
            parts.append(scatter_rows(values, view.rows, features.n_samples))
    joined = side_by_side(parts)
    centre = np.asarray(joined.mean(axis=0))
    sizes = principal_axes(joined, min(k, 20) + 3, centre=centre, n_power=1)[0]
    return min(float(np.log(sizes[0] / sizes[-1])), _CLEAR_SPIKE) if sizes.any() else 0.0


def _concord(features: Views, labels: Array, k: int) -> float:
    """Return the best kappa between two views' own guesses of the clusters, less chance's gain."""
    guesses = []
    for view in features:
        if found := held_out_scores(view.values, labels[view.rows], k):
            guesses.append(np.full(len(labels), -1))
            guesses[-1][view.rows] = found.scores.argmax(axis=1)
    kappas = []
    for position, first in enumerate(guesses):
        for second in guesses[:position][:10]:
            both = (first >= 0) & (second >= 0)
            if (n_both := both.sum()) > 5:
                shares = overlaps(first[both], second[both], k) / n_both
                chance = shares.sum(axis=0) @ shares.sum(axis=1)
                kappas.append((shares.trace() - chance) / (1 - chance + TINY) - n_both**-0.5)
    return max(*kappas, 0.0) if kappas else _USUAL_CONCORD


def _log_odds(chances: Array, margin: float) -> Array:
    return logit(np.clip(chances, margin, 1 - margin))
