"""Encode word columns as numbers, or say why a column cannot be a feature."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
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


def encode(grid: Grid) -> Table:
    """Give each level ``b`` of a word column ``a`` a 0/1 feature ``a=b``; booleans become 0/1."""
    n_rows, n_columns = grid.values.shape
    forced = set(grid.positions(grid.categorical))
    if not grid.texts and not forced:
        return grid
    numbers, coded, said = {}, {}, []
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
            _refuse_mixed(grid, column, values, is_word)
            coded[column] = _levels(grid, column, merge_spellings=True)
            _refuse_free_text(grid, column, *coded[column])
        said.append(f"{grid.column_name(column)!r} ({examples(coded[column][0], 5)})")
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
            raise DataError(f"{grid.label} has two word columns named {name!r}. Rename one.")
        values[:, span], names[span] = indicators(codes, len(levels)), level_names(name, levels)
        categories[name] = levels
    named = names if coded else grid.feature_names
    return replace(grid, values=values, feature_names=named, categories=categories, texts={})


def level_names(column: str, levels: Sequence[str]) -> list[str]:
    """Return the names of the features that stand for a word column."""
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


def _refuse_mixed(grid: Grid, column: int, numbers: Array, is_word: Array) -> None:
    cells, words = grid.texts[column], np.flatnonzero(is_word).tolist()
    rows = [row for row in words if cells[row].lower() not in MISSING_AMONG_NUMBERS]
    if all(looks_numeric(cells[row]) for row in rows):
        raise DataError(
            f"{grid.place(rows[0], column)}: {cells[rows[0]]!r:.80} is not a plain number. "
            "Write it like -1234.5, with one decimal mark throughout; --decimal names that mark."
        )
    numeric = np.flatnonzero(~np.isnan(numbers))
    if numeric.size:
        row = rows[0] if len(rows) <= numeric.size else numeric[0]
        found = "a word among numbers" if is_word[row] else "a number among words"
        raise DataError(
            f"{grid.place(row, column)}: {grid.column_text(column)[row]!r:.80} is {found}. "
            f"Correct the cell; or, if {cells[rows[0]]!r:.80} means 'no value', name it with "
            "--na-value; or, if the column is a category, name it with --categorical."
        )


def _refuse_free_text(grid: Grid, column: int, levels: Sequence[str], codes: Array) -> None:
    filled = np.flatnonzero(codes >= 0)
    limit = max(3, min(FEW_LEVELS, 2 * filled.size // 3), min(MANY_LEVELS, filled.size // 10))
    if len(levels) > limit:
        raise DataError(
            f"{grid.place(filled[0], column)}: {levels[codes[filled[0]]]!r:.80} is text, and with "
            f"{len(levels):,} different values in {filled.size:,} cells the column is no "
            "category. Leave it out with --drop-column; or, if it holds the sample IDs, name it "
            "with --id-column (in a DataFrame: drop it, or make it the index)."
        )
