"""Turn each raw view into a few principal scores."""

from typing import Any

import numpy as np

from imvc.core.context import Context
from imvc.core.stages import PerView
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import (
    column_moments,
    dense,
    reciprocal,
    row_squares,
    scale_columns,
    unit_rows,
    with_entries,
)
from imvc.numerics.text import inverse_frequencies, is_counts
from imvc.numerics.types import Matrix


class AdaptiveScores(PerView):
    """Scale each view and keep its leading principal scores."""

    def learn(self, values: Matrix, context: Context) -> Any:
        learned: dict[str, Any] = {"offset": 0.0, "size": 1.0}
        if is_counts(values):
            learned["idf"], width = inverse_frequencies(values), 30
        else:
            learned["root"], width = bool(values.min() >= 0), 50
            rooted = np.sqrt(dense(values)) if learned["root"] else dense(values)
            learned["means"], deviations = column_moments(rooted)
            learned["factors"] = reciprocal(deviations + 0.1 * np.median(deviations)) ** 0.75
        learned["axes"] = principal_axes(self._scaled(values, learned), width)[1]
        scores = self.map(values, learned)
        learned["offset"] = scores.mean(axis=0)
        learned["size"] = float(np.sqrt(row_squares(scores - learned["offset"]).mean())) or 1.0
        return learned

    def map(self, values: Matrix, learned: Any) -> Matrix:
        scores = self._scaled(values, learned) @ learned["axes"]
        scores = unit_rows(scores) if scores.shape[1] > 10 else scores
        return (scores - learned["offset"]) / learned["size"]

    def _scaled(self, values: Matrix, learned: Any) -> Matrix:
        if "idf" in learned:
            damped = with_entries(values, np.log1p(np.maximum(values.data, 0)))
            return unit_rows(scale_columns(damped, learned["idf"]))
        rooted = np.sqrt(np.maximum(dense(values), 0)) if learned["root"] else dense(values)
        return (rooted - learned["means"]) * learned["factors"]
