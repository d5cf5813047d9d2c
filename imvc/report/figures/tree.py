"""The tree of clusters, with each split's support and markers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array
from imvc.report.figures.canvas import LINE, MARGIN, Canvas, Drawing
from imvc.report.palettes import GREY, INK, SOFT, colors
from imvc.report.wording import stated_p

_WIDTH, _INDENT = 1010, 20
_SAMPLES_AT, _SUPPORT_AT, _MARKERS_AT = 290, 305, 540


class _Branch(NamedTuple):
    """A row of `splits_`, its leaves, and the branches that it is split into."""

    split: Any
    leaves: Array
    children: list[_Branch]


def draw_tree(model: Pipeline, markers: pd.DataFrame) -> Drawing:
    """Draw a line for each cluster that is split off, given the `split_markers`."""
    state, canvas = model.state_, Canvas("Tree of clusters", _WIDTH)
    finest = state.tree.levels[-1]
    sizes = np.bincount(state.level_labels[f"k{finest.n_clusters}"], minlength=finest.n_clusters)
    shown = state.tree.levels[state.tree.position(state.n_clusters)].clusters
    shades, named = colors(state.n_clusters), dict(iter(markers.groupby(["level", "cluster"])))
    canvas.text(MARGIN, canvas.y, "level: cluster", color=SOFT)
    canvas.text(_SAMPLES_AT, canvas.y, "samples", "end", color=SOFT)
    canvas.text(_SUPPORT_AT, canvas.y, "valley towards the nearest sibling", color=SOFT)
    canvas.text(_MARKERS_AT, canvas.y, "markers against the siblings", color=SOFT)

    def draw(branches: list[_Branch], x: float) -> None:
        top = canvas.y + 6
        for split, leaves, children in branches:
            canvas.y += LINE
            y, inside = canvas.y, np.unique(shown[leaves])
            is_shown = np.array_equal(np.flatnonzero(shown == inside[0]), leaves)
            dashes = {} if _is_supported(split) else {"stroke_dasharray": "2 2"}
            canvas.line([x, x], [top, y], GREY)
            canvas.line([x, x + _INDENT - 5], [y, y], INK, **dashes)
            canvas.dots([(x + _INDENT, y)], shades[inside[0]] if len(inside) == 1 else GREY, 4.5)
            name = f"k{state.n_clusters}: {inside[0]}" if is_shown else _name(split)
            canvas.text(x + _INDENT + 10, y, name, bold=is_shown)
            canvas.text(_SAMPLES_AT, y, f"{sizes[finest.clusters[leaves]].sum():,}", "end")
            canvas.text(_SUPPORT_AT, y, _support(split), room=_MARKERS_AT - _SUPPORT_AT - 10)
            if (own := named.get((split.level, split.cluster))) is not None:
                room = (_WIDTH - MARGIN - _MARKERS_AT) / len(own)
                for place, row in enumerate(own.itertuples()):
                    left = _MARKERS_AT + place * room
                    canvas.text(left + 32, y, f"{row.effect:+.1f}", "end", color=SOFT)
                    canvas.text(left + 37, y, row.feature, room=room - 42)
            draw(children, x + _INDENT)

    draw(_branches(model), MARGIN + 4)
    canvas.y += LINE
    canvas.caption(
        "Bold names are the clusters of labels.csv. A valley's figure is the density in it, as a "
        "share of the lower peak's. A dashed branch has no valley: it touches a sibling, and was "
        "split off by the score alone. A marker's figure is Hedges' g."
    )
    return canvas.finish()


def _branches(model: Pipeline) -> list[_Branch]:
    tree, top = model.state_.tree, list[_Branch]()
    # For each leaf, the list that a further split of it goes into.
    homes = [top] * len(tree.levels[0].clusters)
    for split in model.splits_.itertuples():
        leaves = np.flatnonzero(tree.levels[tree.position(split.level)].clusters == split.cluster)
        homes[leaves[0]].append(branch := _Branch(split, leaves, []))
        for leaf in leaves:
            homes[leaf] = branch.children
    return top


def _name(split: Any) -> str:
    return f"k{split.level}: {split.cluster}"


def _is_supported(split: Any) -> bool:
    return isinstance(split.view, str)


def _support(split: Any) -> str:
    if not _is_supported(split):
        return "none"
    return f"{split.depth:.0%} ({stated_p(split.p_value)}) in {split.view}"
