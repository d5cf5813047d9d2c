"""Encode categorical columns as numbers, or say why a column cannot be a feature."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imvc.core.errors import DataError, examples
from imvc.core.memory import require_memory
from imvc.inputs.cells import MISSING_AMONG_NUMBERS, looks_numeric
from imvc.inputs.grid import Grid
from imvc.inputs.table import Table
from imvc.numerics.types import Array

# A column is a category with up to FEW_LEVELS words, or MANY_LEVELS given ten samples for each.
FEW_LEVELS = 20
MANY_LEVELS = 100
_BOOLEANS = {"true": 1.0, "false": 0.0}
_COLUMNS_NAMED_IN_NOTES = 12


@dataclass(frozen=True)
class _Unusable:
    """A column that is neither numbers nor a category: a cell that shows it, and what is wrong."""

    column: int
    row: int
    fault: str
    words: tuple[str, ...] = ()


_FREE_TEXT = "is free text or an ID, with too many different values for a category"
_MIXED = "mixes words with numbers"
_NOT_PLAIN = "is not a plain number"
_FIXES = {
    _FREE_TEXT: "If it holds the sample IDs, name it with `id_column=...` (in a DataFrame, make it "
    "the index).",
    _MIXED: "If a word means 'no value', name it with `na_values=[...]`; if a column is a "
    "category, name it with `categorical=...`.",
    _NOT_PLAIN: "Write numbers like -1234.5, with one decimal mark throughout; `decimal=...` "
    "names it.",
}
_COLUMNS_NAMED_IN_ERRORS = 300


def raise_together(failures: Sequence[DataError]) -> None:
    """Raise one error that tells them all, so that one run shows every problem."""
    if failures:
        raise DataError("\n".join(map(str, failures))) from failures[0].__cause__


def encode_all(grids: Sequence[Grid], drop_unusable: Sequence[bool]) -> list[Table]:
    """Encode every table, or name the unusable columns of them all."""
    tables, failures = [], []
    for grid, drop in zip(grids, drop_unusable, strict=True):
        try:
            tables.append(encode(grid, drop))
        except DataError as error:
            failures.append(error)
    raise_together(failures)
    return tables


def encode(grid: Grid, drop_unusable: bool = False) -> Table:
    """Give each level ``b`` of a categorical column ``a`` a 0/1 feature ``a=b``."""
    n_rows, n_columns = grid.values.shape
    forced = set(grid.positions(grid.categorical))
    if not grid.texts and not forced:
        return grid
    numbers, coded, said, unusable = {}, {}, [], []
    for column in sorted(forced.union(grid.texts)):
        if column in forced:
            coded[column] = _levels(grid, column, merge_spellings=False)
        else:
            values, is_word = grid.column_numbers(column)
            words = grid.texts[column][is_word]
            lowered = {word: word.lower() for word in set(words)}
            meanings = set(lowered.values()) - MISSING_AMONG_NUMBERS
            if meanings <= set(_BOOLEANS):
                values[is_word] = [_BOOLEANS.get(lowered[word], np.nan) for word in words]
                numbers[column] = values
                said += [f"{grid.column_name(column)!r} (true or false)"] if meanings else []
                continue
            coded[column] = _levels(grid, column, merge_spellings=True)
            if fault := _fault(grid, column, values, is_word, *coded[column]):
                unusable.append(fault)
                continue
        said.append(f"{grid.column_name(column)!r} ({examples(coded[column][0], 5)})")
    if unusable and not drop_unusable:
        raise _refusal(grid, unusable)
    if unusable:
        listed = examples((grid.column_name(each.column) for each in unusable), 30)
        grid = grid.noting(f"left out the unusable columns {listed}.")
        return encode(grid.without_columns(each.column for each in unusable))
    if said:
        more = len(said) - _COLUMNS_NAMED_IN_NOTES
        listed = ", ".join(said[:_COLUMNS_NAMED_IN_NOTES]) + (f" and {more:,} more" * (more > 0))
        grid = grid.noting(f"encoded as 0/1 columns: {listed}.")

    widths = np.ones(n_columns, dtype=np.intp)
    widths[list(coded)] = [len(levels) for levels, _ in coded.values()]
    starts = np.cumsum(widths) - widths
    require_memory(8.0 * n_rows * widths.sum(), grid.label, "Leave out columns with many levels.")
    values = np.repeat(grid.values, widths, axis=1).astype(np.float64, copy=False)
    names = np.repeat(np.array([grid.column_name(c) for c in range(n_columns)], object), widths)
    for column, cells in numbers.items():
        values[:, starts[column]] = cells
    categories = dict(grid.categories)
    for column, (levels, codes) in coded.items():
        span, name = slice(starts[column], starts[column] + len(levels)), grid.column_name(column)
        if name in categories:
            raise DataError(f"{grid.label} has two categorical columns named {name!r}. Rename one.")
        values[:, span], names[span] = indicators(codes, len(levels)), level_names(name, levels)
        categories[name] = levels
    named = names if coded else grid.feature_names
    return replace(grid, values=values, feature_names=named, categories=categories, texts={})


def level_names(column: str, levels: Sequence[str]) -> list[str]:
    """Return the names of the features that stand for a categorical column."""
    return [f"{column}={level}" for level in levels]


def indicators(codes: Array, n_levels: int) -> Array:
    """Return a 0/1 column for each level. A negative code is an empty cell, and gives NaN."""
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(n_levels))


def _levels(grid: Grid, column: int, merge_spellings: bool) -> tuple[tuple[str, ...], Array]:
    cells = grid.column_text(column).tolist()
    words = sorted(set(cells).difference(grid.notation.missing))
    first: dict[Any, str] = {}
    level = {w: first.setdefault(_plain_spelling(w) if merge_spellings else w, w) for w in words}
    code = {word: number for number, word in enumerate(first.values())}
    codes = np.fromiter((code.get(level.get(cell, ""), -1) for cell in cells), np.intp, len(cells))
    return tuple(first.values()), codes


def _plain_spelling(word: str) -> str:
    # "Male" is "MALE", but the genotypes "Aa" and "aa" differ.
    word = unicodedata.normalize("NFKC", word).removesuffix(".")
    is_plain = len(word) > 2 and word in (word.upper(), word.title(), word.capitalize())
    return word.lower() if is_plain else word


def _fault(
    grid: Grid, column: int, numbers: Array, is_word: Array, levels: Sequence[str], codes: Array
) -> _Unusable | None:
    """Say why a column that holds words is no category, if it is none."""
    cells = grid.texts[column]
    rows = [
        r for r in np.flatnonzero(is_word).tolist() if cells[r].lower() not in MISSING_AMONG_NUMBERS
    ]
    words = tuple(word for word, _ in Counter(cells[rows]).most_common())
    if all(map(looks_numeric, words)):
        return _Unusable(column, rows[0], _NOT_PLAIN)
    numeric, filled = np.flatnonzero(~np.isnan(numbers)), np.flatnonzero(codes >= 0)
    # A few codes among several words are levels too, as in the stages 0, I, II and III.
    n_words = sum(word[0].isalpha() for word in words)
    if numeric.size and (len(rows) < numeric.size or n_words <= len(np.unique(numbers[numeric]))):
        return _Unusable(column, rows[0], _MIXED, words)
    limit = max(3, min(FEW_LEVELS, 2 * filled.size // 3), min(MANY_LEVELS, filled.size // 10))
    return _Unusable(column, int(filled[0]), _FREE_TEXT) if len(levels) > limit else None


def _refusal(grid: Grid, unusable: Sequence[_Unusable]) -> DataError:
    lines = []
    for fault, fix in _FIXES.items():
        if not (found := [each for each in unusable if each.fault == fault]):
            continue
        row, column = found[0].row, found[0].column
        line = f"{grid.place(row, column)}: {grid.column_text(column)[row]!r:.80}"
        line += f" {fault}." if fault == _NOT_PLAIN else f". The column {fault}."
        if others := [grid.column_name(each.column) for each in found[1:]]:
            line += f" The same goes for {examples(others, _COLUMNS_NAMED_IN_ERRORS)}."
        words = Counter(word[:40] for each in found for word in each.words)
        if len(words) > 1:
            line += f" The words are {examples((word for word, _ in words.most_common()), 12)}."
        lines.append(f"{line} {fix}")
    these = f"these {len(unusable):,} columns" if len(unusable) > 1 else "this column"
    ending = f"`drop_unusable=True` leaves out {these}, and `drop=[...]` any that you name."
    return DataError(("\n" if len(lines) > 1 else " ").join([*lines, ending]))
