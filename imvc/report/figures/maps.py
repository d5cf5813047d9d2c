"""Figures of where the samples lie in the embedding: maps and silhouettes."""

import math

import numpy as np
import pandas as pd
from sklearn.metrics import silhouette_samples

from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array
from imvc.report.charts import Map, middle
from imvc.report.figures.canvas import MARGIN, Axis, Canvas, Drawing, Key, text_width
from imvc.report.figures.coloring import Coloring
from imvc.report.palettes import CLASSES, GREY, INK, SOFT, colors

MAX_MAP_KEYS = 40

_WIDTH, _LEFT, _SIDE = 500, 36, 450
_MAX_LABELS = 150
_SILHOUETTE_WORK = 2e9


def draw_map(layout: Map, coloring: Coloring, *, label_clusters: bool = False) -> Drawing:
    """Draw the map in the colours of `coloring`."""
    canvas = Canvas(f"Map by {coloring.name}", _WIDTH)
    left, top, n = _LEFT, canvas.y, len(layout.samples)
    across, up = Axis(-0.05, 1.05, left, left + _SIDE), Axis(-0.05, 1.05, top + _SIDE, top)
    canvas.box(left, top, _SIDE, _SIDE, "none", stroke=GREY)
    canvas.text(left + _SIDE / 2, top + _SIDE + 13, "map dimension 1", "middle")
    canvas.text(left - 13, top + _SIDE / 2, "map dimension 2", "middle", upright=True)
    points = np.column_stack([across(layout.points[:, 0]), up(layout.points[:, 1])])
    codes, shades = coloring.codes[layout.samples], coloring.colors
    radius = 4.5 if n <= 300 else 3 if n <= 1_000 else 2
    # In turns of 100 points, so that no colour is drawn over all the others.
    turns = pd.DataFrame({"turn": np.where(codes < 0, -1, np.arange(n) // 100), "code": codes})
    for (_, code), own in sorted(turns.groupby(["turn", "code"]).indices.items()):
        shape = coloring.keys[code].shape if coloring.keys and code >= 0 else 0
        canvas.dots(points[own].tolist(), shades[code], radius, shape, fill_opacity=0.85)
    if label_clusters or len(coloring.keys) > len(CLASSES):
        _label_groups(canvas, points, codes, coloring.keys, label_clusters)
    canvas.y += _SIDE + 28
    if len(coloring.keys) <= MAX_MAP_KEYS:
        coloring.explain(canvas)
    if n < len(coloring.codes):
        canvas.caption(_drawn(n, len(coloring.codes)))
    return canvas.finish()


def _label_groups(
    canvas: Canvas, points: Array, codes: Array, keys: list[Key], always: bool
) -> None:
    """Name each group near its middle, at the first place that no other name has taken."""
    size, taken = 15 if len(keys) <= 12 else 11, np.empty((0, 3))
    for code in np.unique(codes[codes >= 0])[:_MAX_LABELS]:
        own, label = points[codes == code], keys[code].label
        centre, width = middle(own), min(1.2 * text_width(label, size), 90)
        # A name in the middle of a scattered class would point at nothing.
        if not always and np.median(np.hypot(*(own - centre).T)) > _SIDE / 10:
            continue
        for step in ((0, -1.2), (0, 1.2), (width / size, 0), (-width / size, 0)):
            x, y = centre + size * np.array(step)
            x = np.clip(x, _LEFT + width / 2, _LEFT + _SIDE - width / 2)
            is_near = np.abs(taken[:, 0] - x) < (taken[:, 2] + width) / 2
            if not (is_near & (np.abs(taken[:, 1] - y) < 1.25 * size)).any():
                taken = np.vstack([taken, (x, y, width)])
                canvas.box(x - width / 2, y - size / 2, width, size, "#fff", fill_opacity=0.7)
                canvas.text(x, y, label, "middle", size=size, room=width, bold=True)
                break


def silhouettes(model: Pipeline, samples: Array) -> pd.DataFrame:
    """Return the ``cluster`` and the silhouette ``width`` of some samples; none, if undefined."""
    samples = samples[: max(int(np.sqrt(_SILHOUETTE_WORK / model.embedding_.shape[1])), 200)]
    labels = model.labels_[samples]
    if not 1 < len(np.unique(labels)) < len(labels):
        return pd.DataFrame(columns=["cluster", "width"])
    widths = silhouette_samples(model.embedding_[samples], labels)
    return pd.DataFrame({"cluster": labels, "width": widths})


def draw_silhouettes(widths: pd.DataFrame, sizes: Array) -> Drawing:
    """Draw each cluster's silhouette widths in descending order."""
    canvas = Canvas("Silhouettes", _WIDTH)
    groups = widths.groupby("cluster")["width"]
    means, left, right = groups.mean(), 72, _WIDTH - 114
    overall = np.average(means, weights=sizes[means.index])
    axis = Axis(min(math.floor(widths["width"].min() * 4) / 4, 0), 1, left, right)
    for x, heading in ((right + 54, "samples"), (_WIDTH - MARGIN, "mean")):
        canvas.text(x, canvas.y + 4, heading, "end", color=SOFT)
    canvas.y += 14
    top, shades = canvas.y, colors(len(sizes))
    for cluster, own in groups:
        height = max(400 * sizes[cluster] / sizes.sum(), 13)
        # A step for each sample, or for each pixel if there are more.
        steps = np.linspace(1, 0, min(len(own), int(height)))
        tips = axis(np.quantile(own, steps, method="nearest"))
        outline = "".join(f"H{tip:.1f}v{height / len(tips):.2f}" for tip in tips)
        canvas.path(f"M{axis(0):.1f} {canvas.y:.1f}{outline}H{axis(0):.1f}z", fill=shades[cluster])
        texts = cluster, f"{sizes[cluster]:,}", f"{means[cluster]:.2f}"
        for x, text in zip((left - 10, right + 54, _WIDTH - MARGIN), texts, strict=True):
            canvas.text(x, canvas.y + height / 2, text, "end")
        canvas.y += height + 3
    canvas.text(22, (top + canvas.y) / 2, "cluster", "middle", upright=True)
    canvas.line([axis(overall)] * 2, [top, canvas.y], INK, stroke_dasharray="4 3")
    canvas.x_axis(axis, canvas.y, axis.ticks(6))
    canvas.text((left + right) / 2, canvas.y + 31, "silhouette width in the embedding", "middle")
    canvas.y += 42
    drawn = f" {_drawn(len(widths), sizes.sum())}" * bool(len(widths) < sizes.sum())
    canvas.caption(
        f"The dashed line is the mean, {overall:.2f}. Below 0, a sample lies nearer to another "
        f"cluster than to its own.{drawn}"
    )
    return canvas.finish()


def _drawn(n_shown: int, n_samples: int) -> str:
    return f"From {n_shown:,} of the {n_samples:,} samples, drawn with small clusters favoured."
