"""Choices made with the true labels. No user of a method could make them, so they are marked."""

from copy import copy
from typing import Any

import pandas as pd

from imvc.core.pipeline import Pipeline
from imvc.numerics.types import Array

BEST_VIEW = "best view"
BEST_POINT = "best grid point"


def labels_by_view(model: Pipeline, views: Any, *, mask: Any = None) -> dict[str, Array]:
    """Return the labels that each view gives alone, for a fitted model that picks one view.

    A stage offers them through ``single_view(position)``, which returns a fitted copy of itself
    that uses only that view. For any other model the result is empty.
    """
    found = {}
    for position, stage in enumerate(model.stages_):
        if hasattr(stage, "single_view"):
            for number, name in enumerate(model.view_names_):
                variant = copy(model)
                variant.stages_ = list(model.stages_)
                variant.stages_[position] = stage.single_view(number)
                found[name] = variant.predict(views, mask=mask)
    return found


def mark_best_points(runs: pd.DataFrame) -> pd.DataFrame:
    """Mark the rows of each grid's most accurate point, for each data set, protocol and rate.

    Accuracy is the mean over the repeats, in which a failed run counts as 0.
    """
    runs = runs.copy()
    contests = ["dataset", "protocol", "rate", "method", "oracle"]
    for _, rows in runs[runs["grid"] != ""].groupby(contests, dropna=False, sort=False):
        best = rows["accuracy"].groupby(rows["grid"], sort=False).sum().idxmax()
        mark = " and ".join(filter(None, [BEST_POINT, rows["oracle"].iloc[0]]))
        runs.loc[rows.index[rows["grid"] == best], "oracle"] = mark
    return runs
