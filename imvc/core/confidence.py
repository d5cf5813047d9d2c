"""How sure a model is of each sample's label."""

from imvc.core.data import Views
from imvc.numerics.types import Array


def confidence(features: Views, memberships: Array) -> Array:
    """Return each sample's largest membership."""
    return memberships.max(axis=1)
