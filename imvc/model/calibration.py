"""Turn the support for a label into the chance that the sample keeps it in a refit.

A refit is too dear for every fit, so a logistic model predicts its outcome from cheap signs. The
coefficients come from refits of many data sets: ``python benchmarks/confidence.py train``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from imvc.core.data import Views
from imvc.model.confidence import ViewClassifier, support
from imvc.numerics.eigen import principal_axes
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import scatter_rows, side_by_side
from imvc.numerics.neighbors import nearest_neighbors, squared_distances
from imvc.numerics.partitions import partners
from imvc.numerics.types import Array, Matrix

SAMPLE_COEFFICIENTS = {"support": 0.2, "membership": 0.58}
CLUSTER_COEFFICIENTS = {
    "constant": -0.92,
    "recovery": 0.41,
    "mean membership": -0.43,
    "spike": 1.1,
    "purity": 0.29,
    "size": 0.18,
}
# Below `CONFIDENT`: a cut through independent columns may come back, and is no group for that.
NOISE_CEILING = 0.75

_CERTAIN = 40.0
_CLEAR_SPIKE = 0.7
_N_PROBES = 300
_N_RECOVERIES = 3
_N_NEIGHBORS = 5


@dataclass(frozen=True, eq=False)
class Calibration:
    """The log odds of staying are `slopes` times the `sample_signs`, plus the cluster's offset.

    The chance is then multiplied by the `ceiling`.
    """

    slopes: Array
    offsets: Array
    ceiling: float = 1.0

    @classmethod
    def constant(cls, n_clusters: int, log_odds: float) -> Calibration:
        """Return the calibration that gives every sample the same chance."""
        return cls(np.zeros(len(SAMPLE_COEFFICIENTS)), np.full(n_clusters, float(log_odds)))

    def chances(self, support: Array, memberships: Array) -> Array:
        """Return each sample's chance of staying with its cluster."""
        offsets = self.offsets[memberships.argmax(axis=1)]
        return self.ceiling * expit(self.slopes @ sample_signs(support, memberships) + offsets)

    def renumbered(self, order: Array) -> Calibration:
        """Return the same calibration with the cluster ``order[i]`` numbered ``i``."""
        return replace(self, offsets=self.offsets[order])


def confidence(
    classifiers: Sequence[ViewClassifier | None],
    calibration: Calibration,
    features: Views,
    memberships: Array,
) -> Array:
    """Return each sample's chance of staying with its cluster, from its views' `support`."""
    return calibration.chances(support(classifiers, features, memberships), memberships)


def learn_calibration(
    features: Views, embedding: Matrix, memberships: Array, is_noise: bool
) -> Calibration:
    """Return the calibration for a fit on these samples; `is_noise` comes from `seems_shuffled`."""
    slopes = np.array([*SAMPLE_COEFFICIENTS.values()])
    if memberships.shape[1] == 1:
        return Calibration.constant(1, _CERTAIN)
    offsets = [*CLUSTER_COEFFICIENTS.values()] @ cluster_signs(features, embedding, memberships)
    return Calibration(slopes, offsets, NOISE_CEILING if is_noise else 1.0)


def sample_signs(support: Array, memberships: Array) -> Array:
    """Return a row for each of `SAMPLE_COEFFICIENTS`, and a column for each sample."""
    return np.array([_log_odds(support, 1e-6), _log_odds(memberships.max(axis=1), 0.02)])


def cluster_signs(features: Views, embedding: Matrix, memberships: Array) -> Array:
    """Return a row for each of `CLUSTER_COEFFICIENTS`, and a column for each cluster."""
    (n, k), rng = memberships.shape, np.random.default_rng(0)
    chosen = np.sort(rng.permutation(n)[: max(_N_PROBES, 4 * k)])
    probes, labels = _joined(features.take(chosen)), memberships[chosen].argmax(axis=1)
    recovered = _recovered(embedding[chosen], labels, k, rng)
    # A cluster with few probes leans on the others' figure.
    sizes = np.bincount(labels, minlength=k)
    shares = (np.bincount(labels, recovered, k) + recovered.mean()) / (sizes + 1)
    signs = (
        1.0,
        _log_odds(shares, 0.05),
        _log_odds(memberships.max(axis=1).mean(), 0.02),
        _spike(probes, k),
        _log_odds(_purity(probes, labels), 0.02),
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


def _joined(features: Views) -> Matrix:
    """Return the views side by side, where a missing row stands at its view's centre."""
    parts = []
    for view in features:
        if view.n_observed:
            is_dense = isinstance(view.values, np.ndarray)
            values = view.values - view.values.mean(axis=0) if is_dense else view.values
            parts.append(scatter_rows(values, view.rows, features.n_samples))
    return side_by_side(parts)


def _spike(joined: Matrix, k: int) -> float:
    """Return the log ratio of the first singular value to one that clusters cannot account for."""
    if joined.shape[1] == 1:
        return _CLEAR_SPIKE
    centre = np.asarray(joined.mean(axis=0))
    sizes = principal_axes(joined, min(k, 20) + 3, centre=centre, n_power=1)[0]
    return min(float(np.log(sizes[0] / sizes[-1])), _CLEAR_SPIKE) if sizes.any() else 0.0


def _purity(joined: Matrix, labels: Array) -> Array:
    """Return the share of near neighbours that are in one cluster, whatever its shape."""
    return np.asarray(
        np.mean(labels[nearest_neighbors(joined, _N_NEIGHBORS)[0]] == labels[:, None])
    )


def _log_odds(chances: Array, margin: float) -> Array:
    return logit(np.clip(chances, margin, 1 - margin))
