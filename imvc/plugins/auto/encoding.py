"""Maps from one raw view to its scores. A map, an encoder, is plain data, so that it is saved."""

from typing import Any, NamedTuple

import numpy as np

from imvc import Context, Kind, View
from imvc.numerics.kernels import center_kernel, kernel_eigen
from imvc.numerics.linalg import TINY, as_sparse, column_moments, dense, row_squares, scatter_rows
from imvc.numerics.subclusters import N_AXES, LocalScores, separated_groups
from imvc.numerics.text import is_counts
from imvc.numerics.types import Array, Matrix, Sparse
from imvc.plugins.auto.gaps import equalized, shows_more
from imvc.plugins.auto.normalization import (
    BY_ANGLE,
    DEPTH_NORMALIZED,
    LOG_NORMALIZED,
    learn_normalization,
    normalized,
)
from imvc.plugins.auto.preparation_choice import learn_preparation, prepared
from imvc.plugins.auto.recognition import has_mixed_units, is_categorical
from imvc.plugins.auto.reduction import (
    FLOOR,
    NOISE_BELOW,
    SLIGHT_FLOOR,
    Reduction,
    components,
    is_noise,
    topics,
)
from imvc.plugins.auto.screening import correlated_columns

Encoder = dict[str, Any]

# The powers of its deviation by which a column is divided.
_STANDARD = 1.0
_POWERS = {"log-ratios": 0.5, "events": 0.5, "damped-tfidf": 0.0} | dict.fromkeys(
    LOG_NORMALIZED, 0.75
)
_ONE_SCALE_FLOOR, _COMPONENT_FLOOR = 0.5, 4.0
_SHALLOW_BELOW = 0.3
_WIDE_ABOVE = 200
_FAINT_BELOW = 2
_CLEAR_GAIN = 1.25
_FEW_EVENTS, _SIGNIFICANCE = 15, 1e-3


class Encoding(NamedTuple):
    """How a view is encoded, in `words`, with what it gives on the training rows."""

    encoder: Encoder
    scores: Array
    reduction: Reduction
    words: str
    counts: Sparse | None
    categorical: bool


def learn_encoding(view: View, setting: str, width: int, context: Context) -> Encoding:
    """Prepare a view, and reduce it as its values suit."""
    if view.kind is not Kind.FEATURES:
        return _precomputed(view, width)
    preparation, words = learn_preparation(view, setting, context)
    values, name, rng = prepared(view.values, preparation), preparation["name"], context.rng
    by_angle = name in BY_ANGLE and is_counts(values)
    if by_angle and name == "events":
        by_angle = not _has_background(values)
    if by_angle:
        action, reduction = "truncated SVD", topics(values, width, rng)
    elif name in _POWERS:
        action, reduction = "principal components", components(values, _POWERS[name], width, rng)
    elif name == "given-components":
        action, reduction = "weak ones kept weak", _of_components(values, width)
    else:
        # Zeros that were filled would hide the columns' own spreads.
        mixed_units = has_mixed_units(values if name == "fill-zeros" else view.values)
        action, reduction = _of_measurements(values, mixed_units, width, rng)
    scale = None
    if by_angle or (name in LOG_NORMALIZED and _is_shallow(values)):
        # The length that damped TF-IDF gives a typical row.
        scale = float(np.sqrt(0.5 / (row_squares(values).mean() or 1)))
    counts = _counts(view.values, values, scale)
    categorical = name == "events" or (scale is None and is_categorical(view.values))
    if scale is None and not categorical and (even := equalized(reduction, values)):
        action, reduction = f"{action}, with the leading components equalised", even
    is_level = name in DEPTH_NORMALIZED and scale is None
    normalization = learn_normalization(reduction.scores, by_angle=by_angle, is_level=is_level)
    encoder: Encoder = {"preparation": preparation, "counts": scale, "normalization": normalization}
    encoder |= {"weights": reduction.weights, "offsets": reduction.offsets}
    scores = normalized(reduction.scores, normalization)
    return Encoding(encoder, scores, reduction, f"{words}; {action}", counts, categorical)


def encode(view: View, encoder: Encoder) -> tuple[Array, Sparse | None]:
    """Return new rows' scores, and their sparse counts if the encoder hands those on."""
    if not view.n_observed:
        return np.empty((0, len(encoder["normalization"]["centre"])), np.float32), None
    values = prepared(view.values, encoder["preparation"])
    scores = (values @ encoder["weights"] - encoder["offsets"]).astype(np.float32)
    counts = _counts(view.values, values, encoder["counts"])
    return normalized(scores, encoder["normalization"]), counts


def _of_components(values: Matrix, width: int) -> Reduction:
    """Level only the strongest principal components: their variances tell signal from noise."""
    found = components(values, _STANDARD, width, None, _COMPONENT_FLOOR)
    variances = column_moments(values)[1] ** 2 + TINY
    return found._replace(spike=float(variances.max() / np.median(variances)))


def _of_measurements(
    values: Matrix, mixed_units: bool, width: int, rng: np.random.Generator
) -> tuple[str, Reduction]:
    """Standardise the columns. If that shows little, look for a few that hold the clusters."""
    # On one scale, a nearly constant column is not worth magnifying.
    floor, n_columns = FLOOR if mixed_units else _ONE_SCALE_FLOOR, values.shape[1]
    standard = components(values, _STANDARD, width, rng, floor)
    if standard.spike < _FAINT_BELOW and not mixed_units:
        # The floor mutes quiet columns, and the loud ones may be the noise.
        exact = components(values, _STANDARD, width, rng, SLIGHT_FLOOR)
        standard = exact if exact.spike > _CLEAR_GAIN * standard.spike else standard
    if standard.spike >= _FAINT_BELOW:
        return "standardised", standard
    if n_columns > _WIDE_ABOVE and isinstance(values, np.ndarray):
        kept = correlated_columns(values)
        # If many columns are telling, there is nothing to gain.
        if 0 < 15 * len(kept) < n_columns and is_noise(np.delete(values, kept, 1), floor):
            narrow = components(values[:, kept], _STANDARD, width, rng)
            narrow = narrow._replace(weights=scatter_rows(narrow.weights, kept, n_columns))
            return f"{len(kept)} correlated columns of {n_columns:,}, standardised", narrow
    if standard.spike < NOISE_BELOW and not mixed_units and not is_categorical(values):
        # Clusters can lie in a few loud columns that are not correlated at all.
        loud = components(values, 0, width, None)
        if shows_more(loud.scores, standard.scores):
            return "variances kept", loud._replace(spike=standard.spike)
    return "standardised", standard


def _has_background(events: Sparse) -> bool:
    """Tell whether valleys set some rows apart from a majority that has a few events each.

    Such rows point anywhere, so by angle they would look like many clusters.
    """
    if events.nnz > _FEW_EVENTS * events.shape[0]:
        return False
    scores = components(events, _POWERS["events"], N_AXES, None).scores
    groups = separated_groups(LocalScores(scores, scores[:0]), _SIGNIFICANCE)
    return bool(0.5 < np.bincount(groups).max() / len(groups) < 0.97)


def _precomputed(view: View, width: int) -> Encoding:
    kernel = dense(view.values) ** 2 / -2 if view.kind is Kind.DISTANCES else view.values
    variances, axes = kernel_eigen(center_kernel(kernel), width)
    scores = (axes * np.sqrt(variances))[:, : max(1, np.count_nonzero(variances))]
    normalization = learn_normalization(scores)
    # There are no columns to test, and whoever made the matrix vouches for it.
    reduction = Reduction(np.empty(0), np.empty(0), scores, np.inf)
    encoder, scores = {"normalization": normalization}, normalized(scores, normalization)
    return Encoding(encoder, scores, reduction, "principal coordinates", None, False)


def _counts(raw: Matrix, values: Matrix, scale: float | str | None) -> Sparse | None:
    if scale is None or isinstance(scale, str):
        return None if scale is None else raw
    return (as_sparse(values) * scale).astype(np.float32)


def _is_shallow(values: Matrix) -> bool:
    if isinstance(values, np.ndarray):
        return values.shape[1] > _WIDE_ABOVE and bool(np.mean(values[:400] != 0) < _SHALLOW_BELOW)
    return is_counts(values)
