"""Write an analysis: its tables, figures, methods and report."""

from os import PathLike
from pathlib import Path

import pandas as pd

from imvc.io.results.folder import FIGURES, ResultFolder
from imvc.io.results.writers import write_csv
from imvc.numerics.threads import own_threads
from imvc.report.analysis import Analysis
from imvc.report.figures.gallery import draw_figures
from imvc.report.html import render_analysis
from imvc.report.methods import describe_methods


def write_analysis(folder: str | PathLike[str], analysis: Analysis, *, force: bool = False) -> None:
    """Write the tables, ``figures/``, ``methods.md`` and ``report.html`` of an analysis.

    Files of the same names are overwritten only with `force`, and then all at once.
    """
    with ResultFolder(Path(folder), [], force=force).writing() as staging:
        write_outputs(staging, analysis)


@own_threads()
def write_outputs(folder: Path, analysis: Analysis) -> None:
    """Write what `write_analysis` does, into an empty folder."""
    for name, table in _tables(analysis).items():
        write_csv(folder / name, dict(table.items()))
    figures = draw_figures(analysis)
    (folder / FIGURES).mkdir()
    for name, drawing in figures.items():
        drawing.save(folder / FIGURES / f"{name}.svg")
    (folder / "methods.md").write_text(describe_methods(analysis), "utf-8")
    (folder / "report.html").write_text(render_analysis(analysis, figures), "utf-8")


def _tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    tables = {"associations.csv": analysis.associations, "traits.csv": analysis.traits}
    if analysis.markers is not None:
        # Single precision halves the largest table.
        shorter = dict.fromkeys(["effect", "inside", "outside"], "float32")
        tables["markers.csv"] = analysis.markers.astype(shorter)
    if analysis.dimensions:
        shares = analysis.dimensions.variance.rename_axis(columns="view").unstack()
        tables["dimensions.csv"] = shares.rename("variance").swaplevel().reset_index()
        tables["dimension_features.csv"] = analysis.dimensions.features
    if analysis.survival:
        tables["survival.csv"] = analysis.survival.clusters.reset_index()
        tables["survival_curves.csv"] = analysis.survival.curves
    if analysis.recurrence:
        tables["marker_recurrence.csv"] = analysis.recurrence.markers.reset_index()
        tables["outcome_recurrence.csv"] = analysis.recurrence.outcomes
    return {name: table for name, table in tables.items() if table is not None}
