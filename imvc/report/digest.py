"""All that the report takes from the views, small enough to keep, so that it can be made again."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from imvc.core.data import View, Views
from imvc.core.errors import DataError
from imvc.evaluation.features import (
    Explanation,
    feature_names,
    feature_views,
    split_markers,
    strongest,
)
from imvc.evaluation.fitted import count_clusters
from imvc.inputs.cells import text_array
from imvc.io.tables.draft import Labels
from imvc.model.pipeline import Pipeline
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array

_FORMAT = 1
_HEAT_SAMPLES, _HEAT_FEATURES, _MAX_HEAT_FEATURES = 240, 30, 60
_TOP_MARKERS, _TOP_FEATURES = 10, 3
_TABLES = ("views", "markers", "variance", "leading")


class HeatMap(NamedTuple):
    """A view's markers, the cluster that each marks, and their (n_features, n_shown) z-scores."""

    features: list[str]
    clusters: list[int]
    scores: Array


@dataclass(frozen=True, eq=False)
class Digest:
    """The views in brief. A feature that is named after a sample goes by its position.

    Attributes
    ----------
    views : DataFrame
        Each view's ``kind``, and its numbers of ``features`` and of ``empty`` cells.
    markers : DataFrame
        The strongest of `rank_markers` for each cluster and view.
    variance, leading : DataFrame
        The two tables of `explain_embedding`.
    shown : int array
        The samples in the heat maps, cluster by cluster.
    heat_maps : dict
    splits : DataFrame or None
        For a tree, its `split_markers`.
    """

    views: pd.DataFrame
    markers: pd.DataFrame
    variance: pd.DataFrame
    leading: pd.DataFrame
    shown: Array
    heat_maps: dict[str, HeatMap]
    splits: pd.DataFrame | None

    def save(self, path: Path, model: Pipeline) -> None:
        """Write the digest as JSON. Samples go by ID, since a labels file may be sorted later."""
        record: dict[str, Any] = {name: getattr(self, name).to_dict("split") for name in _TABLES}
        record["shown"] = text_array(model.sample_ids_[self.shown]).tolist()
        if self.splits is not None:
            record["splits"] = self.splits.to_dict("split")
        record["heat_maps"] = {
            name: [*rest, np.where(np.isnan(scores), None, scores).tolist()]  # type: ignore[call-overload]
            for name, (*rest, scores) in self.heat_maps.items()
        }
        path.write_text(json.dumps({"format": _FORMAT, **record}, separators=(",", ":")), "utf-8")

    @classmethod
    def load(cls, path: Path, model: Pipeline) -> Digest:
        """Read what `save` wrote."""
        try:
            record = json.loads(path.read_text("utf-8"))
            shown = pd.Index(text_array(model.sample_ids_)).get_indexer(record["shown"])
            tables = [pd.DataFrame(**record[name]) for name in _TABLES]
            heat_maps = {
                name: HeatMap(features, clusters, np.array(scores, float).reshape(-1, len(shown)))
                for name, (features, clusters, scores) in record["heat_maps"].items()
            }
            splits = pd.DataFrame(**record["splits"]) if model.state_.hierarchy else None
            fits = record["format"] == _FORMAT and list(tables[0].index) == model.view_names_
            if not fits or shown.min() < 0:
                raise ValueError("it describes another result")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DataError(f"{path} cannot be used: {error}. Run imvc cluster again.") from error
        return cls(tables[0], tables[1], tables[2], tables[3], shown, heat_maps, splits)


def digest(model: Pipeline, data: Views, ranked: pd.DataFrame, explained: Explanation) -> Digest:
    """Condense the views behind a model, given their markers and the embedding's features."""
    names = {view.name: _public_names(view, data.sample_ids) for view in feature_views(data)}

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(table["view"], table["column"], strict=True)
        return table.assign(feature=[names[view][column] for view, column in pairs])

    markers = renamed(strongest(ranked, _TOP_MARKERS, ["cluster", "view"]))
    leading = renamed(explained.features[explained.features["rank"] <= _TOP_FEATURES])
    shown, k = _shown_samples(model), count_clusters(model)
    heat_maps = {
        view.name: _heat_map(view, own, shown, k)
        for view in feature_views(data)
        if len(own := markers[markers["view"] == view.name])
    }
    shapes = [(str(view.kind), view.n_features, _count_empty(view)) for view in data]
    views = pd.DataFrame(shapes, data.names, ["kind", "features", "empty"])
    markers = markers[["cluster", "view", "feature", "effect"]]
    tree = model.state_.hierarchy
    splits = None if tree is None else renamed(split_markers(model, data, top=_TOP_FEATURES))
    return Digest(views, markers, explained.variance, leading, shown, heat_maps, splits)


def _public_names(view: View, sample_ids: Array) -> Array:
    """Hide the columns' names where they are the samples', as in a similarity matrix."""
    names = feature_names(view)
    if view.feature_names is None:
        return names
    ids = text_array(sample_ids)
    is_square = 2 * view.n_features >= view.n_observed
    if is_square and Labels(names).overlap(Labels(ids)) >= 0.5:
        hidden = np.ones(len(names), dtype=bool)
    else:
        # A category's features end in their level, which may be a relative's or a partner's ID.
        known = set(ids)
        hidden = np.array([n in known or n.partition("=")[2] in known for n in names], bool)
    names[hidden] = [f"column {column}" for column in np.flatnonzero(hidden)]
    return names


def _count_empty(view: View) -> int:
    cells = view.values if isinstance(view.values, np.ndarray) else view.values.data
    return int(np.isnan(cells).sum()) if np.isnan(cells.sum()) else 0


def _shown_samples(model: Pipeline) -> Array:
    """Draw some of every cluster, and put samples with the same views side by side."""
    labels = model.labels_
    sizes = np.bincount(labels)
    quotas = np.maximum(
        np.ceil(sizes * _HEAT_SAMPLES / len(labels)), np.clip(_HEAT_SAMPLES // len(sizes), 1, 8)
    )
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turns = pd.Series(shuffled).groupby(labels[shuffled]).cumcount().to_numpy()
    shown = shuffled[turns < quotas[labels[shuffled]]]
    return shown[np.lexsort([-model.confidence_[shown], *~model.mask_[shown].T, labels[shown]])]


def _heat_map(view: View, markers: pd.DataFrame, shown: Array, n_clusters: int) -> HeatMap:
    """Let the clusters take turns at their strongest marker that is left, while there is room."""
    lists = [own.itertuples() for _, own in markers.groupby("cluster")]
    room = np.clip(n_clusters, _HEAT_FEATURES, _MAX_HEAT_FEATURES)
    taken: dict[int, Any] = {}
    for rows in lists * _TOP_MARKERS:
        if len(taken) < room and (row := next((r for r in rows if r.column not in taken), None)):
            taken[row.column] = row
    order = sorted(taken.values(), key=lambda row: (row.cluster, row.effect < 0))
    chosen = markers.loc[[row.Index for row in order]]
    values = pd.DataFrame(
        dense(view.values[:, chosen["column"].to_numpy(int)]), view.rows, dtype=float
    )
    scores = (values.reindex(shown) - values.mean()) / values.std()
    return HeatMap(list(chosen["feature"]), list(chosen["cluster"]), scores.to_numpy().T.round(2))
