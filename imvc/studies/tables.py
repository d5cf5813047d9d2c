"""Lay a study's summaries out as tables of text."""

from typing import Any

import pandas as pd

from imvc.report.text_tables import TextTable
from imvc.studies.runs import COSTS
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
_PROTOCOLS = {"file": "masks from a file", "none": "no added gaps"}


def score_table(runs: pd.DataFrame, measure: str) -> TextTable:
    """Return mean ± deviation with the data sets side by side, and a row for a method and mask."""
    table = means(runs, measure)
    masks = [
        ", ".join(
            filter(None, [_PROTOCOLS.get(protocol, protocol), f"rate {rate:g}" * (rate >= 0)])
        )
        for protocol, rate in zip(table["protocol"], table["rate"], strict=True)
    ]
    fair = table["mean"].where(~table["method"].str.contains("(oracle: ", regex=False))
    best = fair.groupby([table["dataset"], masks]).transform("min" if measure in COSTS else "max")
    kinds, datasets = list(dict.fromkeys(masks)), list(table["dataset"].unique())
    pairs = dict.fromkeys(zip(table["method"], masks, strict=True))
    places = {key: row for row, key in enumerate(sorted(pairs, key=lambda p: kinds.index(p[1])))}
    lead = ["method", "missing views"][: 1 + (len(kinds) > 1)]
    rows, bold = [[*key[: len(lead)], *[""] * len(datasets)] for key in places], set()
    for entry, mask, is_best in zip(table.itertuples(), masks, best == fair, strict=True):
        row, column = places[entry.method, mask], len(lead) + datasets.index(entry.dataset)
        rows[row][column] = _cell(entry, measure)
        if is_best and entry.finished == entry.runs:
            bold.add((row, column))
    low, high = table["runs"].min(), table["runs"].max()
    spread = (
        f"mean ± deviation of {f'{low} to ' * int(low < high)}{high} repeats" if high > 1 else ""
    )
    title = ", ".join(filter(None, [TITLES[measure], *kinds * (len(kinds) == 1), spread]))
    return TextTable(title, [*lead, *datasets], rows, bold, len(lead), f"tab:{measure}")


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
