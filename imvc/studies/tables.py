"""Lay a study's summaries out as tables of text."""

from typing import Any

import pandas as pd

from imvc.report.text_tables import TextTable
from imvc.studies.runs import CONDITION, COSTS
from imvc.studies.summary import mean_ranks, means, paired_tests

TITLES = {
    "accuracy": "Accuracy (%)",
    "nmi": "NMI (%)",
    "purity": "Purity (%)",
    "ari": "ARI (%)",
    "f_score": "F-score (%)",
    "seconds": "Seconds",
    "cpu_seconds": "CPU seconds",
    "peak_memory_mb": "Peak memory (MB)",
    "added_memory_mb": "Added memory (MB)",
}
SIGNIFICANCE = 0.05


def mean_tables(runs: pd.DataFrame, measure: str) -> list[TextTable]:
    """Return mean ± deviation for each method, across the data sets or across the rates."""
    table = means(runs, measure)
    across = "rate" if table["rate"].nunique() > table["dataset"].nunique() else "dataset"
    fixed = [key for key in CONDITION if key != across]
    tables = []
    for values, part in table.groupby(fixed, dropna=False, sort=False):
        places = [_place(across, value) for value in part[across]]
        columns, names = list(dict.fromkeys(places)), list(part["method"].unique())
        rows = [[name] + [""] * len(columns) for name in names]
        fair = part["mean"].where(~part["method"].str.contains("(oracle: ", regex=False))
        best = fair.groupby(places).transform("min" if measure in COSTS else "max") == fair
        bold = set()
        for entry, place, is_best in zip(part.itertuples(), places, best, strict=True):
            row, column = names.index(entry.method), columns.index(place) + 1
            rows[row][column] = _cell(entry, measure)
            if is_best and entry.finished == entry.runs:
                bold.add((row, column))
        title = ", ".join(filter(None, [TITLES[measure], *map(_place, fixed, values)]))
        tables.append(TextTable(title, ["method", *columns], rows, bold))
    return tables


def rank_table(runs: pd.DataFrame, measure: str, against: str | None = None) -> TextTable:
    """Return the mean ranks, with the paired tests against one method."""
    ranks, tests = mean_ranks(runs, measure), paired_tests(runs, measure, against)
    overall = tests["test"] == "Wilcoxon"
    singles = tests[~overall & tests["p"].notna()]
    headline = tests[overall] if ranks["conditions"].max() > 1 else singles
    p_values = dict(zip(headline["method"], headline["p_holm"], strict=True))
    gains = singles["difference"].where(singles["p_holm"] < SIGNIFICANCE, 0)
    gains = -gains if measure in COSTS else gains
    records = {
        method: f"{(gain > 0).sum()} / {(gain == 0).sum()} / {(gain < 0).sum()}"
        for method, gain in gains.groupby(singles["method"])
    }
    rows = [
        [
            entry.method,
            "" if pd.isna(entry.mean_rank) else f"{entry.mean_rank:.2f}",
            _number(entry.mean, measure),
            f"{entry.finished}/{entry.conditions}",
            records.get(entry.method, ""),
            f"{p_values[entry.method]:.2g}" if entry.method in p_values else "",
        ]
        for entry in ranks.itertuples()
    ]
    columns = ["method", "mean rank", "mean", "finished", "better / unclear / worse", "p (Holm)"]
    used = [c for c in range(len(columns)) if any(row[c] for row in rows)]
    tested = f", with paired tests against {tests['against'].iloc[0]}" if len(tests) else ""
    return TextTable(
        f"{TITLES[measure]}, overall{tested}",
        [columns[c] for c in used],
        [[row[c] for c in used] for row in rows],
    )


def _place(key: str, value: Any) -> str:
    if key == "rate":
        return "" if pd.isna(value) else f"rate {value:g}"
    if key == "protocol":
        return {"file": "masks from a file", "none": "no added gaps"}.get(value, str(value))
    return str(value)


def _number(value: float, measure: str) -> str:
    if pd.isna(value):
        return ""
    if measure not in COSTS:
        return f"{100 * value:.1f}"
    return f"{value:.0f}" if value >= 100 else f"{value:.3f}" if value < 1 else f"{value:.1f}"


def _cell(entry: Any, measure: str) -> str:
    if not entry.finished:
        return str(entry.status)
    text = " ± ".join(filter(None, (_number(x, measure) for x in (entry.mean, entry.deviation))))
    return text if entry.finished == entry.runs else f"{text} ({entry.finished}/{entry.runs})"
