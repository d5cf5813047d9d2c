"""Notice numbers such as -999 that stand for a missing value, and blank them on request.

A value is suspect if it is written like a code, lies beyond a wide gap from all the other values
of its columns, and repeats there more often than its neighbours occur anywhere in the view. A
detection limit has no gap, zero is no code, and a count of 999 has neighbours.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.data import Views
from imvc.core.errors import DataError, examples
from imvc.core.kinds import Kind
from imvc.inputs.cells import as_text, looks_numeric
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array, Matrix

_SPELT = [digit * length for digit in "6789" for length in range(2, 11)]
_SPELT += [f"{'9' * length}{end}" for length in range(1, 9) for end in ("7", "8", "9.9", "9.99")]
_LIMITS = [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1]
_CODES = np.array([-9, *(sign * float(code) for code in _SPELT + _LIMITS for sign in (1, -1))])
_FILL_VALUE = 1e20
# Any whole number this far below zero may be a code, such as -200.
_LOW_CODE = -50
_FEWEST_REPEATS = 3
_NEIGHBOURHOOD = 5
_PROBED_CELLS, _FEWEST_PROBED_ROWS = 2**19, 100


def blanked(values: Matrix, na_values: Sequence[str]) -> Matrix:
    """Return the values with NaN for each of `na_values` that is a number."""
    codes = _numbers(na_values, values.dtype)
    if not codes.size:
        return values
    if not sparse.issparse(values):
        return np.where(np.isin(values, codes), np.nan, values)
    if 0 in codes:
        return blanked(dense(values), na_values)
    values = sparse.csr_array(values)
    entries = blanked(values.data, na_values)
    return sparse.csr_array((entries, values.indices, values.indptr), shape=values.shape)


def _numbers(texts: Sequence[str], dtype: Any) -> Array:
    numbers = []
    for text in filter(looks_numeric, texts):
        try:
            numbers.append(float(text))
        except ValueError:
            continue  # Such as -999,0: the reader has matched it as text.
    with np.errstate(over="ignore"):
        return np.array(numbers, dtype if dtype == np.float32 else np.float64)


def refuse_sentinels(views: Views, kept: Sequence[Sequence[str]], labels: Sequence[str]) -> None:
    """Stop at suspect values, other than each view's `kept` ones, and name them all."""
    findings, suspects = [], {}
    for view, keep, label in zip(views, kept, labels, strict=True):
        if view.kind is Kind.FEATURES and view.n_observed:
            block = _probed_rows(view.values)
            for code, columns in _sentinels(block, _numbers(keep, block.dtype)):
                names = columns + 1 if view.feature_names is None else view.feature_names[columns]
                text = suspects[as_text(code)] = as_text(code)
                findings.append(
                    f"{label}: {text} recurs in the columns {examples(names)}, far outside their "
                    "other values."
                )
    if findings:
        codes = ", ".join(suspects)
        raise DataError(
            f"{' '.join(findings)} If it stands for a missing value, use `na_values=[{codes}]`; "
            f"if it was measured, use `keep_values=[{codes}]`."
        )


def _probed_rows(values: Any) -> Matrix:
    """Return all rows of a small view, and the same random few of a large one."""
    n_rows = values.shape[0]
    per_row = values.nnz / n_rows if sparse.issparse(values) else values.shape[1]
    count = max(_FEWEST_PROBED_ROWS, int(_PROBED_CELLS / max(per_row, 1)))
    if n_rows <= count:
        return values if sparse.issparse(values) else values[:]
    return values[np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))]


def _sentinels(block: Any, kept: Array) -> list[tuple[Any, Array]]:
    """Return each suspect value, and the columns in which it stands apart."""
    entries = block.data if sparse.issparse(block) else block
    if sparse.issparse(block):
        coded = np.unique(block.indices[_is_code(entries) | (entries <= _LOW_CODE)])
        coded = coded[: _PROBED_CELLS * 8 // block.shape[0] + 1]
        cells = dense(block[:, coded])
    else:
        coded, cells = np.arange(block.shape[1]), block
    found: list[tuple[Any, Array]] = []
    while cells.size:
        low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
        is_whole = (low <= _LOW_CODE) & (low == np.round(low))
        ends = np.concatenate([low[_is_code(low) | is_whole], high[_is_code(high)]])
        codes, counts = np.unique(ends[~np.isin(ends, kept)], return_counts=True)
        for code in codes[np.argsort(-counts, kind="stable")[:8]]:
            columns = np.flatnonzero((low == code) | (high == code))
            hits = (cells[:, columns] == code).sum(axis=0)
            is_apart = _stands_apart(cells[:, columns], code)
            repeats = hits[is_apart].sum()
            # A few short columns may part from a detection limit by chance.
            is_usual = repeats >= max(_FEWEST_REPEATS, hits.sum() / 4)
            if is_usual and repeats > _neighbours(entries, code):
                found.append((code, coded[columns[is_apart]]))
                cells = np.where(cells == code, np.nan, cells)
                break
        else:
            break
    return found


def _is_code(values: Array) -> Array:
    is_code = abs(values) >= 9
    large = values[is_code]
    is_code[is_code] = np.isin(large, _CODES.astype(large.dtype)) | (abs(large) >= _FILL_VALUE)
    return is_code


def _stands_apart(columns: Array, code: float) -> Array:
    """Tell in which columns a gap parts the code from the rest, which other codes do not bridge."""
    is_like = (columns == code) | (_is_code(columns) & (columns / code > 0.5))
    rest = np.where(is_like, np.nan, columns).astype(np.float64)
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    # A column that is otherwise constant has no scale of its own, and takes the others'.
    is_flat = ~(low < high)
    low[is_flat], high[is_flat] = np.fmin.reduce(low), np.fmax.reduce(high)
    with np.errstate(over="ignore"):
        is_far = np.fmax(low - code, code - high) > 2 * (high - low)
    is_only_negative = (code < 0) & (low >= 0)
    return (high > low) & (is_far | is_only_negative)


def _neighbours(entries: Array, code: float) -> int:
    near = entries[(entries >= code - _NEIGHBOURHOOD) & (entries <= code + _NEIGHBOURHOOD)]
    return int(np.count_nonzero((near != code) & ~_is_code(near)))
