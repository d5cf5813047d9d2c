"""Choices made with the true labels. No user of a method could make them, so they are marked."""

import pandas as pd

BEST_VIEW = "best view"
BEST_POINT = "best grid point"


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
