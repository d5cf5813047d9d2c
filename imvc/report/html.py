"""The report: one HTML page with no script, which loads nothing from anywhere."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from imvc.evaluation.drivers import view_contributions
from imvc.evaluation.significance import LEVEL
from imvc.model.atomic import atomic_path
from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array
from imvc.report import charts, palettes, wording
from imvc.report.analysis import Analysis, analyze
from imvc.report.basis_findings import decisive
from imvc.report.figures.canvas import Drawing
from imvc.report.figures.gallery import draw_figures
from imvc.report.figures.matrices import leading_dimensions
from imvc.report.findings import findings
from imvc.report.methods import methods_text
from imvc.report.study_findings import untested
from imvc.report.terminal import plain

_MAX_TRACE_POINTS = 300
_MAX_DESCRIBED_CLUSTERS = 6


def render_report(model: Pipeline, views: Any, **options: Any) -> str:
    """Return the report on a fitted model and the views that it was fitted on, as HTML.

    The options are those of `analyze`, such as ``annotations``, ``choice`` and ``command``.
    """
    analysis = analyze(model, views, **options)
    return render_analysis(analysis, draw_figures(analysis))


def write_report(path: str | Path, model: Pipeline, views: Any, **options: Any) -> None:
    """Write the page of `render_report`, which takes the same options, to `path`."""
    page = render_report(model, views, **options)
    with atomic_path(path) as temporary:
        temporary.write_text(page, "utf-8")


def render_analysis(analysis: Analysis, figures: dict[str, Drawing]) -> str:
    """Return the report on an analysis, given its figures."""
    model, digest = analysis.model, analysis.digest
    contributions, clusters = view_contributions(model), charts.cluster_table(model)
    return _template().render(
        analysis=analysis,
        model=model,
        views=digest.views,
        figures=figures,
        marker_figures=[each for name, each in figures.items() if name.startswith("markers-")],
        untested=untested(analysis),
        findings=findings(analysis, contributions),
        clusters=clusters,
        colors=palettes.colors(len(clusters)),
        markers=_grouped(digest.markers, "cluster"),
        dimensions=leading_dimensions(digest.variance),
        leading=_grouped(digest.leading, "dimension"),
        traits=_described(analysis, len(clusters)),
        patterns=charts.patterns(model),
        contributions=contributions,
        basis=analysis.basis,
        decisive=decisive(analysis.basis) if analysis.basis else [],
        traces=charts.traces(model),
        methods=methods_text(analysis),
    )


def _grouped(table: pd.DataFrame, key: str) -> dict[tuple[int, str], list[Any]]:
    """Return the rows for each value of `key` and each view."""
    groups: dict[tuple[int, str], list[Any]] = {}
    for row in table.itertuples():
        groups.setdefault((getattr(row, key), row.view), []).append(row)
    return groups


def _described(analysis: Analysis, n_clusters: int) -> dict[tuple[str, int], Any]:
    """Return each cluster's median or commonest level of each annotation, if there is room."""
    if analysis.traits is None or n_clusters > _MAX_DESCRIBED_CLUSTERS:
        return {}
    rows = analysis.traits.sort_values("value", kind="stable").itertuples()
    return {(row.annotation, row.cluster): row for row in rows}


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
        "counted": wording.counted,
        "percent": wording.percent,
        "rounded": wording.rounded,
        "probability": wording.probability,
        "grouped": "{:,}".format,
        "fixed": lambda value, sign="": "–" if value != value else f"{value:{sign}.2f}",
        "width": lambda share: f"width:{100 * max(share, 0):.2f}%",
        "polyline": _polyline,
    }
    environment.globals |= {"zip": zip, "GREY": palettes.GREY, "LEVEL": LEVEL}
    return environment.get_template("report.html.jinja")


def _polyline(values: Array) -> str:
    """Return the points of a line through `values`, in a box of 100 by 100."""
    steps = np.linspace(0, len(values) - 1, min(len(values), _MAX_TRACE_POINTS)).round().astype(int)
    heights = (values[steps] - values.min()) / (np.ptp(values) or 1)
    points = zip(100 * steps / steps[-1], 100 - 100 * heights, strict=True)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
