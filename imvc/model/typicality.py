"""How like the training samples a new sample is."""

import numpy as np

from imvc.core.data import Views
from imvc.model.profiles import MIN_ROWS, Profiles, probe_of, row_statistics
from imvc.numerics.types import Array

_MARGIN = 0.1
_SHARED_UP_TO = 0.9


def typicality(excess: Array, batches: dict[str, Array]) -> Array:
    """Return 1 for a sample with no `excess_over_range`, and less for one with some.

    The excess that most of a batch shares is a batch difference, which the model removes.
    """
    excess = excess.copy()
    for samples in batches.values():
        if len(samples) >= MIN_ROWS:
            excess[samples] -= np.quantile(excess[samples], _SHARED_UP_TO)
    return np.exp(-(np.maximum(excess, 0) ** 2))


def excess_over_range(profiles: Profiles, views: Views) -> Array:
    """Return 0 for a sample within the training range in every view, and more beyond it."""
    squares = np.zeros(views.n_samples)
    for profile, view in zip(profiles or (), views, strict=False):
        if profile is None or not view.n_observed:
            continue
        probe = probe_of(view.values, profile.columns)
        found, usual = row_statistics(probe, profile.centres, profile.scales), profile.ranges
        (low, _, _, spread), (_, high, _, deviation) = usual.pattern, usual.distance
        beyond = np.fmax((low - spread - found.pattern) / (spread + _MARGIN), 0)
        # Deeper counts lie far from the training means, and are no stranger for that.
        if not (profile.is_whole and profile.skewness > 1):
            beyond = np.fmax(beyond, (found.distance - high - deviation) / (deviation + _MARGIN))
        squares[view.rows] += beyond**2
    return np.sqrt(squares)
