"""Read CSV, TSV and white-space tables, also compressed.

The first lines settle the layout. A regular body then goes to Arrow's parser; any other is read
in chunks, which also finds the line to blame.
"""

import csv
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from imvc.core.errors import DataError
from imvc.core.memory import require_memory
from imvc.inputs.cells import Notation
from imvc.inputs.grid import Grid
from imvc.io.formats.arrow import from_arrow, to_objects
from imvc.io.formats.compression import expanded_size, is_compressed, open_bytes, open_text
from imvc.io.formats.dialect import WHITE_SPACE, find_decimal, find_separator
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row, find_head, is_comment, verbatim_columns

MAX_LINE_CHARACTERS = 2**26
_HEAD_CHARACTERS, _HEAD_LINES = 2**16, 6
_CHUNK_CHARACTERS = 2**21
# Arrow pays for every column in every block, so wider tables are parsed as one long column.
_ARROW_MAX_COLUMNS = 500
_MAX_LABEL_COLUMNS = 16
_DECOMPRESSED_BLOCK = 2**24
_QUOTED = re.compile(r'^"([^"]*)"$')
_CELL_LIMIT_LOCK = threading.Lock()
_ADVICE = "Split it, or keep fewer columns."


FindHead = Callable[[Sequence[Row], str], Head | None]


@dataclass(frozen=True)
class _Format:
    """What the first lines showed. `width` counts the columns that are read, `length` all."""

    origin: str
    separator: str
    notation: Notation
    width: int
    verbatim: list[int]
    length: int
    kept: list[int] | None
    worded: Sequence[int] = ()


def read_text(path: Path, options: ReadOptions) -> list[Grid]:
    """Read one plain table."""
    return [read_table(path, options, partial(find_head, options=options))]


def read_table(
    path: Path,
    options: ReadOptions,
    head_of: FindHead,
    is_outside: Callable[[str], bool] | None = None,
) -> Grid:
    """Read a table of any text format.

    `head_of` gets the first rows and the file's name, and returns None to be given more rows.
    `is_outside` sees each line once, in order, and tells whether to pass over it.
    """
    size = expanded_size(path)
    with _open_lines(path, options) as file:
        file = ("\n" if is_outside(line) else line for line in file) if is_outside else file
        lines = _first_lines(file)
        hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        lines[:1] = ["\n"] if hint else lines[:1]
        separator = options.separator or (hint[1] if hint else find_separator(lines))
        while True:
            rows, ends = _records(lines, iter(()), separator)
            if head := head_of(rows, str(path)):
                break
            if not (more := list(islice(file, len(lines)))):
                raise EOFError("it ends within its header")
            lines += more
        body, skipped = rows[head.start :], ends[head.start - 1] if head.start else 0
        form = _format(head, body, separator, options, str(path))
        grid = None
        if sum(map(len, lines)) >= _HEAD_CHARACTERS:
            n_rows = size * len(rows) / sum(map(len, lines))
            require_memory(n_rows * (16 * form.width + 64 * len(form.worded)), str(path), _ADVICE)
            if not is_outside and _is_utf8(path, options):
                grid = _read_with_arrow(path, form, lines[skipped:], body[:-1], skipped)
        grid = grid or _read_in_chunks(chain(lines[skipped:], file), form, skipped)
    return with_head(grid, head)


def _format(
    head: Head, body: list[list[str]], separator: str, options: ReadOptions, origin: str
) -> _Format:
    verbatim, kept = verbatim_columns(head, body, options), head.kept
    rows = [_projected(row, kept) for row in body] if kept else body
    # Columns that are not read may be the only ones to show the decimal mark.
    labels = {kept[column] for column in verbatim} if kept else set(verbatim)
    shown = [] if kept and len(labels) == len(kept) else body
    cells = (c for row in shown for i, c in enumerate(row[:2000]) if i not in labels)
    notation = Notation(
        options.decimal or find_decimal(cells, separator, origin), options.na_values
    )
    width = len(kept) if kept else head.width
    form = _Format(origin, separator, notation, width, verbatim, head.width, kept)
    first = min(width, _ARROW_MAX_COLUMNS)
    top = [row[:first] for row in rows if len(row) >= width]
    probe = replace(form, width=first, verbatim=[column for column in verbatim if column < first])
    return replace(form, worded=sorted({*verbatim, *_parse(top, probe).texts}))


def _projected(row: list[str], kept: list[int]) -> list[str]:
    return [row[column] if column < len(row) else "" for column in kept]


def _is_utf8(path: Path, options: ReadOptions) -> bool:
    if not path.is_file():
        return False
    with open_text(path, options.encoding) as file:
        return file.encoding.startswith("utf-8")


def with_head(grid: Grid, head: Head) -> Grid:
    """Give a grid the names and notes of its head."""
    names = None if head.names is None else np.array(head.names, dtype=object)
    return replace(grid, feature_names=names, notes=tuple(head.notes))


@contextmanager
def _open_lines(path: Path, options: ReadOptions) -> Iterator[Iterator[str]]:
    with open_text(path, options.encoding, newline="") as file:
        try:
            yield _bounded_lines(file, path)
        except csv.Error as error:
            raise DataError(
                f"{path} has a cell past the limit of {MAX_LINE_CHARACTERS:,} characters. "
                "Look for a quote that is never closed."
            ) from error
        except UnicodeError as error:
            raise DataError(
                f"{path} is not {options.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
                "encoding: `encoding='cp1252'` for Excel's plain CSV in Western Europe and America."
            ) from error


def _bounded_lines(file: IO[str], path: Path) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise DataError(f"{path} has a line past the limit of {len(line):,} characters.")
        if "\0" in line:
            raise DataError(
                f"{path} is not a text table, or is damaged: it holds zero bytes. Check that its "
                "ending names its format, or name its encoding, as in `encoding='utf-16-le'`."
            )
        yield line


def _first_lines(file: Iterator[str]) -> list[str]:
    lines: list[str] = []
    size = counted = 0
    for line in file:
        lines.append(line)
        if line[0] != "#":
            size, counted = size + len(line), counted + 1
        if size >= _HEAD_CHARACTERS and counted >= _HEAD_LINES:
            break
    return lines


def _records(
    lines: list[str], more: Iterable[str], separator: str
) -> tuple[list[list[str]], list[int]]:
    """Split lines into cells, and say how many lines each row has used up.

    A quoted cell that is still open at the last line goes on in `more`.
    """
    source: Iterable[str] = chain(lines, more)
    if separator == WHITE_SPACE:
        source = (line.replace("\t", " ").strip() + "\n" for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with _long_cells():
        while reader.line_num < len(lines):
            rows.append(next(reader))
            ends.append(reader.line_num)
    return rows, ends


@contextmanager
def _long_cells() -> Iterator[None]:
    """Let a cell be as long as a line. The csv module's limit is global, so it is put back."""
    with _CELL_LIMIT_LOCK:
        earlier = csv.field_size_limit(MAX_LINE_CHARACTERS)
        try:
            yield
        finally:
            csv.field_size_limit(earlier)


def _convert_options(form: _Format, types: dict[str, Any]) -> Any:
    return arrow_csv.ConvertOptions(
        column_types=types,
        include_columns=list(types),
        null_values=form.notation.missing,
        decimal_point=form.notation.decimal or ".",
    )


def _read_with_arrow(
    path: Path, form: _Format, lines: list[str], rows: list[list[str]], skipped: int
) -> Grid | None:
    """Return None if the table is not regular enough."""
    text, length = "".join(lines), len(rows[0]) if rows else 0
    is_padded = ' "' in text or (form.separator == WHITE_SPACE and re.search(r"\t|  ", text))
    if not form.length <= length <= _ARROW_MAX_COLUMNS or is_padded:
        return None
    if any(len(row) not in (0, length) for row in rows):
        return None
    read = list(map(str, form.kept or range(form.width)))
    types = {name: pa.string() if c in form.worded else pa.float64() for c, name in enumerate(read)}
    types |= dict.fromkeys(map(str, range(form.length, length)), pa.null())
    # An empty line becomes a row without an ID, which keeps the rows' numbers right.
    has_ids = 0 in form.worded and not any(row and row[0].strip().isdigit() for row in rows)
    with suppress(pa.ArrowException, UnicodeError):
        table = arrow_csv.read_csv(
            _decompressed(path) if is_compressed(path) else path,
            arrow_csv.ReadOptions(skip_rows=skipped, column_names=list(map(str, range(length)))),
            arrow_csv.ParseOptions(
                delimiter=form.separator,
                newlines_in_values=True,
                ignore_empty_lines=not has_ids and form.width > 1,
            ),
            _convert_options(form, types),
        ).select(read)
        lines_in_file = np.arange(len(table)) + skipped + 1
        return replace(from_arrow(table, form.origin), lines=lines_in_file, notation=form.notation)
    return None


def _decompressed(path: Path) -> pa.Buffer:
    text = pa.BufferOutputStream()
    with open_bytes(path) as file:
        while block := file.read(_DECOMPRESSED_BLOCK):
            text.write(block)
            require_memory(2 * text.tell(), str(path), _ADVICE)
    return text.getvalue()


def _read_in_chunks(file: Iterator[str], form: _Format, skipped: int) -> Grid:
    parts, numbers, size = [], [], 0
    while first := next(file, ""):
        lines = [first, *islice(file, _CHUNK_CHARACTERS // max(len(first), 8 * form.length))]
        if part := _parse_flat(lines, form):
            ends = kept = list(range(1, len(lines) + 1))
        else:
            rows, ends = _records(lines, file, form.separator)
            whole = {
                end: _whole_row(row, form, skipped + end)
                for row, end in zip(rows, ends, strict=True)
            }
            kept = [end for end in ends if whole[end]]
            part = _parse([whole[end] for end in kept], form)
        parts.append(part)
        numbers.append(np.array(kept, dtype=np.intp) + skipped)
        skipped, size = skipped + ends[-1], size + part.values.nbytes
        require_memory(size, form.origin, _ADVICE)
    parts = parts or [_parse([], form)]
    texts = {
        column: np.concatenate([p.texts.get(column, np.full(len(p.values), None)) for p in parts])
        for column in set().union(*(part.texts for part in parts))
    }
    values = np.concatenate([part.values for part in parts])
    return replace(
        parts[0], values=values, texts=texts, lines=np.concatenate(numbers or [np.arange(0)])
    )


def _whole_row(row: list[str], form: _Format, line: int) -> list[str]:
    """Return a row of the table's width, or an empty list for a line that is no row."""
    if form.kept and max(form.kept) < len(row) <= form.length:
        return _projected(row, form.kept)
    if len(row) == form.length:
        return row
    if not any(map(str.strip, row)):
        return [""] * form.width if form.width == 1 else []
    if len(row) > form.length and not any(map(str.strip, row[form.length :])):
        return _whole_row(row[: form.length], form, line)
    if is_comment(row):
        return []
    cause = "is cut short" if len(row) < form.length else "has a separator in an unquoted cell"
    raise DataError(
        f"{form.origin}, row {line} ({row[0]!r:.40}) has {len(row):,} cells, where the table has "
        f"{form.length:,}. Check whether it {cause}; if {form.separator!r} is not the separator, "
        "use `separator=...`."
    )


def _parse_flat(lines: list[str], form: _Format) -> Grid | None:
    """Parse rows of plain numbers, perhaps after a few labels, as one column; else return None."""
    separator, lead = form.separator, max(form.worded, default=-1) + 1
    if form.kept or lead > _MAX_LABEL_COLUMNS or form.width <= max(lead, 1):
        return None
    if separator == WHITE_SPACE:
        lines = [" ".join(line.split()) for line in lines]
    if any(line.count(separator) != form.width - 1 for line in lines):
        return None
    cut = [line.rstrip("\r\n").split(separator, lead) for line in lines]
    lines = [separator * lead + cells.pop() for cells in cut]
    cut = [[_QUOTED.sub(r"\1", c) if '"' in c else c for c in cells] for cells in cut]
    if any('"' in cell for cells in cut for cell in cells):
        return None
    # Arrow's threads may release their input last. Were that a Python object, they would need the
    # interpreter, and abort the process if it has begun to exit. So Arrow gets a copy of its own.
    cells = pa.BufferOutputStream()
    cells.write(separator.join([*lines, ""]).encode().replace(separator.encode(), b"\n"))
    with suppress(pa.ArrowInvalid):
        column = arrow_csv.read_csv(
            cells.getvalue(),
            arrow_csv.ReadOptions(column_names=["cells"], block_size=2**18),
            arrow_csv.ParseOptions(delimiter="\x01", ignore_empty_lines=False),
            _convert_options(form, {"cells": pa.float64()}),
        )[0]
        values = np.require(column.to_numpy(), requirements="W").reshape(len(lines), form.width)
        labels = _parse(cut, replace(form, width=lead))
        values[:, :lead] = labels.values
        return replace(labels, values=values)
    return None


def _parse(rows: list[list[str]], form: _Format) -> Grid:
    cells = pa.array(rows, pa.large_list(pa.large_string())).flatten()
    is_text = np.zeros((len(rows), form.width), dtype=bool)
    is_text[:, form.verbatim] = True
    values = np.full(is_text.shape, np.nan)
    rest = ~is_text
    values[rest], is_text[rest] = form.notation.parse(cells.filter(pa.array(rest.ravel())))
    worded = np.union1d(np.flatnonzero(is_text.any(axis=0)), form.verbatim).astype(int)
    found = np.full((len(worded), len(rows)), None)
    wanted = is_text[:, worded].T
    positions = (np.arange(len(rows)) * form.width + worded[:, None])[wanted]
    found[wanted] = to_objects(cells.take(positions))
    texts = dict(zip(worded.tolist(), found, strict=True))
    return Grid("", values, origin=form.origin, texts=texts, notation=form.notation)
