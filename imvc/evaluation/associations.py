"""Which annotations go with the clusters, and in what way."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from imvc.evaluation.annotated import annotated
from imvc.evaluation.fitted import count_clusters
from imvc.evaluation.significance import (
    LEVEL,
    Test,
    compare_classes,
    compare_measurement,
    contrast_scores,
)
from imvc.evaluation.survival import Survival, cumulative_hazard, survival
from imvc.io.annotations.follow_up import FollowUp
from imvc.io.annotations.table import Annotations
from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array

SURVIVAL = "survival"
EVENT_RATIO = "observed/expected events"

_COLUMNS = ["annotation", "test", "statistic", "p_value", "q_value", "effect", "samples"]
_TRAIT_COLUMNS = [
    "annotation",
    "level",
    "cluster",
    "samples",
    "summary",
    "value",
    "effect",
    "p_value",
]


def associations(model: Pipeline, annotations: Any, **options: Any) -> pd.DataFrame:
    """Test every annotation against the clusters, each with the test that suits its type.

    Parameters
    ----------
    model : Pipeline
        Fitted, or what ``assign`` returned for new samples.
    annotations : Annotations, DataFrame or path
    **options
        Those of `read_annotations`. With ``survival``, the log-rank test is one of the rows.

    Returns
    -------
    DataFrame, the smallest p-value first
        ``annotation``, ``test``, ``statistic``, ``p_value``, Benjamini and Hochberg's ``q_value``
        over all the rows, ``effect``, and the ``samples`` that have a value. The effect is Cramér's
        V for classes, epsilon squared for a measurement, and for survival the largest hazard ratio
        between two clusters. An annotation that only one cluster has is left out.
    """
    labels, read = annotated(model, annotations, **options)
    return association_table(labels, read, survival(model, read) if read.follow_up else None)


def association_table(labels: Array, read: Annotations, outcome: Survival | None) -> pd.DataFrame:
    """Return the table of `associations`, given the survival analysis."""
    tests: dict[str, Test] = {}
    for name, column, known in _observed(labels, read):
        if column.dtype == "category":
            tests[name] = compare_classes(column.cat.codes.to_numpy(), labels[known])
        else:
            tests[name] = compare_measurement(column.to_numpy(), labels[known])
    if outcome and outcome.test:
        tests[survival_name(read)] = outcome.test
    table = pd.DataFrame(list(tests.values()), columns=Test._fields).assign(annotation=list(tests))
    table = table.astype({"test": object, "p_value": float, "effect": float})
    table["q_value"] = stats.false_discovery_control(table["p_value"].to_numpy(float))
    return table[_COLUMNS].sort_values(
        ["p_value", "effect"], ascending=[True, False], ignore_index=True
    )


def by_strength(table: pd.DataFrame) -> list[str]:
    """List the annotations but survival: those below the false discovery rate first, by effect."""
    table = table[table["test"] != "log-rank"]
    # Epsilon squared is a share of variance, as the square of Cramér's V is.
    strength = table["effect"] ** np.where(table["test"].str.startswith("Kruskal"), 0.5, 1)
    order = np.argsort(-(strength * (table["q_value"] < LEVEL)).to_numpy(), kind="stable")
    return list(table["annotation"].iloc[order])


def cluster_traits(model: Pipeline, annotations: Any, **options: Any) -> pd.DataFrame:
    """Describe each cluster by each annotation, against all other samples.

    It takes the parameters of `associations`.

    Returns
    -------
    DataFrame
        A row for each ``annotation``, ``level`` (of classes) and ``cluster``, with the ``samples``
        that have a value. ``value`` is what ``summary`` names: the level's share, the median, or
        the observed over the expected events. ``effect`` is positive where the cluster has more
        than the rest: the difference in shares, the rank-biserial correlation, or the difference
        in log-rank scores. ``p_value`` is two-sided and not corrected.
    """
    labels, read = annotated(model, annotations, **options)
    k = count_clusters(model)
    parts = [
        (_shares if column.dtype == "category" else _medians)(column, labels[known], k).assign(
            annotation=name
        )
        for name, column, known in _observed(labels, read)
    ]
    if read.follow_up and read.follow_up.event.any():
        parts.append(
            _event_ratios(read.follow_up, labels, k).assign(annotation=survival_name(read))
        )
    if not parts:
        return pd.DataFrame(columns=_TRAIT_COLUMNS)
    table = pd.concat(parts)[_TRAIT_COLUMNS]
    return table[table["samples"] > 0].reset_index(drop=True)


def survival_name(read: Annotations) -> str:
    """Return what the tables call survival, which must differ from every other annotation."""
    name = SURVIVAL
    while name in read.table.columns:
        name += " time"
    return name


def _observed(labels: Array, read: Annotations) -> Iterator[tuple[str, pd.Series, Array]]:
    for name, column in read.table.items():
        known = column.notna().to_numpy()
        if known.any() and np.ptp(labels[known]) and column.nunique() > 1:
            yield name, column[known], known


def _shares(column: pd.Series, labels: Array, k: int) -> pd.DataFrame:
    levels, n = column.cat.categories, len(labels)
    cells = column.cat.codes.to_numpy(int) * k + labels
    counts = np.bincount(cells, minlength=len(levels) * k).reshape(-1, k)
    totals, sizes = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    shares = counts / np.maximum(sizes, 1)
    # Only the nearer tail is summed, and doubled.
    is_high = counts * n > totals * sizes
    drawn = np.where(is_high, totals, n - totals)
    tail = stats.hypergeom.sf(np.where(is_high, counts, sizes - counts) - 1, n, drawn, sizes)
    return pd.DataFrame(
        {
            "level": np.repeat(levels, k),
            "cluster": np.tile(np.arange(k), len(levels)),
            "samples": np.tile(sizes, len(levels)),
            "summary": "share",
            "value": shares.ravel(),
            "effect": (shares - (totals - counts) / (n - sizes)).ravel(),
            "p_value": np.minimum(2 * tail, 1).ravel(),
        }
    )


def _medians(column: pd.Series, labels: Array, k: int) -> pd.DataFrame:
    medians = column.groupby(labels).median().reindex(range(k)).to_numpy()
    return _contrasts(2 * stats.rankdata(column) / len(column), labels, "median", medians)


def _event_ratios(follow_up: FollowUp, labels: Array, k: int) -> pd.DataFrame:
    known = ~np.isnan(follow_up.time)
    event, labels = follow_up.event[known], labels[known]
    expected = cumulative_hazard(follow_up.time[known], event)
    with np.errstate(invalid="ignore"):
        ratios = np.bincount(labels, event, k) / np.bincount(labels, expected, k)
    return _contrasts(event - expected, labels, EVENT_RATIO, ratios)


def _contrasts(scores: Array, labels: Array, summary: str, values: Array) -> pd.DataFrame:
    effects, p_values = contrast_scores(scores, labels, len(values))
    sizes = np.bincount(labels, minlength=len(values))
    table = pd.DataFrame(
        {"samples": sizes, "value": values, "effect": effects, "p_value": p_values}
    )
    return table.assign(level="", cluster=table.index, summary=summary)
