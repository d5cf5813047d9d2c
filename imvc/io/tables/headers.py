"""Find where a table starts among the first rows of a text file or a sheet, and its header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from imvc.core.errors import DataError
from imvc.inputs.cells import MISSING, MISSING_AMONG_NUMBERS, looks_numeric
from imvc.inputs.id_columns import names_features
from imvc.inputs.ids import names_ids
from imvc.io.options import ReadOptions
from imvc.io.tables.long import is_long

Row = Sequence[str]

_PADDED = re.compile(r"0\d+")
_BLANKS = frozenset(MISSING)
# Judging a header needs only so many of its columns, and of the rows below it.
_COLUMNS, _ROWS = 100, 30


@dataclass(frozen=True)
class Head:
    """How a table begins.

    Attributes
    ----------
    start, width : int
        The position of the first data row, and the number of columns.
    kept : list of int or None
        The columns to read, if not all. `names` and `verbatim` then refer to these.
    verbatim : list of int or None
        The columns to keep as text, where the format says which.
    """

    start: int
    width: int
    names: list[str] | None
    notes: list[str]
    verbatim: list[int] | None = None
    kept: list[int] | None = None


def is_comment(row: Row) -> bool:
    """Tell a comment from a row whose ID happens to begin with ``#``."""
    first = row[0].strip() if row else ""
    if first[:1] != "#" or first in _BLANKS:
        return False
    return first[1:2] in ("", " ", "#") or not _has_numbers(row[1:])


def find_head(rows: Sequence[Row], origin: str, options: ReadOptions) -> Head:
    """Skip titles and comments, and tell a header from a first row of data."""
    used = [i for i, row in enumerate(rows) if _filled(row)]
    while len(used) > 1 and is_comment(rows[used[0]]):
        used.pop(0)
    if not used:
        raise DataError(f"{origin} is empty. Export it again, or leave it out.")
    top = _table_top([rows[i] for i in used[: 2 * _ROWS]])
    if options.header is False or not _is_header([rows[i] for i in used[top:]], options):
        # With no header, a short row that holds numbers is data with gaps, not a title.
        top = next((t for t in range(top) if _has_numbers(rows[used[t]])), top)
        return _without_header(rows, used[top], options, origin)
    notes = [f"{origin}: the table starts at row {used[top] + 1}."] if top else []
    header, start = [cell.strip() for cell in rows[used[top]]], used[top] + 1
    body = [rows[i] for i in used[top + 1 : top + _ROWS]]
    if len(body) > 1 and _is_units(body[0], body[1]):
        start = used[top + 1] + 1
        notes.append(f"{origin}: row {start} holds units, and was left out.")
        body.pop(0)
    extent = max(map(_extent, body), default=0)
    if body and _usual_length(body) == len(header) + 1 and extent > _extent(header):
        header.insert(0, "")  # R names every column but that of the row names.
    names = header[: max(_extent(header), extent)]
    if options.header is None and all(map(looks_numeric, names[:_COLUMNS])):
        notes.append(
            f"{origin}: its first row was read as a header; if it is data, use `header=False`."
        )
    return Head(start, len(names), names, notes)


def verbatim_columns(head: Head, body: Sequence[Row], options: ReadOptions) -> list[int]:
    """Return the columns that may hold IDs or levels, where ``007`` must not become 7."""
    if head.verbatim is not None:
        return head.verbatim
    rows = [row for row in body[:_ROWS] if len(row) >= head.width and _filled(row)]
    named = {options.id_column, *options.categorical}
    names = head.names or [str(column + 1) for column in range(head.width)]
    if is_long(names):
        return [column for column, name in enumerate(names) if name.lower() != "value"]
    columns = {
        column
        for column, name in enumerate(names)
        if name in named or (names_ids(name) and 2 * len({r[column] for r in rows}) > len(rows))
    }
    columns |= {c for row in rows for c, cell in enumerate(row[:4]) if _PADDED.fullmatch(cell)}
    first = next((column for column, name in enumerate(names) if name), 0)
    for column in {0, max(first - 1, 0)}:
        cells = [row[column].strip() for row in rows]
        if options.ids or not any(looks_numeric(c) and not c.isdigit() for c in cells):
            columns.add(column)
    return sorted(column for column in columns if column < head.width)


def _table_top(rows: Sequence[Row]) -> int:
    widest = max(map(_filled, rows))
    top = next(i for i, row in enumerate(rows) if _filled(row) > min(0.6 * widest, widest - 2))
    if widest == 2 and len(rows[top]) > 1 and _extent(rows[top]) == 1 and top + 1 < len(rows):
        top += _is_word(rows[top][0].strip()) and not names_ids(rows[top][0].strip())
    # A title or a row of group names is followed by a fuller row of names, and then by numbers.
    for below in range(top + 1, len(rows) - 1):
        cells = [cell.strip() for cell in rows[below][:_COLUMNS] if cell.strip()]
        if not all(map(_is_word, cells)):
            break
        is_fuller = _filled(rows[below]) > _filled(rows[top])
        has_no_corner = not rows[top][0].strip() and _filled(rows[top]) == widest - 1
        has_ids = names_ids(rows[below][0].strip()) and len(cells) > 1
        is_better = (is_fuller and not has_no_corner) or (has_ids and not names_ids(rows[top][0]))
        if is_better and _has_numbers(rows[below + 1][1:]):
            top = below
    return top


def _is_header(rows: Sequence[Row], options: ReadOptions) -> bool:
    first, body = [cell.strip() for cell in rows[0][:_COLUMNS]], rows[1:_ROWS]
    if options.header or options.id_column in first or names_ids(first[0]):
        return True
    if not body:
        return not _has_numbers(first)
    if _usual_length(body) == len(rows[0]) + 1 and max(map(_extent, body)) > len(rows[0]):
        return True
    columns = [[row[c].strip() for row in body if len(row) > c] for c in range(len(first))]
    numeric = [
        2 * sum(map(looks_numeric, cells)) > sum(c != "" for c in cells) for cells in columns
    ]
    words = [c for c, cell in enumerate(first) if _is_word(cell)]
    numbers = [cell for cell in first if looks_numeric(cell)]
    all_whole, all_differ = all(map(str.isdigit, numbers)), len(set(numbers)) == len(numbers)
    counts = all_whole and _are_counted(numbers)
    all_differ = all_differ or counts
    if over_numbers := sum(numeric[c] for c in words):
        # One word in a row of measurements is a stray cell; among years it is a name.
        return over_numbers > len(numbers) or (all_differ and (all_whole or _ascend(numbers)))
    if not numbers:
        return bool(words) and not any(first[c] in columns[c] for c in words)
    # Names that are numbers: the IDs of a transposed table, years, or pandas' 0, 1, 2.
    if not all_differ or len(numbers) < len(first[: _extent(first)]) - 1:
        return False
    if names_features(first[0]) or (first[0] == "" and _are_labels(columns[0])):
        return True
    below = [cell for cells in columns[1:] for cell in cells if looks_numeric(cell)]
    over_fractions = 2 * sum(not cell.lstrip("-").isdigit() for cell in below) > len(below)
    if not all_whole:
        return False
    if numbers[:1] == ["0"] and len(numbers) > 1:
        # Data rarely begins at 0 and ascends, unless its values are that small.
        small = sum(cell.isdigit() and int(cell[:9]) <= len(numbers) for cell in below)
        if (counts and 10 * small < len(below)) or (over_fractions and _ascend(numbers, 3)):
            return True
    return (counts + over_fractions) * len(numbers) >= (4 if counts else 6)


def _are_counted(numbers: Sequence[str]) -> bool:
    """Tell whether these are 0, 1, 2..., perhaps starting again where tables were pasted."""
    if not numbers or numbers[0] not in ("0", "1"):
        return False
    steps = [b == str(int(a[:9]) + 1) for a, b in pairwise(numbers)]
    restarts = [b for b, step in zip(numbers[1:], steps, strict=True) if not step]
    runs_are_long = all(steps[:1]) and len(set(numbers)) > 2 * len(restarts)
    return runs_are_long and set(restarts) <= {numbers[0]}


def _without_header(rows: Sequence[Row], start: int, options: ReadOptions, origin: str) -> Head:
    width = _usual_length([row for row in rows[start : start + _ROWS] if _filled(row)])
    above = [cell.strip() for cell in rows[start - 1]] if start else []
    if above and is_comment(above) and options.header is not False:
        # NumPy and others write the header as the last comment.
        names = above[1:] if above[0] == "#" and len(above) > width else above
        if _filled(names) == len(names) == width > 1:
            return Head(start, width, [names[0].lstrip("# "), *names[1:]], [])
    if not any(map(_filled, rows[:start])):
        # A first row of empty cells is a sample that lacks the view.
        start = next((i for i in range(start) if len(rows[i]) == width), start)
    note = f"{origin} was read as having no header; if its first row is one, use `header=True`."
    return Head(start, width, None, [note] if options.header is None else [])


def _is_units(row: Row, below: Row) -> bool:
    pairs = zip(row[:_COLUMNS], below, strict=False)
    over_numbers = any(_is_word(a.strip()) and looks_numeric(b.strip()) for a, b in pairs)
    return (
        row[0].strip().lower() in ("", "unit", "units")
        and not _has_numbers(row)
        and (over_numbers or set(map(str.strip, row)) == {"", "-"})
    )


def _ascend(numbers: Sequence[str], fewest: int = 6) -> bool:
    return len(numbers) >= fewest and list(numbers) == sorted(
        numbers, key=lambda n: (len(n.split(".")[0]), n)
    )


def _are_labels(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(c.isdigit() or _is_word(c) for c in cells)


def _is_word(cell: str) -> bool:
    is_blank = cell in _BLANKS or cell.lower() in MISSING_AMONG_NUMBERS
    return not is_blank and not looks_numeric(cell)


def _has_numbers(row: Row) -> bool:
    return any(looks_numeric(cell.strip()) for cell in row[:_COLUMNS])


def _filled(row: Row) -> int:
    return len(row) - row.count("") if any(map(str.strip, row)) else 0


def _extent(row: Row) -> int:
    return next((c + 1 for c in reversed(range(len(row))) if row[c].strip()), 0)


def _usual_length(rows: Sequence[Row]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]
