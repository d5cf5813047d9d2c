"""Every feature against the result: markers of each cluster, and what the embedding explains."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from imvc.core.data import View, Views
from imvc.core.kinds import Kind
from imvc.core.parameters import Count, check_value
from imvc.evaluation.fitted import count_clusters, views_behind
from imvc.model.pipeline import Pipeline
from imvc.numerics.effects import Effects, class_effects
from imvc.numerics.linalg import dense, with_entries
from imvc.numerics.partitions import first_of_each
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array, Matrix

MAX_DIMENSIONS = 50
MARKER_COLUMNS = ["cluster", "view", "feature", "rank", *Effects._fields, "column"]

_BLOCK_CELLS = 2**18
_MIN_OBSERVED = 3
_N_SIBLING_SAMPLES = 2_000


@own_threads()
def rank_markers(model: Pipeline, views: Any, *, mask: Any = None) -> pd.DataFrame:
    """Rank every feature of each view for each cluster, from the most raised to the most lowered.

    Only observed cells count, in the input's own units. There are no p-values: the clusters were
    found in these same features, so a test would mislead.

    Parameters
    ----------
    views : views
        The data that the model's results describe. Precomputed views have no features to rank.

    Returns
    -------
    DataFrame, ordered by cluster, view and rank
        ``cluster``, ``view``, ``feature``, ``rank`` from 1, ``effect`` (Hedges' g against all other
        samples), the means ``inside`` and ``outside`` the cluster, how many of its cells were
        ``observed``, and the feature's position ``column``. Features with fewer than three cells
        on either side come last, with no effect.
    """
    data, k = views_behind(model, views, mask), count_clusters(model)
    measured = feature_views(data)
    if not measured:
        return pd.DataFrame(columns=MARKER_COLUMNS)
    found = [class_effects(view.values, model.labels_[view.rows], k) for view in measured]
    orders = [np.argsort(-each.effect, axis=1, kind="stable") for each in found]
    widths = [view.n_features for view in measured]
    places = np.hstack(
        [o + start for o, start in zip(orders, np.cumsum([0, *widths]), strict=False)]
    )
    names = pd.Categorical(np.concatenate([feature_names(view) for view in measured]))
    table = {
        "cluster": np.repeat(np.arange(k), sum(widths)),
        "view": pd.Categorical.from_codes(
            np.tile(np.repeat(np.arange(len(measured)), widths), k), [v.name for v in measured]
        ),
        "feature": names.take(places.ravel()),
        "rank": np.tile(np.concatenate([np.arange(1, width + 1) for width in widths]), k),
    }
    for field, parts in zip(Effects._fields, zip(*found, strict=True), strict=True):
        table[field] = np.take_along_axis(np.hstack(parts), places, axis=1).ravel()
    return pd.DataFrame(table | {"column": np.hstack(orders).ravel()}, copy=False)


def markers(model: Pipeline, views: Any, *, top: int = 5, mask: Any = None) -> pd.DataFrame:
    """Return each cluster's `top` rows of `rank_markers`, over all views, high or low."""
    check_value("top", Count, top)
    found = strongest(rank_markers(model, views, mask=mask), top, ["cluster"])
    return found[["cluster", "view", "feature", "column", *Effects._fields]]


def split_markers(model: Pipeline, views: Any, *, top: int = 5, mask: Any = None) -> pd.DataFrame:
    """Return what sets each cluster of a tree apart from its siblings.

    Returns
    -------
    DataFrame
        For each ``level`` and ``cluster`` of ``model.splits_``, the `top` largest effects, high or
        low: ``view``, ``feature``, ``column`` and ``effect``. That is Hedges' g against the rest of
        the parent, on up to 2,000 samples of each sibling.
    """
    check_value("top", Count, top)
    data, levels, found = views_behind(model, views, mask), model.state_.level_labels, []
    shuffled = np.random.default_rng(0).permutation(data.n_samples)
    for (level, _), siblings in model.splits_.groupby(["level", "parent"])["cluster"]:
        labels, clusters = levels[f"k{level}"], siblings.to_numpy()
        inside = shuffled[np.isin(labels[shuffled], clusters)]
        samples = np.sort(inside[first_of_each(labels[inside], _N_SIBLING_SAMPLES)])
        for view in feature_views(data.take(samples)):
            own, names = clusters.searchsorted(labels[samples[view.rows]]), feature_names(view)
            effects = np.nan_to_num(class_effects(view.values, own, len(clusters)).effect)
            for cluster, row in zip(clusters, effects, strict=True):
                best = np.argsort(-abs(row), kind="stable")[:top]
                found += [(level, cluster, view.name, names[c], c, row[c]) for c in best if row[c]]
    table = pd.DataFrame(found, columns=["level", "cluster", "view", "feature", "column", "effect"])
    table = table.sort_values("effect", key=lambda effect: -effect.abs(), kind="stable")
    table = table.groupby(["level", "cluster"]).head(top)
    return table.sort_values(["level", "cluster"], kind="stable", ignore_index=True)


def marker_effects(chosen: pd.DataFrame, data: Views, labels: Array, n_clusters: int) -> Array:
    """Return the (n_clusters, n_chosen) effects of some markers, in every cluster."""
    effects = np.full((n_clusters, len(chosen)), np.nan)
    for name in chosen["view"].unique():
        view, here = data[name], (chosen["view"] == name).to_numpy()
        if view.n_observed:
            values = view.values[:, chosen["column"].to_numpy(int)[here]]
            effects[:, here] = class_effects(values, labels[view.rows], n_clusters).effect
    return effects


def strongest(ranked: pd.DataFrame, top: int, within: list[str]) -> pd.DataFrame:
    """Return the `top` largest effects, high or low, in each group of `rank_markers`' rows."""
    rows = ranked[ranked["effect"].abs() > 0]
    # Each cluster's list in each view is ordered, so only its two ends need sorting.
    lists = rows.groupby(["cluster", "view"], observed=True)
    rows = rows[(lists.cumcount() < top) | (lists.cumcount(ascending=False) < top)]
    rows = rows.astype({"view": object, "feature": object})
    rows = rows.sort_values("effect", key=lambda effect: -effect.abs(), kind="stable")
    return rows.groupby(within).head(top).sort_values("cluster", kind="stable", ignore_index=True)


@dataclass(frozen=True, eq=False)
class Explanation:
    """What the dimensions of an embedding stand for. They are numbered from 1, as in its file.

    Attributes
    ----------
    variance : DataFrame, a row for each dimension and a column for each view
        The share of the view's variance that the dimension alone explains, with every feature
        standardised: the mean of their squared correlations with it.
    features : DataFrame
        For each ``dimension`` and ``view``, the leading ``feature``s with their ``rank``,
        ``correlation`` and position ``column``.
    """

    variance: pd.DataFrame
    features: pd.DataFrame

    def _repr_html_(self) -> str:
        return str(self.variance.round(3).to_html())


@own_threads()
def explain_embedding(
    model: Pipeline, views: Any, *, top: int = 10, mask: Any = None
) -> Explanation:
    """Return how much of each view each dimension of the embedding explains, and by which features.

    Only observed cells count. Of more than 50 dimensions, the 50 that vary most are explained.

    Parameters
    ----------
    views : views
        The data that the model's results describe.
    top : int
        How many features to list for each dimension and view.
    """
    check_value("top", Count, top)
    data = views_behind(model, views, mask)
    dimensions = _widest(model.embedding_)
    scores = dense(model.embedding_[:, dimensions]).astype(float)
    variance, leading = {}, []
    for view in feature_views(data):
        found = _correlations(view.values, scores[view.rows])
        varies = np.isfinite(found)
        variance[view.name] = np.nansum(found**2, axis=1) / np.maximum(varies.sum(axis=1), 1)
        columns = np.argsort(-np.abs(found), axis=1, kind="stable")[:, :top]
        rows, ranks = np.indices(columns.shape).reshape(2, -1)
        part = {"dimension": dimensions[rows] + 1, "view": view.name}
        part |= {"feature": feature_names(view)[columns.ravel()], "rank": ranks + 1}
        part |= {"correlation": found[rows, columns.ravel()], "column": columns.ravel()}
        leading.append(pd.DataFrame(part).dropna(subset="correlation"))
    names = ["dimension", "view", "feature", "rank", "correlation", "column"]
    table = pd.concat(leading) if leading else pd.DataFrame(columns=names)
    return Explanation(
        pd.DataFrame(variance, pd.Index(dimensions + 1, name="dimension")),
        table.sort_values("dimension", kind="stable", ignore_index=True),
    )


def feature_views(data: Views) -> list[View]:
    """Return the views that have features, and some sample."""
    return [view for view in data if view.kind is Kind.FEATURES and view.n_observed]


def feature_names(view: View) -> Array:
    """Return a view's feature names as text; ``column 0`` and so on, if it has none."""
    names = view.feature_names
    listed = map("column {}".format, range(view.n_features)) if names is None else map(str, names)
    return np.fromiter(listed, dtype=object)


def _widest(embedding: Matrix) -> Array:
    if embedding.shape[1] <= MAX_DIMENSIONS:
        return np.arange(embedding.shape[1])
    some = embedding[:: embedding.shape[0] // 2_000 + 1]
    spread = np.asarray((some * some).mean(axis=0) - some.mean(axis=0) ** 2)
    return np.sort(np.argsort(-spread, kind="stable")[:MAX_DIMENSIONS])


def _correlations(values: Matrix, scores: Array) -> Array:
    """Return (n_scores, n_features) correlations over each feature's observed cells, or NaN."""
    scores = scores - scores.mean(axis=0)
    basis = np.column_stack([scores, np.ones(len(scores))])
    powers = np.column_stack([basis, scores**2])
    # Sums over all rows, from which each feature's empty cells are then taken away.
    moments = np.repeat(powers.sum(axis=0)[:, None], values.shape[1], axis=1)
    products, squares = np.zeros((basis.shape[1], values.shape[1])), np.zeros(values.shape[1])
    for rows, filled, empty in _blocks(values):
        products += basis[rows].T @ filled
        squares += (filled * filled).sum(axis=0)
        if empty is not None:
            moments -= powers[rows].T @ empty
    score_sums, counts, score_squares = np.split(moments, [scores.shape[1], basis.shape[1]])
    sums = products[-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        scatter, score_scatter = squares - sums**2 / counts, score_squares - score_sums**2 / counts
        found = (products[:-1] - score_sums * sums / counts) / np.sqrt(scatter * score_scatter)
    varies = (scatter > 1e-12 * squares) & (
        score_scatter > 1e-12 * (scores**2).sum(axis=0)[:, None]
    )
    return np.where(varies & (counts >= _MIN_OBSERVED), np.clip(found, -1, 1), np.nan)


def _blocks(values: Matrix) -> Iterator[tuple[slice, Matrix, Matrix | None]]:
    """Yield runs of rows, their values with 0 in the empty cells, and where those are."""
    if not isinstance(values, np.ndarray):
        empty = np.isnan(values.data)
        filled = with_entries(values, np.where(empty, 0, values.data.astype(float)))
        yield slice(None), filled, with_entries(values, empty * 1.0) if empty.any() else None
        return
    origin = np.nan_to_num(np.fmin.reduce(values, axis=0, dtype=float))
    step = max(_BLOCK_CELLS // values.shape[1], 128)
    for start in range(0, len(values), step):
        block = values[start : start + step] - origin
        empty = np.isnan(block)
        block[empty] = 0
        yield slice(start, start + step), block, empty * 1.0 if empty.any() else None
