"""How like the training samples a new sample is."""

import numpy as np

from imvc.core.data import Views
from imvc.model.profiles import Profiles, probe_of, row_statistics
from imvc.numerics.types import Array

_MARGIN = 0.1


def typicality(profiles: Profiles, views: Views) -> Array:
    """Return 1 for a sample within the training range in every view, and less beyond it."""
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
    return np.exp(-squares)
