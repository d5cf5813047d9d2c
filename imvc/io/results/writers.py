"""Write tables as CSV that no spreadsheet will run, and that imvc reads back unchanged."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from imvc.model.atomic import atomic_path
from imvc.numerics.types import Array

# An apostrophe makes a cell text. One that is already there gets another, so reading can undo it.
_FORMULA = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_NEEDS_QUOTES = r'[",;\t\r\n]|^#'
_BATCH_CELLS = 2**18


def write_csv(path: str | PathLike[str], columns: Mapping[str, Any]) -> None:
    """Write named columns of equal length, atomically.

    A two-dimensional array under the name ``x`` gives the columns ``x1``, ``x2`` and so on.
    NaN and None are empty cells, booleans are 1 and 0, and floats keep their type's precision.
    """
    names, arrays = [], []
    for name, values in columns.items():
        if getattr(getattr(values, "dtype", None), "name", None) == "category":
            # Each distinct text is escaped once.
            coded = pa.array(values)
            names.append(str(name))
            arrays.append(_text(np.asarray(coded.dictionary)).take(coded.indices))
        elif (values := np.asarray(values)).ndim == 2:
            names += [f"{name}{number + 1}" for number in range(values.shape[1])]
            arrays += list(values.T)
        else:
            names.append(str(name))
            arrays.append(values)
    arrays = [a if isinstance(a, pa.Array) or a.dtype.kind in "biuf" else _text(a) for a in arrays]
    texts = [each for each in arrays if isinstance(each, pa.Array)]
    step = max(1024, _BATCH_CELLS // len(arrays))
    with atomic_path(str(path)) as temporary, temporary.open("wb") as file:
        header = _text(np.array(names, dtype=object))
        _write(file, [header[i : i + 1] for i in range(len(header))], _quoting([header]))
        quoting = _quoting(texts)
        for start in range(0, max(map(len, arrays)), step):
            _write(file, [_cells(each[start : start + step]) for each in arrays], quoting)


def unescape(texts: Array) -> Array:
    """Remove the apostrophe that `write_csv` puts before text that looks like a formula."""
    if "'" not in "".join(texts):
        return texts
    return np.array([re.sub(f"^'(?={_FORMULA})", "", text) for text in texts], dtype=object)


def _text(values: Any) -> pa.Array:
    cells = [None if cell is None or cell != cell else str(cell) for cell in values.tolist()]
    return pc.replace_substring_regex(pa.array(cells, pa.string()), f"^({_FORMULA})", r"'\1")


def _cells(values: Any) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return pa.array(values.view(np.uint8) if values.dtype == bool else values, from_pandas=True)


def _quoting(texts: list[pa.Array]) -> str:
    needed = any(pc.any(pc.match_substring_regex(each, _NEEDS_QUOTES)).as_py() for each in texts)
    return "needed" if needed else "none"


def _write(file: Any, arrays: list[pa.Array], quoting: str) -> None:
    batch = pa.record_batch(arrays, names=[""] * len(arrays))
    csv.write_csv(batch, file, csv.WriteOptions(include_header=False, quoting_style=quoting))
