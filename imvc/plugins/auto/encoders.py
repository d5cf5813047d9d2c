"""Maps from one raw view to a few principal scores. A map is plain data, so that it is saved."""

from typing import Any

import numpy as np

from imvc import Kind, View
from imvc.numerics.eigen import principal_axes
from imvc.numerics.kernels import center_kernel, kernel_eigen
from imvc.numerics.linalg import (
    column_moments,
    dense,
    reciprocal,
    row_squares,
    scale_columns,
    scale_rows,
    with_entries,
)
from imvc.numerics.text import inverse_frequencies
from imvc.numerics.types import Array, Matrix, Sparse

Encoder = dict[str, Any]

_SKEWED_ABOVE = 0.3
_NARROW_UP_TO = 10
_POWERS = (1.0, 0.25)
_MIN_TOPICS = 12


def table_encoders(values: Matrix, n_components: int) -> list[Encoder]:
    """Return two maps: one of standardised columns, and one that nearly keeps their variances."""
    encoder: Encoder = {"floors": None}
    if isinstance(values, np.ndarray) and _skewness(values) > _SKEWED_ABOVE:
        encoder["floors"] = values.min(axis=0)
    values = _straightened(values, encoder)
    means, deviations = column_moments(values)
    typical = np.median(deviations[deviations > 0]) if deviations.any() else 1.0
    standard = np.where(deviations > 0, 1 / (deviations + 0.1 * typical), 0)
    if isinstance(values, np.ndarray):
        compact, centre = np.empty(values.shape, np.float32), None
        np.multiply(values - means, standard, out=compact, casting="same_kind")
    else:
        compact, centre = scale_columns(values, standard), means * standard
    encoders = []
    for power in _POWERS:
        loudness = (reciprocal(standard) / typical) ** (1 - power)
        loudness = (loudness / (loudness.max() or 1)).astype(compact.dtype)
        shift = None if centre is None else centre * loudness
        _, axes = principal_axes(
            scale_columns(compact, loudness), n_components, centre=shift, n_power=2
        )
        weights = axes * (standard * loudness)[:, None]
        encoders.append(encoder | {"weights": weights, "offsets": means @ weights})
    return encoders


def count_encoder(values: Sparse, n_components: int) -> Encoder:
    """Return the map of sparse counts: damped TF-IDF, then a truncated SVD."""
    unit = float(np.median(values.data)) if values.nnz else 1.0
    encoder: Encoder = {"unit": unit, "idf": inverse_frequencies(values)}
    encoder["padding"] = float(row_squares(_tfidf(values, encoder)).mean())
    width = min(n_components, max(_MIN_TOPICS, int(np.sqrt(values.shape[0] / 2))))
    sizes, axes = principal_axes(weighted_counts(values, encoder), width)
    return encoder | {"weights": axes * np.sqrt(sizes).astype(np.float32), "offsets": 0.0}


def weighted_counts(values: Matrix, encoder: Encoder) -> Matrix:
    """Return TF-IDF rows. Short rows stay short, because they say less."""
    weighted = _tfidf(values, encoder)
    lengths = np.sqrt(row_squares(weighted) + encoder["padding"])
    return scale_rows(weighted, reciprocal(lengths)).astype(np.float32)


def encode(values: Matrix, encoder: Encoder) -> Array:
    """Return the principal scores of a table's rows, or of rows from `weighted_counts`."""
    return _straightened(values, encoder) @ encoder["weights"] - encoder["offsets"]


def precomputed_scores(view: View, n_components: int) -> Array:
    """Return the principal coordinates of a kernel or distance matrix."""
    kernel = dense(view.values) ** 2 / -2 if view.kind is Kind.DISTANCES else view.values
    variances, axes = kernel_eigen(center_kernel(kernel), n_components)
    return (axes * np.sqrt(variances))[:, : max(1, np.count_nonzero(variances))]


def learn_evening(scores: Array, *, softness: float = 0.2) -> Encoder:
    """Learn to even out rows' lengths, centre them and bring their mean square to 1.

    In many dimensions a row's direction says more than its length, so each row is divided by
    ``sqrt(its squared length + softness * the mean)``. Narrow views keep their geometry.
    """
    padding = softness * float(row_squares(scores).mean())
    evening: Encoder = {"padding": padding if scores.shape[1] > _NARROW_UP_TO else None}
    evened = even(scores, evening | {"centre": 0, "size": 1})
    centre = evened.mean(axis=0)
    size = float(np.sqrt(row_squares(evened - centre).mean())) or 1.0
    return evening | {"centre": centre, "size": size}


def even(scores: Array, evening: Encoder) -> Array:
    """Apply what `learn_evening` learned."""
    factors = np.full(len(scores), 1 / evening["size"], dtype=scores.dtype)
    if evening["padding"] is not None:
        factors *= reciprocal(np.sqrt(row_squares(scores) + evening["padding"]))
    evened = scale_rows(scores, factors)
    evened -= evening["centre"] / evening["size"]
    return evened


def _tfidf(values: Sparse, encoder: Encoder) -> Matrix:
    damped = np.log1p(np.maximum(values.data, 0) / encoder["unit"])
    return with_entries(values, damped * encoder["idf"][values.indices])


def _straightened(values: Matrix, encoder: Encoder) -> Matrix:
    if encoder.get("floors") is None:
        return values
    raised = values - encoder["floors"]
    return np.sqrt(np.maximum(raised, 0, out=raised), out=raised)


def _skewness(values: Array) -> float:
    """Return the mean skewness of the varying columns, from an evenly spread part of the view."""
    part = values[:: 1 + len(values) // 1000, :: 1 + values.shape[1] // 500]
    means, deviations = column_moments(part)
    standard = (part - means) * reciprocal(deviations)
    return float((standard * standard * standard).mean(axis=0).sum() / max(1, sum(deviations > 0)))
