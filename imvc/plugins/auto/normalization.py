"""Row normalisation of principal scores. What is learned is plain data, so that it is saved."""

from typing import Any

import numpy as np

from imvc.numerics.eigen import NARROW_UP_TO, has_many_directions
from imvc.numerics.linalg import reciprocal, row_squares, scale_rows
from imvc.numerics.types import Array

BY_ANGLE = ("damped-tfidf", "events")
LOG_NORMALIZED = ("log-normalize", "log-renormalize")
DEPTH_NORMALIZED = (*LOG_NORMALIZED, "log-ratios")
_SOFTNESS = 0.2
_CEILING = 4


def learn_normalization(
    scores: Array, variance: float = 1.0, *, by_angle: bool = False, is_level: bool = False
) -> dict[str, Any]:
    """Learn to level the rows' lengths, centre them and bring their mean square to `variance`.

    In many dimensions a row's direction says more than its length, so each row is divided by
    ``sqrt(its squared length + a share of the mean)``; `by_angle`, by its length alone. Narrow
    views keep their geometry, and rows far beyond the bulk stay there, since they may be a cluster.
    Views that lie in a few directions keep it too: there, two clusters may differ in length alone.

    So do deep counts, whose preparation has made them level. A dominant type lies at the centre,
    where levelling again would magnify its inner variation until it looked like several types.
    """
    padding = 0.0 if by_angle else _SOFTNESS * float(row_squares(scores).mean())
    is_levelled = not is_level and (
        scores.shape[1] > NARROW_UP_TO if by_angle else has_many_directions(scores)
    )
    learned = {"padding": padding if is_levelled else None}
    learned["ceiling"] = None if by_angle else _CEILING * float(np.median(row_squares(scores)))
    level = normalized(scores, learned | {"centre": 0, "size": 1})
    centre = level.mean(axis=0)
    size = float(np.sqrt(row_squares(level - centre).mean() / (variance or 1))) or 1.0
    return learned | {"centre": centre, "size": size}


def normalized(scores: Array, learned: dict[str, Any]) -> Array:
    """Apply what `learn_normalization` learned."""
    factors = np.full(len(scores), 1 / learned["size"], dtype=scores.dtype)
    if learned["padding"] is not None:
        squares = np.minimum(row_squares(scores), learned["ceiling"] or np.inf)
        factors *= reciprocal(np.sqrt(squares + learned["padding"]))
    level = scale_rows(scores, factors)
    level -= learned["centre"] / learned["size"]
    return level
