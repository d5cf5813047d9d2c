"""Whether what marked each cluster in one cohort marks it in another."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from imvc.core.data import Views
from imvc.core.errors import DataError
from imvc.evaluation.associations import EVENT_RATIO
from imvc.evaluation.features import feature_names, feature_views, marker_effects, strongest
from imvc.evaluation.fitted import count_clusters, views_behind
from imvc.evaluation.significance import LEVEL
from imvc.model.pipeline import Pipeline
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array

N_MARKERS = 20
MIN_MARKER_EFFECT = 0.5
MIN_RETAINED = 0.5
N_SHUFFLES = 19
YES, NO, UNCLEAR = "yes", "no", "unclear"

_SHUFFLED_CELLS = 2**19
_MIN_SAMPLES = 5
_OUTCOME_COLUMNS = [
    "cluster",
    "annotation",
    "level",
    "summary",
    "first",
    "second",
    "samples",
    "p_value",
    "recurs",
]


@dataclass(frozen=True, eq=False)
class Recurrence:
    """What a second cohort repeats of the first. ``recurs`` is "yes", "no" or "unclear".

    Attributes
    ----------
    markers : DataFrame, one row for each cluster
        Its new ``samples``; how many of its first ``markers`` they can test; the share of those
        with the ``same_sign``; the share of their effect that is ``retained``; the most that was
        retained ``by_chance``; and whether it ``recurs``.
    outcomes : DataFrame
        For each ``cluster``, the traits that set it apart in the first cohort: their ``summary``
        in the ``first`` and in the ``second``, the second's ``samples`` and ``p_value``, and
        whether each ``recurs``.
    """

    markers: pd.DataFrame
    outcomes: pd.DataFrame

    def _repr_html_(self) -> str:
        tables = (table for table in (self.markers, self.outcomes) if len(table))
        return "".join(table.round(3).to_html(na_rep="") for table in tables)


def recurrence(
    placed: Pipeline,
    views: Any,
    markers: pd.DataFrame,
    traits: tuple[pd.DataFrame, pd.DataFrame] | None = None,
    *,
    mask: Any = None,
) -> Recurrence:
    """Check each cluster's markers and outcomes in a second cohort.

    New samples are placed by the very features that mark the clusters, so even noise repeats the
    markers in part. They recur if they retain half their effect, and more than in any of 19
    placings of the cohort with every feature shuffled. An outcome recurs if the cluster differs
    from the rest in the same direction as before, with p < 0.05.

    Parameters
    ----------
    placed : Pipeline
        What ``model.assign(views)`` returned.
    views : views
        The second cohort.
    markers : DataFrame
        The first cohort's `rank_markers`, or its markers.csv.
    traits : pair of DataFrames, optional
        `cluster_traits` of the first cohort and of the second.
    """
    data = views_behind(placed, views, mask)
    outcomes = _outcomes(*traits) if traits else pd.DataFrame(columns=_OUTCOME_COLUMNS)
    return Recurrence(_markers(placed, data, markers), outcomes)


def _markers(placed: Pipeline, data: Views, first: pd.DataFrame) -> pd.DataFrame:
    k = count_clusters(placed)
    chosen = _chosen(first, data, k)
    table = _retained(chosen, data, placed.labels_, k)
    table.insert(0, "samples", np.bincount(placed.labels_, minlength=k))
    rng, width = np.random.default_rng(0), sum(view.n_features for view in data)
    n_shuffled = max(_SHUFFLED_CELLS // width, 25 * k)
    some = data.take(np.sort(rng.permutation(data.n_samples)[:n_shuffled]))
    chance = pd.DataFrame(index=table.index, columns=range(N_SHUFFLES), dtype=float)
    for draw in chance.columns if table["markers"].any() else ():
        shuffled = some.with_views(
            replace(v, values=rng.permuted(dense(v.values), axis=0)) for v in some
        )
        chance[draw] = _retained(chosen, shuffled, placed.predict(shuffled, check=False), k)[
            "retained"
        ]
    table["by_chance"] = chance.max(axis=1)
    is_testable = (table["samples"] >= _MIN_SAMPLES) & (table["markers"] > 0)
    beats_chance = ~(table["retained"] <= table["by_chance"])
    is_strong = table["retained"] >= MIN_RETAINED
    verdicts = [is_testable & is_strong & beats_chance, is_testable & ~is_strong]
    return table.assign(recurs=np.select(verdicts, [YES, NO], UNCLEAR))


def _chosen(first: pd.DataFrame, data: Views, k: int) -> pd.DataFrame:
    """Return each cluster's strongest markers among the views that the second cohort has."""
    names = {view.name: feature_names(view) for view in feature_views(data)}
    usable = first[first["view"].isin(list(names)) & (first["effect"].abs() >= MIN_MARKER_EFFECT)]
    chosen = strongest(usable.sort_values("effect", kind="stable"), N_MARKERS, ["cluster"])
    for row in chosen.itertuples():
        if row.cluster >= k or row.feature not in names[row.view][row.column :][:1]:
            raise DataError(
                f"The first cohort's markers are not this model's: it has no cluster {row.cluster} "
                f"with {row.feature!r} in column {row.column} of {row.view!r}. Use the markers "
                "that were written with it."
            )
    return chosen


def _retained(chosen: pd.DataFrame, data: Views, labels: Array, k: int) -> pd.DataFrame:
    effects = marker_effects(chosen, data, labels, k)
    again = effects[chosen["cluster"].to_numpy(int), np.arange(len(chosen))]
    before = chosen["effect"].astype(float)
    pairs = pd.DataFrame({"before": before.abs(), "again": again * np.sign(before)}).dropna()
    groups = pairs.assign(same=pairs["again"] > 0).groupby(chosen["cluster"])
    table = pd.DataFrame(
        {
            "markers": groups.size(),
            "same_sign": groups["same"].mean(),
            "retained": groups["again"].sum() / groups["before"].sum(),
        }
    ).reindex(pd.RangeIndex(k, name="cluster"))
    return table.assign(markers=table["markers"].fillna(0).astype(int))


def _outcomes(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Take each cluster's clearest level of each annotation, if it stood out at first."""
    keys = ["cluster", "annotation", "level", "summary"]
    first, second = (each.assign(level=each["level"].fillna("")) for each in (first, second))
    corrected = first["p_value"] * first.groupby("annotation")["p_value"].transform("size")
    best = corrected.groupby(first["annotation"]).min().fillna(1).clip(upper=1)
    linked = best.index[stats.false_discovery_control(best.to_numpy(float)) < LEVEL]
    # A cluster is described by what it has more of, not by each level that it lacks.
    stood_out = (corrected < LEVEL) & ((first["effect"] > 0) | (first["level"] == ""))
    stood_out &= first["annotation"].isin(linked)
    claims = first[stood_out].sort_values("p_value", kind="stable").drop_duplicates(keys[:2])
    claims = claims[claims["annotation"].isin(second["annotation"])]
    both = claims.merge(second, "left", keys, suffixes=("_first", ""))
    both["samples"] = both["samples"].astype(float).fillna(0).astype(int)
    is_same = both["effect"] * both["effect_first"] > 0
    is_testable = (both["samples"] >= _MIN_SAMPLES) & both["effect"].notna()
    verdicts = [is_testable & is_same & (both["p_value"] < LEVEL), is_testable & ~is_same]
    both = both.assign(
        first=both["value_first"], second=both["value"], later=both["summary"] != EVENT_RATIO
    )
    both["recurs"] = np.select(verdicts, [YES, NO], UNCLEAR)
    return both.sort_values(["later", "cluster"], kind="stable", ignore_index=True)[
        _OUTCOME_COLUMNS
    ]
