"""Turn raw views into the few columns that small networks learn from quickly."""

from typing import Any

import numpy as np

from imvc import Context, Count, PerView
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import column_moments, reciprocal, scale_columns, unit_rows
from imvc.numerics.text import inverse_frequencies, is_counts
from imvc.numerics.types import Matrix

_WIDE = 100


class NetworkInputs(PerView):
    """Keep each view's leading principal components, after a scaling that suits the view.

    Sparse counts get TF-IDF, and other views are standardised. The scores of counts, and of views
    with 100 columns or more, are then scaled to unit rows. Narrower views keep the lengths of
    their rows, unlike under `normalize`, at a mean square of 1.

    Parameters
    ----------
    n_components : int
        The most to keep.
    """

    n_components: Count = 50

    def learn(self, values: Matrix, context: Context) -> Any:
        is_text = is_counts(values)
        factors = inverse_frequencies(values) if is_text else reciprocal(column_moments(values)[1])
        scaled = _scaled(values, factors, is_text)
        centre = scaled.sum(axis=0) / scaled.shape[0]
        sizes, axes = principal_axes(scaled, self.n_components, centre=centre)
        axes = axes * (np.sqrt(values.shape[0]) / (np.linalg.norm(sizes) or 1))
        return is_text, factors, axes, centre @ axes

    def map(self, values: Matrix, learned: Any) -> Matrix:
        is_text, factors, axes, offsets = learned
        scores = _scaled(values, factors, is_text) @ axes - offsets
        return unit_rows(scores) if is_text or len(axes) >= _WIDE else scores


def _scaled(values: Matrix, factors: Matrix, is_text: bool) -> Matrix:
    scaled = scale_columns(values, factors)
    return unit_rows(scaled) if is_text else scaled
