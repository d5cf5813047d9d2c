"""Figures that are grids: marker heat maps, the consensus matrix and the variance explained."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from sklearn.metrics import pairwise_distances

from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array
from imvc.report.digest import HeatMap
from imvc.report.figures.canvas import MARGIN, Canvas, Drawing, Key, text_width
from imvc.report.figures.coloring import Coloring
from imvc.report.palettes import BLUES, DIVERGING, GREY, INK, Scale, colors
from imvc.report.wording import percent

MAX_SHOWN_DIMENSIONS = 12

_WIDE, _ROW, _BAR = 1000, 13, 10
_CONSENSUS_SAMPLES = 130
_Z_SCORES = Scale(DIVERGING, -2, 2)


def draw_markers(
    model: Pipeline, view: str, heat: HeatMap, shown: Array, tracks: Sequence[Coloring]
) -> Drawing:
    """Draw a view's markers in the samples `shown`, under a track for each annotation."""
    canvas = Canvas(f"Markers in {view}", _WIDE)
    labels, shades = model.labels_[shown], colors(model.labels_.max() + 1)
    names = [*heat.features, *(track.name for track in tracks), "cluster"]
    room = min(max(text_width(name, 11) for name in names), 200)
    left = 66
    width = _WIDE - left - room - 6 - MARGIN
    _cluster_bar(canvas, labels, left, width)
    canvas.text(left + width + 6, canvas.y - 8, "cluster", size=11)
    for track in tracks:
        canvas.cells(left, canvas.y, width, _ROW - 2, track.codes[None, shown], track.colors)
        canvas.text(left + width + 6, canvas.y + 5.5, track.name, size=11, room=room)
        canvas.y += _ROW
    top, height = canvas.y + 4, _ROW * len(heat.features)
    codes = _Z_SCORES.codes(heat.scores)
    # Grey would pass for a pale shade, so a gap is striped as well.
    canvas.cells(left, top, width, height, codes, [*_Z_SCORES.colors, GREY])
    _stripe(canvas, left, top, width, codes < 0)
    for row, feature in enumerate(heat.features):
        canvas.text(left + width + 6, top + _ROW * (row + 0.5), feature, size=11, room=room)
    for cluster, start, end in _runs(np.array(heat.clusters), top, height):
        canvas.box(left - _BAR - 3, start + 0.5, _BAR, end - start - 1, shades[cluster])
        canvas.text(left - _BAR - 7, (start + end) / 2, cluster, "end", size=11)
    for _, start, _ in list(_runs(labels, left, width))[1:]:
        canvas.line([start] * 2, [top, top + height], INK, stroke_width=0.6)
    canvas.box(left, top, width, height, "none", stroke=INK, stroke_width=0.6)
    canvas.y = top + max(height, 20)
    canvas.text(20, top + max(height, 40) / 2, "marks cluster", "middle", upright=True)
    canvas.text(left + width / 2, top + height + 13, _samples(shown, model), "middle")
    canvas.y += 30
    canvas.legend(
        "z-score", [Key("not measured (striped)", GREY)] * bool(codes.min() < 0), _Z_SCORES
    )
    for track in tracks:
        track.explain(canvas)
    return canvas.finish()


def draw_consensus(model: Pipeline, shown: Array) -> Drawing:
    """Draw how near each pair of the samples `shown` lies once the views are fused."""
    canvas = Canvas("Consensus matrix", 500)
    # The file grows with the square of the samples, so larger studies show every second or third.
    turns = pd.Series(shown).groupby(model.labels_[shown]).cumcount().to_numpy()
    shown = shown[turns % (len(shown) // _CONSENSUS_SAMPLES + 1) == 0]
    labels, left, side = model.labels_[shown], 66, 420
    distances = pairwise_distances(model.embedding_[shown])
    pairs = distances[np.triu_indices(len(shown), 1)]
    scale = Scale(BLUES[::-1], *np.quantile(pairs, [0.02, 0.8]))
    # Within a cluster, similar samples stand together, so that any subgroups show.
    leaves = hierarchy.leaves_list(hierarchy.linkage(pairs, "average"))
    order = leaves[np.argsort(labels[leaves], kind="stable")]
    distances = distances[np.ix_(order, order)]
    _cluster_bar(canvas, labels, left, side)
    top, shades = canvas.y, colors(labels.max() + 1)
    canvas.cells(left, top, side, side, scale.codes(distances), scale.colors)
    free = -np.inf
    for cluster, start, end in _runs(labels, top, side):
        canvas.box(left - _BAR - 3, start, _BAR, end - start, shades[cluster])
        if (middle := (start + end) / 2) >= free:
            canvas.text(left - _BAR - 7, middle, cluster, "end", size=11)
            free = middle + 13
    canvas.text(20, top + side / 2, "cluster", "middle", upright=True)
    canvas.text(left + side / 2, top + side + 13, _samples(shown, model), "middle")
    canvas.y += side + 28
    canvas.legend("distance in the embedding", [], scale)
    canvas.caption(
        "Dark pairs lie close once the views are fused. This is one fit, not a count over refits."
    )
    return canvas.finish()


def leading_dimensions(variance: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the dimensions that explain most, in their own order."""
    return variance.loc[variance.sum(axis=1).nlargest(MAX_SHOWN_DIMENSIONS).index.sort_values()]


def draw_dimensions(variance: pd.DataFrame) -> Drawing:
    """Draw the share of each view that the leading dimensions explain."""
    shares = leading_dimensions(variance).T
    room = min(max(map(text_width, shares.index)), 200)
    left, cell, row = 40 + room, 46, 26
    width, height = cell * shares.shape[1], row * len(shares)
    canvas = Canvas("Variance explained", max(left + width + MARGIN, 440))
    scale, top = Scale(BLUES, 0, max(100 * shares.max(axis=None), 1)), canvas.y
    codes = scale.codes(100 * shares.to_numpy())
    canvas.cells(left, top, width, height, codes, scale.colors)
    for (view, dimension), share in np.ndenumerate(shares):
        color = "#fff" if codes[view, dimension] > 0.6 * len(scale.colors) else INK
        x, y = left + cell * (dimension + 0.5), top + row * (view + 0.5)
        canvas.text(x, y, percent(share), "middle", color=color)
    for position, view in enumerate(shares.index):
        canvas.text(left - 6, top + row * (position + 0.5), view, "end", room=room)
    for position, dimension in enumerate(shares.columns):
        canvas.text(left + cell * (position + 0.5), top + height + 11, dimension, "middle")
    canvas.text(20, top + height / 2, "view", "middle", upright=True)
    canvas.text(left + width / 2, top + height + 29, "dimension", "middle")
    canvas.y += height + 42
    canvas.legend("% of the view's variance", [], scale)
    if len(variance) > shares.shape[1]:
        canvas.caption(f"The {shares.shape[1]} dimensions that explain most.")
    return canvas.finish()


def _runs(labels: Array, start: float, length: float) -> Iterator[tuple[int, float, float]]:
    """Yield each cluster among sorted labels, with the positions at which it starts and ends."""
    clusters, firsts = np.unique(labels, return_index=True)
    edges = start + length * np.append(firsts, len(labels)) / len(labels)
    return zip(clusters.tolist(), edges[:-1], edges[1:], strict=True)


def _cluster_bar(canvas: Canvas, labels: Array, left: float, width: float) -> None:
    shades, free = colors(labels.max() + 1), -np.inf
    for cluster, start, end in _runs(labels, left, width):
        canvas.box(start, canvas.y + 13, end - start, _BAR, shades[cluster])
        half, middle = text_width(cluster, 11) / 2, (start + end) / 2
        if middle - half >= free:
            canvas.text(middle, canvas.y + 5, cluster, "middle", size=11)
            free = middle + half + 3
    canvas.y += 16 + _BAR


def _stripe(canvas: Canvas, left: float, top: float, width: float, is_gap: Array) -> None:
    rows, edges = np.nonzero(np.diff(is_gap, axis=1, prepend=False, append=False))
    spans = zip(rows[::2], *(left + width * edges.reshape(-1, 2).T / is_gap.shape[1]), strict=True)
    if outline := "".join(f"M{a:.1f} {top + _ROW * (r + 0.5):.1f}H{b:.1f}" for r, a, b in spans):
        canvas.path(outline, stroke=INK, stroke_width=0.6, fill="none")


def _samples(shown: Array, model: Pipeline) -> str:
    n = len(model.labels_)
    some = f"{len(shown):,} of {n:,} samples, drawn from every cluster"
    return f"{n:,} samples, by cluster" if len(shown) == n else some
