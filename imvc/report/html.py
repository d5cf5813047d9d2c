"""The report: one HTML page with no script, which loads nothing from anywhere."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from imvc import __version__
from imvc.evaluation.cluster_count import Choice
from imvc.evaluation.drivers import markers, view_contributions
from imvc.evaluation.fitted import views_behind
from imvc.model.atomic import atomic_path
from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array
from imvc.report import charts
from imvc.report.findings import counted, findings, percent
from imvc.report.terminal import plain

_MAX_TRACE_POINTS = 300


def render_report(
    model: Pipeline,
    views: Any,
    *,
    choice: Choice | None = None,
    command: str | None = None,
    mask: Any = None,
) -> str:
    """Return the report on a fitted model as HTML.

    Parameters
    ----------
    views : views
        The data that the model was fitted on.
    choice : Choice or None
        What `choose_k` returned, if it chose this model.
    command : str or None
        The command that reproduces the result.
    """
    data = views_behind(model, views, mask)
    contributions, marked = view_contributions(model), markers(model, data)
    clusters = charts.cluster_table(model)
    by_cluster: list[list[Any]] = [[] for _ in clusters.index]
    for marker in marked.itertuples():
        by_cluster[marker.cluster].append(marker)
    return _template().render(
        model=model,
        data=data,
        choice=choice,
        command=command,
        version=__version__,
        findings=findings(model, contributions, marked, choice),
        clusters=clusters,
        colors=charts.colors(len(clusters)),
        markers=by_cluster,
        patterns=charts.patterns(model),
        map=charts.sample_map(model),
        contributions=contributions,
        heat=charts.heat_map(model, data, marked),
        traces=charts.traces(model),
    )


def write_report(path: str | Path, model: Pipeline, views: Any, **options: Any) -> None:
    """Write the page of `render_report`, which takes the same options, to `path`."""
    page = render_report(model, views, **options)
    with atomic_path(path) as temporary:
        temporary.write_text(page, "utf-8")


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("imvc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "percent": percent,
        "grouped": "{:,}".format,
        "fixed": lambda value, sign="": "–" if value != value else f"{value:{sign}.2f}",
        "width": lambda share: f"width:{100 * max(share, 0):.2f}%",
        "heat_color": _heat_color,
        "polyline": _polyline,
    }
    environment.globals |= {"zip": zip, "charts": charts}
    return environment.get_template("report.html.jinja")


def _heat_color(effect: float) -> str:
    return "#fff" if effect != effect else _shade(round(effect / charts.HEAT_LIMIT, 2))


@cache
def _shade(level: float) -> str:
    stops = np.array([list(bytes.fromhex(color[1:])) for color in charts.HEAT_COLORS]) / 255
    return charts.hex_color([np.interp(level, (-1, 0, 1), channel) for channel in stops.T])


def _polyline(values: Array) -> str:
    """Return the points of a line through `values`, in a box of 100 by 100."""
    steps = np.linspace(0, len(values) - 1, min(len(values), _MAX_TRACE_POINTS)).round().astype(int)
    heights = (values[steps] - values.min()) / (np.ptp(values) or 1)
    points = zip(100 * steps / steps[-1], 100 - 100 * heights, strict=True)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
