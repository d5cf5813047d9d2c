"""What each chart shows, worked out once for both the HTML report and the matplotlib figures."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from imvc.core.data import Views
from imvc.evaluation.features import marker_effects
from imvc.evaluation.fitted import count_clusters
from imvc.model.pipeline import Pipeline
from imvc.numerics.layout import neighbor_layout
from imvc.numerics.linalg import pattern_groups
from imvc.numerics.types import Array
from imvc.report.palettes import CLASSES, GREY, colors

MAX_PATTERNS = 8
MAX_MAP_POINTS = 2_000
MAX_HEAT_FEATURES = 40


class Patterns(NamedTuple):
    """The commonest sets of observed views. Any others make one last group, with no row in `has`.

    `counts` is (n_groups, n_clusters), and `group` gives each sample's.
    """

    has: Array
    names: list[str]
    colors: list[str]
    counts: Array
    confidence: Array
    group: Array


class Map(NamedTuple):
    """The positions, within the unit square, of some `samples`, and of each cluster's middle."""

    samples: Array
    points: Array
    middles: dict[int, Array]


class HeatMap(NamedTuple):
    """Rows of `markers`, and their (n_features, n_clusters) effect sizes."""

    features: pd.DataFrame
    effects: Array


class Trace(NamedTuple):
    """One value that a stage recorded at each step."""

    stage: str
    name: str
    values: Array


def cluster_table(model: Pipeline) -> pd.DataFrame:
    """Return each cluster's number of ``samples``, ``share`` and mean ``confidence``."""
    sizes = np.bincount(model.labels_, minlength=count_clusters(model))
    confidence = np.bincount(model.labels_, model.confidence_, len(sizes)) / np.maximum(sizes, 1)
    return pd.DataFrame({"samples": sizes, "share": sizes / sizes.sum(), "confidence": confidence})


def patterns(model: Pipeline) -> Patterns:
    """Group the samples by the views that they have."""
    n_clusters = count_clusters(model)
    found = sorted(pattern_groups(model.mask_), key=lambda pair: -len(pair[1]))
    shown, n_others = found[:MAX_PATTERNS], max(len(found) - MAX_PATTERNS, 0)
    group = np.full(len(model.labels_), len(shown))
    for number, (_, samples) in enumerate(shown):
        group[samples] = number
    names = [_pattern_name(has, model.view_names_) for has, _ in shown]
    names += [f"{n_others:,} other pattern{'s' * (n_others > 1)}"] * bool(n_others)
    counts = np.bincount(group * n_clusters + model.labels_, minlength=len(names) * n_clusters)
    confidence = np.bincount(group, model.confidence_) / np.bincount(group)
    has, shades = (
        np.array([has for has, _ in shown]),
        [*colors(len(shown), CLASSES), GREY][: len(names)],
    )
    return Patterns(has, names, shades, counts.reshape(len(names), -1), confidence, group)


def sample_map(model: Pipeline) -> Map:
    """Lay out the embedding. The labels only see to it that small clusters are among the points."""
    n_clusters, labels, rng = count_clusters(model), model.labels_, np.random.default_rng(0)
    samples = rng.permutation(len(labels))
    if len(samples) > MAX_MAP_POINTS:
        shares = np.bincount(labels) / len(labels)
        odds = 1 / np.clip(shares, 1e-12, min(0.01, 1 / n_clusters))
        samples = rng.choice(len(labels), MAX_MAP_POINTS, False, odds[labels] / odds[labels].sum())
    points = neighbor_layout(model.embedding_[samples], rng)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points = points / (2 * np.abs(points).max() or 1) + 0.5
    drawn = labels[samples]
    return Map(samples, points, {int(c): middle(points[drawn == c]) for c in np.unique(drawn)})


def heat_map(model: Pipeline, data: Views, markers: pd.DataFrame) -> HeatMap:
    """Take each cluster's strongest marker, then each one's second, while there is room."""
    ranked = markers.assign(rank=markers.groupby("cluster").cumcount())
    distinct = ranked.sort_values(["rank", "cluster"]).drop_duplicates(["view", "column"])
    chosen = distinct.head(MAX_HEAT_FEATURES).sort_index()
    return HeatMap(chosen, marker_effects(chosen, data, model.labels_, count_clusters(model)).T)


def traces(model: Pipeline) -> list[Trace]:
    """Return every objective or loss that was recorded for more than one step."""
    count_clusters(model)
    return [
        Trace(stage, name, np.asarray(values))
        for stage, recorded in model.history_.items()
        for name, values in recorded.items()
        if len(values) > 1
    ]


def _pattern_name(has: Array, names: list[str]) -> str:
    present = [name for name, seen in zip(names, has, strict=True) if seen]
    absent = [name for name in names if name not in present]
    if not absent:
        return "all views"
    return (
        f"only {', '.join(present)}" if len(present) <= len(absent) else f"no {', '.join(absent)}"
    )


def middle(points: Array) -> Array:
    """Return the point nearest the median, which in a split cluster may be an empty place."""
    return points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
