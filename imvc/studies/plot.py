"""Plot a study's scores against the missing rate."""

import itertools
import math
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from imvc.studies.masks import PROTOCOLS
from imvc.studies.runs import COSTS
from imvc.studies.summary import means
from imvc.studies.tables import TITLES

_PANELS_PER_ROW = 3


def plot_rates(runs: pd.DataFrame, measure: str = "accuracy") -> Figure:
    """Draw a panel for each data set and protocol; bars are deviations, and oracles are dashed.

    Masks that state no rate stand at their share of absent cells.
    """
    absent = runs.groupby(["dataset", "protocol"])["absent_cells"].transform("mean")
    table = means(runs.assign(rate=runs["rate"].fillna(absent.round(3))), measure)
    unstated = set(runs.loc[runs["rate"].isna(), "dataset"])
    looks = itertools.cycle(itertools.product("osD^vP", map(colormaps["tab10"], range(10))))
    styles = dict(zip(table["method"].unique(), looks, strict=False))
    panels = table.groupby(["dataset", "protocol"], sort=False)
    n_columns = min(panels.ngroups, _PANELS_PER_ROW)
    n_rows = math.ceil(panels.ngroups / n_columns)
    width, height = 4.2 * n_columns + 3, max(3.4 * n_rows, 0.25 * len(styles))
    figure = Figure(figsize=(width, height), layout="constrained")
    scale, handles = 1 if measure in COSTS else 100, {}
    for number, ((dataset, protocol), panel) in enumerate(panels, start=1):
        axes = figure.add_subplot(n_rows, n_columns, number)
        for method, line in panel.sort_values("rate").groupby("method", sort=False):
            marker, colour = styles[method]
            handles[method] = axes.errorbar(
                line["rate"],
                scale * line["mean"],
                scale * line["deviation"].fillna(0),
                fmt=marker + ("--" if "(oracle: " in method else "-"),
                color=colour,
                markersize=4,
                capsize=2,
            )
        axes.set_title(f"{dataset} ({protocol})", parse_math=False)
        other = "share of cells absent" if dataset in unstated else "missing rate"
        axes.set(xlabel=PROTOCOLS.get(protocol, other), ylabel=TITLES[measure])
        axes.grid(alpha=0.3)
    lines: list[Any] = [handles[method] for method in styles]
    legend = figure.legend(lines, [""] * len(lines), loc="outside right upper")
    for text, method in zip(legend.get_texts(), styles, strict=True):
        text.set(text=method, parse_math=False)
    return figure
