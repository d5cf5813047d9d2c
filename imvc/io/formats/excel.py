"""Read Excel and OpenDocument workbooks: a view from each sheet that holds a table."""

import csv
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from imvc.core.errors import DataError, examples
from imvc.core.memory import require_memory
from imvc.inputs.cells import Notation, as_text, text_array
from imvc.inputs.grid import Grid
from imvc.io.contents import Contents, names_labels, selected
from imvc.io.files import read_file, reader_of_text
from imvc.io.formats.dialect import find_decimal
from imvc.io.formats.text import with_head
from imvc.io.labels import labels_in
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import find_head, verbatim_columns

_HEAD_ROWS = 60
_BYTES_PER_CELL = 100
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!\s*</)')
_ADVICE = "Delete the cells outside the tables, or save them as CSV."


def read_excel(path: Path, options: ReadOptions) -> Contents:
    """Read the selected sheets, or all but the hidden ones and those that hold only notes."""
    _require_room(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = selected(path, book.sheet_names, options.select) if options.select else shown
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
        unread = [name for name in book.sheet_names if name not in names and not options.select]
    sheets = {name: _trimmed(rows) for name, rows in sheets.items()}
    if not options.select:
        tables = {name: rows for name, rows in sheets.items() if _is_table(rows)}
        unread += [name for name, rows in sheets.items() if rows and name not in tables]
        sheets = tables
    if not sheets:
        raise DataError(f"{path} has no sheet that holds a table. Name one with `select=...`.")
    contents = Contents()
    if unread:
        contents.notes.append(f"{path}: left out the hidden or notes sheets {examples(unread)}.")
    for name, rows in sheets.items():
        origin = f"{path}, sheet {name!r}"
        first = "".join("\t".join(map(as_text, row)) + "\n" for row in rows[: _head_size(rows)])
        if len(sheets) == 1 and reader_of_text(first):
            found = _as_text_format(rows, name * bool(options.select), origin, options)
            return replace(found, notes=[*contents.notes, *found.notes])
        grid = _grid(rows, origin, options)
        if names_labels(name) and len(sheets) > 1 and grid.values.shape[1] <= 2:
            contents.labels = labels_in(grid)
            contents.notes.append(f"{grid.label} was read as true labels, not as a view.")
        else:
            contents.tables.append(
                replace(grid, name=name * bool(len(sheets) > 1 or options.select))
            )
    return contents


def _as_text_format(
    rows: list[list[Any]], name: str, origin: str, options: ReadOptions
) -> Contents:
    """Read a sheet that was opened from a format such as MaxQuant's, with that format's reader."""
    with TemporaryDirectory() as folder:
        copy = Path(folder, "sheet.tsv")
        with copy.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t").writerows(map(as_text, row) for row in rows)
        options = replace(options, select=(), separator="\t", decimal=".", encoding=None)
        try:
            found = read_file(copy, options)
        except DataError as error:
            raise DataError(str(error).replace(str(copy), origin)) from error
    for place, table in enumerate(found.tables):
        notes = tuple(note.replace(str(copy), origin) for note in table.notes)
        found.tables[place] = replace(table, name=name, origin=origin, notes=notes)
    return found


def _require_room(path: Path) -> None:
    """The parser fills a sheet's whole extent, which one stray cell can make enormous."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = 2 * sum(member.file_size for member in archive.infolist())
        require_memory(size, str(path), _ADVICE)
        for member in archive.infolist():
            with archive.open(member) as file:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(2048))
            cells = _number(extent[1]) * int(extent[2]) if extent else 0
            # The stated extent also covers cells that have only a style, which the parser skips.
            if cells > member.file_size:
                cells = _filled_extent(archive.read(member))
            size += _BYTES_PER_CELL * cells
    require_memory(size, str(path), _ADVICE)


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _filled_extent(sheet: bytes) -> int:
    filled = _FILLED_CELL.findall(sheet)
    width = max(map(_number, {letters for letters, _ in filled}), default=0)
    return width * max((int(row) for _, row in filled), default=0)


def _trimmed(rows: list[list[Any]]) -> list[list[Any]]:
    """Leave out the rows after the last value, which a cell holding a space may have added."""
    while rows and not any(str(cell).strip() for cell in rows[-1]):
        rows.pop()
    return rows


def _is_table(rows: list[list[Any]]) -> bool:
    head = [[cell for cell in row if cell != ""] for row in rows[:_HEAD_ROWS]]
    numbers = sum(isinstance(cell, float | int) for row in head for cell in row[:100])
    full = sum(len(row) > 1 for row in head)
    return numbers > 1 or full > 2


def _grid(rows: list[list[Any]], origin: str, options: ReadOptions) -> Grid:
    # A table need not start in column A.
    margin = min((_leading_blanks(row) for row in rows[:_HEAD_ROWS]), default=0)
    first = [list(map(as_text, row[margin:])) for row in rows[: _head_size(rows)]]
    head = find_head(first, origin, options)
    cells = np.array(rows[head.start :], dtype=object).reshape(-1, len(rows[0]))
    outside = np.delete(cells, np.s_[margin : margin + head.width], axis=1) != ""
    if outside.any():
        row = head.start + 1 + outside.any(axis=1).argmax()
        raise DataError(f"{origin}, row {row} has a cell outside the table. Name or clear it.")
    cells = cells[:, margin : margin + head.width]
    is_text = np.fromiter((type(cell) is not float for cell in cells.flat), bool, cells.size)
    is_text = is_text.reshape(cells.shape)
    verbatim = verbatim_columns(head, first[head.start :], options)
    values = np.where(is_text, np.nan, cells).astype(np.float64)
    is_text &= cells != ""
    is_text[:, verbatim] = True
    texts = {}
    for column in np.flatnonzero(is_text.any(axis=0)).tolist():
        texts[column] = np.full(len(cells), None)
        texts[column][is_text[:, column]] = text_array(cells[is_text[:, column], column])
    typed = (c for k, t in texts.items() if k not in verbatim for c in t[:_HEAD_ROWS] if c)
    notation = Notation(options.decimal or find_decimal(typed, "", origin), options.na_values)
    lines = np.arange(len(cells)) + head.start + 1
    return with_head(
        Grid("", values, origin=origin, texts=texts, lines=lines, notation=notation), head
    )


def _leading_blanks(row: list[Any]) -> int:
    return next((column for column, cell in enumerate(row) if cell != ""), len(row))


def _head_size(rows: list[list[Any]]) -> int:
    return min(_HEAD_ROWS, max(10, 20_000 // len(rows[0]))) if rows else 0
