"""Admit a new cohort: refuse a view that is unlike its training data, or align it."""

import warnings
from dataclasses import replace

import numpy as np

from imvc.core.data import View, Views
from imvc.core.errors import DataError, ImvcWarning
from imvc.inputs.schema import convert
from imvc.model.alignment import aligned
from imvc.model.profiles import MIN_ROWS, Profile, has_fractions, probe_of, some_rows
from imvc.model.shifts import (
    OTHER_ORDER,
    Shift,
    are_counts,
    find_shift,
    find_shift_by_means,
    has_other_pairs,
    is_usual,
)
from imvc.model.state import FittedState
from imvc.numerics.linalg import dense, reciprocal, scale_rows
from imvc.numerics.types import Array, Matrix

# Fewer samples may just be unusual ones.
_MIN_COHORT = 3
_N_CHECKED_ROWS = 400
_N_DEPTH_ROWS = 50
_UNCHANGED = 0.02
# Log-ratios and TF-IDF remove most of the effect of depth on true counts, and not all.
_LITTLE_CHANGED = 0.45


def admitted(state: FittedState, data: Views, *, align: bool, check: bool) -> Views:
    """Return new samples, whose views match the schema, as the model may place them."""
    if not (align or check):
        return data
    views, problems = list(data), []
    for position, view in enumerate(data):
        shift = _shift(state, position, view)
        profile = _profile(state, position)
        if align and _is_to_align(state, position, view, shift) and profile:
            views[position], action = aligned(view, state.schema[position], profile)
            note = f"View {view.name!r} was aligned with training: each column was {action}."
            data = replace(data, notes=(*data.notes, note))
            # Alignment gives any column the right mean, so only correlations can still tell.
            probe = probe_of(some_rows(views[position], _N_CHECKED_ROWS), profile.columns)
            shift = OTHER_ORDER if has_other_pairs(profile, probe) else None
        if shift is None or not check:
            continue
        problem = f"View {view.name!r} does not resemble the model's training data: {shift.what}."
        if data.batch is not None and not shift.is_order:
            warnings.warn(
                f"{problem} That is treated as a difference between batches; check that it "
                "was processed as in training.",
                ImvcWarning,
                stacklevel=4,
            )
        elif view.n_observed >= _MIN_COHORT:
            problems.append(f"{problem} {_fix(state, position, view, shift)}")
        else:
            warnings.warn(
                f"{problem} So few samples may just be unusual; check that they were processed "
                "as in training.",
                ImvcWarning,
                stacklevel=4,
            )
    if problems:
        raise DataError("\n".join([*problems, "To place them as they are, use `check=False`."]))
    return data.with_views(views)


def _profile(state: FittedState, position: int) -> Profile | None:
    return state.profiles[position] if state.profiles else None


def _fix(state: FittedState, position: int, view: View, shift: Shift) -> str:
    if shift.is_order:
        return "Check that each column is the feature that it was in training."
    fix = "Process it as the training data was"
    if _profile(state, position) is None:
        return f"{fix}, or fit the model again, after which `align=True` can align it."
    if view.n_observed < MIN_ROWS:
        return f"{fix}. With {MIN_ROWS} samples or more, `align=True` could align it."
    return f"{fix} or, if the cohort has a similar mix of subtypes, align it with `align=True`."


def _is_to_align(state: FittedState, position: int, view: View, shift: Shift | None) -> bool:
    """Counts, codes and sparse values that look right would only lose by alignment."""
    schema, profile = state.schema[position], _profile(state, position)
    if not view.n_observed or (shift and shift.is_order):
        return False
    if profile is None or view.n_observed < MIN_ROWS:
        cause = "it has too few samples" if profile else "the model has no summary of its scale"
        warnings.warn(f"View {view.name!r} is not aligned: {cause}.", ImvcWarning, stacklevel=5)
        return False
    return shift is not None or not (profile.is_whole or schema.is_sparse)


def _shift(state: FittedState, position: int, view: View) -> Shift | None:
    means, profile = state.schema[position].means, _profile(state, position)
    if means is None or not view.n_observed:
        return None
    rows = some_rows(view, _N_CHECKED_ROWS).astype(np.float64)
    if profile is not None:
        shift = find_shift(profile, rows)
    elif state.profiles is None and not state.schema[position].categories:
        shift = find_shift_by_means(means, rows)
    else:
        return None
    if shift is None or shift.is_order or (means < 0).any():
        return shift
    return None if _is_only_depth(state, position, replace(view, values=rows), means) else shift


def _is_only_depth(state: FittedState, position: int, view: View, means: Array) -> bool:
    """Tell whether the rows differ only by factors, of which the model takes no notice."""
    rows, profile = view.values, _profile(state, position)
    totals = state.schema[position].convert(view).values.sum(axis=1)
    if (totals < 0).any():
        return False
    levelled, tolerance = scale_rows(rows, means.sum() * reciprocal(totals)), _UNCHANGED
    if profile is None:
        matches = find_shift_by_means(means, levelled) is None
    elif profile.is_whole and are_counts(probe := probe_of(rows, profile.columns)):
        matches = find_shift(profile, rows, any_depth=True) is None
        tolerance = _UNCHANGED if has_fractions(probe).any() else _LITTLE_CHANGED
    else:
        matches = not profile.is_whole and is_usual(profile, levelled)
        matches = matches and not _is_unlogged(profile, rows)
    return matches and _change_by_depth(state, position, rows, levelled) <= tolerance


def _is_unlogged(profile: Profile, rows: Matrix) -> bool:
    """Powers of small values look like multiples of them, but their logarithms need no factor."""
    if not isinstance(rows, np.ndarray) or (rows < 0).any():
        return False
    logs = np.log(rows + (rows == 0).any())
    return any(is_usual(profile, logs / np.log(base)) for base in (2, np.e))


def _change_by_depth(state: FittedState, position: int, rows: Matrix, levelled: Matrix) -> float:
    """Return how much the features or the labels change, as a share, when rows are multiplied."""

    def outputs(values: Matrix) -> tuple[Array, Array]:
        views = [each.match_columns(None) for each in state.schema]
        samples = np.arange(min(values.shape[0], _N_DEPTH_ROWS))
        views[position] = replace(views[position], values=values[samples], rows=samples)
        alone = Views(tuple(views), samples)
        features = state.features(convert(state.schema, alone))[position].values
        return dense(features), state.placing(alone).results.labels

    with np.errstate(all="ignore"):
        features, labels = outputs(levelled)
        changes = [
            (np.linalg.norm(new - features) / np.linalg.norm(features), np.mean(own != labels))
            for new, own in map(outputs, (rows, 3 * levelled))
        ]
    return float(np.max(changes))
