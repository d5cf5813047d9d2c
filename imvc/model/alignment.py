"""Bring a new cohort's view to the scale that the view had in training."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from imvc.core.data import View
from imvc.inputs.schema import ViewSchema
from imvc.model.profiles import Profile, moments, numeric_columns, probe_of, skewness, some_rows
from imvc.numerics.linalg import dense, reciprocal, scale_columns, with_entries
from imvc.numerics.types import Array

# A logarithm is taken or undone only if the skewness then comes this much closer to training's.
_CLOSER_BY = 0.5
_LARGEST_LOG = 40


def aligned(view: View, schema: ViewSchema, profile: Profile) -> tuple[View, str]:
    """Return the view with its columns' training means and deviations, and what was done."""
    action, curve = _curve(probe_of(some_rows(view), profile.columns), profile)
    numeric, given = numeric_columns(schema), view.values[:].astype(np.float64)
    if not isinstance(given, np.ndarray) and schema.is_sparse and not (given.data < 0).any():
        values = with_entries(given, curve(given.data) - curve(np.zeros(1)))
    else:
        values = curve(given := dense(given))
    means, deviations = moments(values)
    factors = np.where(numeric, profile.deviations * reciprocal(deviations), 1)
    factors = np.nan_to_num(factors)
    if sparse.issparse(values):
        return replace(view, values=scale_columns(values, factors)), f"{action}rescaled"
    if schema.is_sparse and not profile.ranges.negative[1]:
        # Most of a column's values are its least, and they have to be 0 again.
        values = (values - np.fmin.reduce(values)) * factors
    else:
        values = (values - means) * factors + profile.means
        values = values if profile.ranges.negative[1] else np.maximum(values, 0)
    return replace(view, values=np.where(numeric, values, given)), f"{action}shifted and rescaled"


def _curve(probe: Array, profile: Profile) -> tuple[str, Callable[[Array], Array]]:
    """Choose between the values, their logarithms and their powers, by the columns' skewness."""
    curves: dict[str, Callable[[Array], Array]] = {"": lambda values: values}
    if not (probe < 0).any():
        offset = 1 if (probe == 0).any() else 0
        least = np.min(probe, initial=1, where=probe > 0) / 2
        curves["logged, "] = lambda values: np.log2(np.maximum(values + offset, least))
    if not (probe > _LARGEST_LOG).any():
        for base, name in ((2, "2"), (np.e, "e")):
            curves[f"unlogged from base {name}, "] = lambda values, base=base: np.power(  # type: ignore[misc]
                base, np.minimum(values, _LARGEST_LOG)
            )
    gaps = {name: abs(skewness(curve(probe)) - profile.skewness) for name, curve in curves.items()}
    gaps[""] -= _CLOSER_BY
    best = min(gaps, key=gaps.__getitem__)
    return best, curves[best]
