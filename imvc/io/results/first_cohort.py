"""Read back the tables of a result that a second cohort is compared with."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from imvc.core.errors import DataError
from imvc.io.results.folder import changed_files
from imvc.io.results.writers import unescape
from imvc.numerics.types import Array

_MARKERS = {"cluster": int, "view": str, "feature": str, "effect": float, "column": int}
_TRAITS = {"annotation": str, "level": str, "cluster": int, "summary": str}
_TRAITS |= {"value": float, "effect": float, "p_value": float, "samples": int}


class FirstCohort(NamedTuple):
    """A result's `rank_markers`, `cluster_traits` and sample IDs, each None if not at hand."""

    markers: pd.DataFrame | None = None
    traits: pd.DataFrame | None = None
    sample_ids: Array | None = None


def read_first_cohort(path: str | PathLike[str]) -> FirstCohort:
    """Return what lies in a result folder, or beside its model."""
    path = Path(path)
    folder = path if path.is_dir() else path.parent
    if not (path.is_dir() or path.name == "model.imvc"):
        return FirstCohort()
    if changed_files(folder, ["model.imvc"]):
        raise DataError(
            f"{folder / 'model.imvc'} is not the model that run.json records, so the tables beside "
            "it describe other clusters. Move it to a folder of its own."
        )
    labels = _table(folder / "labels.csv", {"sample": str})
    return FirstCohort(
        _table(folder / "markers.csv", _MARKERS),
        _table(folder / "traits.csv", _TRAITS),
        None if labels is None else labels["sample"].to_numpy(object),
    )


def _table(path: Path, types: dict[str, type]) -> pd.DataFrame | None:
    if not path.is_file():
        return None
    blanks = {name: [""] for name, kind in types.items() if kind is float}
    try:
        table = pd.read_csv(
            path, usecols=list(types), dtype=types, keep_default_na=False, na_values=blanks
        )
    except ValueError as error:
        raise DataError(f"{path} is not as imvc wrote it: {error}. Restore it.") from error
    texts = (name for name, kind in types.items() if kind is str)
    return table.assign(**{name: unescape(table[name].to_numpy(object)) for name in texts})
