"""A stream's warm-up buffer: its first samples, which a model keeps so that it can start again.

An online solver seldom leaves the clusters that it found first, and a small first chunk shows
them poorly. So until the buffer is full, the model is now and then fitted afresh on all of it.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.inputs.schema import ViewSchema
from imvc.numerics.types import Array

Buffer = list[tuple[Any, Array]]
"""Each view's values and sample positions, as plain data that a model file can hold."""

_GROWTH = 1.25


def capacity(n_clusters: int) -> int:
    """Return the number of samples at which the buffer is used one last time, and dropped."""
    return max(500, 30 * n_clusters)


def keep(views: Views, n_clusters: int) -> Buffer | None:
    """Return a copy of the samples, or None if they fill the buffer."""
    if views.n_samples >= capacity(n_clusters):
        return None
    return [(view.values.copy(), view.rows.copy()) for view in views]


def extend(buffer: Buffer, n_kept: int, chunk: Views, schema: list[ViewSchema]) -> Views:
    """Return the `n_kept` samples of the buffer, followed by those of `chunk`."""
    views = []
    for (values, rows), view, each in zip(buffer, chunk, schema, strict=True):
        parts = [values, view.values]
        if any(map(sparse.issparse, parts)):
            values = sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
        else:
            values = np.vstack(parts)
        rows = np.concatenate([rows, view.rows + n_kept])
        views.append(View(each.name, values, rows, view.kind, each.feature_names, each.categories))
    return Views(tuple(views), np.arange(n_kept + chunk.n_samples))


def refit_is_due(n_before: int, n_now: int, n_clusters: int) -> bool:
    """Tell whether the buffer has filled, or grown enough to be worth a new fit."""
    grown = int(math.log(n_now, _GROWTH)) > int(math.log(n_before, _GROWTH))
    return grown or n_now >= capacity(n_clusters)
