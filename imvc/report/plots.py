"""The report's charts as matplotlib figures. They are made without pyplot, and change no state."""

from io import BytesIO
from typing import Any, Literal

import matplotlib.figure
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from imvc.core.parameters import check_value
from imvc.evaluation.cluster_count import Choice
from imvc.evaluation.drivers import view_contributions
from imvc.evaluation.features import markers
from imvc.evaluation.fitted import count_clusters, views_behind
from imvc.evaluation.refits import STABLE, Stability
from imvc.model.pipeline import Pipeline
from imvc.report import charts, palettes
from imvc.report.terminal import plain

_MAX_LABEL_LENGTH = 40
_HEAT_LIMIT = 3


class Figure(matplotlib.figure.Figure):
    """A figure that a notebook shows even if pyplot was never loaded."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def plot_sizes(model: Pipeline) -> Figure:
    """Draw the number of samples in each cluster."""
    sizes = charts.cluster_table(model)["samples"]
    figure, axes = _figure(xlabel="cluster", ylabel="samples")
    axes.bar(sizes.index, sizes, color=palettes.colors(len(sizes)))
    _whole_ticks(axes)
    return figure


def plot_patterns(model: Pipeline) -> Figure:
    """Draw how many samples have each set of views, split by cluster."""
    found = charts.patterns(model)
    figure, axes = _figure(_height(len(found.names)), xlabel="samples, coloured by cluster")
    rows, starts = np.arange(len(found.names)), found.counts.cumsum(axis=1) - found.counts
    for cluster, color in enumerate(palettes.colors(count_clusters(model))):
        axes.barh(rows, found.counts[:, cluster], left=starts[:, cluster], color=color)
    _name_rows(axes, found.names)
    return figure


def plot_map(model: Pipeline, color: Literal["cluster", "pattern"] = "cluster") -> Figure:
    """Draw a 2-D map of the embedding, coloured by cluster or by the views that a sample has."""
    check_value("color", Literal["cluster", "pattern"], color)
    layout = charts.sample_map(model)
    figure, axes = _figure(5.5, aspect="equal")
    axes.set_axis_off()
    if color == "cluster":
        groups, shades = model.labels_, palettes.colors(count_clusters(model))
        outline = [withStroke(linewidth=2.5, foreground="white")]
        style = {"size": 7 if len(shades) > 20 else 12, "weight": "bold", "path_effects": outline}
        for cluster, middle in layout.middles.items():
            axes.text(*middle, cluster, ha="center", va="bottom", **style)
    else:
        found = charts.patterns(model)
        groups, shades = found.group, found.colors
        keys = [Patch(color=shade) for shade in shades]
        figure.legend(
            keys, list(map(_label, found.names)), loc="outside right upper", frameon=False
        )
    size = np.clip(8_000 / len(layout.points), 6, 30)
    axes.scatter(*layout.points.T, s=size, c=np.array(shades)[groups[layout.samples]], lw=0)
    return figure


def plot_contributions(model: Pipeline) -> Figure:
    """Draw each view's share in `view_contributions`."""
    shares = view_contributions(model)["contribution"]
    figure, axes = _figure(_height(len(shares)), xlabel="contribution")
    axes.barh(np.arange(len(shares)), shares, color=palettes.ACCENT)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _name_rows(axes, list(shares.index))
    return figure


def plot_markers(model: Pipeline, views: Any, *, top: int = 5, mask: Any = None) -> Figure:
    """Draw the effect sizes of each cluster's `top` markers in every cluster, as a heat map."""
    data = views_behind(model, views, mask)
    features, effects = charts.heat_map(model, data, markers(model, data, top=top))
    if features.empty:
        return _message("No feature can be compared between clusters.")
    figure, axes = _figure(_height(len(features)), xlabel="cluster")
    shades = LinearSegmentedColormap.from_list("effect", palettes.DIVERGING)
    image = axes.imshow(effects, shades, aspect="auto", interpolation="nearest")
    image.set_clim(-_HEAT_LIMIT, _HEAT_LIMIT)
    figure.colorbar(image, label="Hedges' g", shrink=0.6, extend="both")
    _name_rows(axes, [f"{row.feature} ({row.view})" for row in features.itertuples()])
    _whole_ticks(axes)
    return figure


def plot_k(choice: Choice) -> Figure:
    """Draw the score of each number of clusters that `choose_k` tried."""
    scores = choice.table["score"]
    title = f"k = {choice.n_clusters}" if choice.has_structure else "no cluster structure"
    figure, axes = _figure(xlabel="number of clusters", ylabel="score", title=title)
    shades = np.where(scores.index == choice.n_clusters, palettes.ACCENT, palettes.GREY)
    axes.bar(scores.index, scores, color=shades)
    _whole_ticks(axes)
    return figure


def plot_convergence(model: Pipeline) -> Figure:
    """Draw each objective or loss that the fit recorded, step by step."""
    if not (traces := charts.traces(model)):
        return _message("No stage of this fit recorded more than one step.")
    figure = Figure((6.4, 2.4 * len(traces)), layout="constrained")
    for row, (stage, name, values) in enumerate(traces, start=1):
        axes = figure.add_subplot(len(traces), 1, row, title=stage, xlabel="step", ylabel=name)
        axes.plot(np.arange(1, len(values) + 1), values, color=palettes.ACCENT)
        _whole_ticks(axes)
    return figure


def plot_stability(result: Stability) -> Figure:
    """Draw each cluster's stability, and the level from which a cluster counts as stable."""
    figures = result.clusters["stability"]
    figure, axes = _figure(xlabel="cluster", ylabel="mean Jaccard index", ylim=(0, 1))
    axes.bar(figures.index, figures, color=palettes.colors(len(figures)))
    axes.axhline(STABLE, color="black", linestyle="--", linewidth=1)
    _whole_ticks(axes)
    return figure


def _figure(height: float = 3.6, **properties: Any) -> tuple[Figure, Any]:
    figure = Figure((6.4, height), layout="constrained")
    axes = figure.add_subplot(**properties)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _message(text: str) -> Figure:
    figure = Figure((6.4, 1))
    figure.text(0.5, 0.5, text, ha="center")
    return figure


def _height(n_rows: int) -> float:
    return 1.3 + 0.24 * n_rows


def _whole_ticks(axes: Any) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))


def _name_rows(axes: Any, names: list[str]) -> None:
    axes.set_yticks(np.arange(len(names)), list(map(_label, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)


def _label(name: str) -> str:
    """Shorten a name, and keep matplotlib from reading it as mathematics."""
    text = plain(name)
    if len(text) > _MAX_LABEL_LENGTH:
        text = text[: _MAX_LABEL_LENGTH - 1] + "…"
    return text.replace("$", r"\$")
