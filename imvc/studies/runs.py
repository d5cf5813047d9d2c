"""The tidy table of a study: a row for each run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from imvc.core.errors import DataError
from imvc.evaluation.scores import SCORE_NAMES
from imvc.io.results.writers import unescape

RESULTS = "results.csv"
CONDITION = ["dataset", "protocol", "rate"]
INPUT = ["shape", "files", "sha256"]
COSTS = ("seconds", "cpu_seconds", "peak_memory_mb", "added_memory_mb")
COLUMNS = {
    "dataset": str,
    "protocol": str,
    "rate": float,
    "repeat": int,
    "method": str,
    "grid": str,
    "oracle": str,
    "view": str,
    "status": str,
    **dict.fromkeys([*SCORE_NAMES, *COSTS, "incomplete_samples", "absent_cells"], float),
    "seed": int,
    "message": str,
    **dict.fromkeys(INPUT, str),
}
_TEXTS = [name for name, kind in COLUMNS.items() if kind is str]


def tidy(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Return rows as a table with every column."""
    runs = pd.DataFrame(list(rows), columns=list(COLUMNS), dtype=object)
    runs[_TEXTS] = runs[_TEXTS].where(runs[_TEXTS].notna(), "")
    return runs.astype(COLUMNS)


def read_runs(paths: Iterable[str | Path]) -> pd.DataFrame:
    """Join the results in finished folders.

    Where several hold one method under one data set, protocol and rate, the last one counts.
    """
    tables = [_read(Path(path)).assign(folder=number) for number, path in enumerate(paths)]
    if not tables:
        raise DataError("Name at least one folder that `imvc bench` wrote.")
    runs = pd.concat(tables, ignore_index=True)
    shapes = runs[runs["shape"] != ""].groupby("dataset")["shape"].nunique()
    if len(mixed := shapes.index[shapes > 1]):
        raise DataError(
            f"The folders give the name {mixed[0]!r} to data of different shapes, so their scores "
            "cannot share a column. Give each data set its own `name`, and run the study again."
        )
    entry = [*(runs[key] for key in (*CONDITION, "method")), runs["grid"] != ""]
    latest = runs.groupby(entry, dropna=False)["folder"].transform("max")
    return runs[runs["folder"] == latest].drop(columns="folder").reset_index(drop=True)


def _read(path: Path) -> pd.DataFrame:
    path = path / RESULTS if path.is_dir() else path
    # Python's own parser gives back exactly the numbers that were written.
    numbers = {n: lambda cell: float(cell or "nan") for n, kind in COLUMNS.items() if kind is float}
    others = {name: kind for name, kind in COLUMNS.items() if name not in numbers}
    try:
        runs = pd.read_csv(path, dtype=others, converters=numbers, keep_default_na=False)
        runs = runs.assign(**{name: "" for name in INPUT if name not in runs})
        runs = runs[list(COLUMNS)].astype(dict.fromkeys(numbers, float))
    except (OSError, ValueError, KeyError) as error:
        raise DataError(
            f"{path} is not the result of a finished study ({error}). `imvc bench` writes it, "
            "and resumes a study that was stopped."
        ) from error
    for name in _TEXTS:
        runs[name] = unescape(runs[name].to_numpy(dtype=object))
    return runs
