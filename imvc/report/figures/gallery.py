"""Every figure of an analysis, under the name of its file."""

import re
from collections.abc import Container

import numpy as np

from imvc.evaluation.fitted import count_clusters
from imvc.report import charts
from imvc.report.analysis import Analysis
from imvc.report.figures import curves, maps, matrices, tree
from imvc.report.figures.canvas import Drawing
from imvc.report.figures.coloring import Coloring, by_annotation, keys_of
from imvc.report.palettes import CLASSES, colors


def draw_figures(analysis: Analysis) -> dict[str, Drawing]:
    """Draw every figure that applies to an analysis.

    Returns
    -------
    dict
        ``map`` by cluster, ``missingness`` (the map by the views that a sample has), ``map-NAME``
        for each annotation shown, ``markers-VIEW`` for each view, ``consensus``, ``silhouettes``,
        ``dimensions``, ``survival`` and ``tree``.
    """
    model, digest = analysis.model, analysis.digest
    layout, k = charts.sample_map(model), count_clusters(model)
    clusters = Coloring("cluster", model.labels_, keys_of(list(map(str, range(k))), colors(k)))
    found = {"map": maps.draw_map(layout, clusters, label_clusters=True)}
    if len((patterns := charts.patterns(model)).names) > 1:
        views = Coloring("views measured", patterns.group, keys_of(patterns.names, patterns.colors))
        found["missingness"] = maps.draw_map(layout, views)
    columns = (
        [analysis.annotations.table[n] for n in analysis.shown] if analysis.annotations else []
    )
    for column in columns:
        coloring = by_annotation(column, maps.MAX_MAP_KEYS, as_dots=True)
        found[_file_name("map", coloring.name, found)] = maps.draw_map(layout, coloring)
    tracks = [by_annotation(column, len(CLASSES), as_dots=False) for column in columns]
    for view, heat in digest.heat_maps.items():
        drawing = matrices.draw_markers(model, view, heat, digest.shown, tracks)
        found[_file_name("markers", view, found)] = drawing
    if len(widths := maps.silhouettes(model, layout.samples)):
        found["consensus"] = matrices.draw_consensus(model, digest.shown)
        found["silhouettes"] = maps.draw_silhouettes(widths, np.bincount(model.labels_))
    if digest.variance.to_numpy().any():
        found["dimensions"] = matrices.draw_dimensions(digest.variance)
    if analysis.survival:
        found["survival"] = curves.draw_survival(analysis.survival)
    if digest.splits is not None and k > 1:
        found["tree"] = tree.draw_tree(model, digest.splits)
    return found


def _file_name(kind: str, subject: str, taken: Container[str]) -> str:
    """Return a name that is safe on any file system, including one that ignores case."""
    name = stem = f"{kind}-{re.sub(r'[^a-z0-9_]+', '-', subject.lower())[:60].strip('-') or 1}"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
