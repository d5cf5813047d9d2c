"""Settle each table's orientation and ID column, using what the other tables show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError, examples
from imvc.inputs.cells import text_array
from imvc.inputs.grid import Grid
from imvc.inputs.id_columns import Clue, names_features
from imvc.inputs.ids import names_ids
from imvc.inputs.schema import ViewSchema, source_columns
from imvc.io.results.writers import unescape
from imvc.io.tables.draft import Candidate, Draft, Labels
from imvc.io.tables.looks import Look, look_of
from imvc.io.tables.margins import (
    without_counting_summaries,
    without_feature_descriptions,
    without_sample_annotations,
    without_totals,
)
from imvc.io.tables.orientation import orient
from imvc.numerics.types import Array


def settle(drafts: Sequence[Draft], like: Sequence[ViewSchema] = ()) -> list[Grid]:
    """Return each table with its samples in rows, and with its IDs apart from its values."""
    known = set().union(*map(source_columns, like))
    drafts = [_as_trained(draft, known) for draft in drafts]
    turned, is_settled = orient(drafts)
    sides = [d.columns if turn else d.rows for d, turn in zip(drafts, turned, strict=True)]
    grids = []
    for position, (draft, turn) in enumerate(zip(drafts, turned, strict=True)):
        others = [side for other, side in enumerate(sides) if side and other != position]
        grid = _turned(draft, others) if turn else _upright(draft, others, drafts)
        grid = without_counting_summaries(grid)
        shape = f"{grid.values.shape[0]:,} samples x {grid.values.shape[1]:,} features"
        if turn:
            undo = "; if they are not, use `transpose=False`" * (draft.options.transpose is None)
            grid = grid.noting(f"read as {shape}. Its samples are in columns{undo}.")
        elif draft.can_turn and not is_settled[position] and draft.options.transpose is None:
            grid = grid.noting(
                f"read as {shape}. If the columns are samples, use `transpose=True`."
            )
        grids.append(grid)
    if any(d.grid.is_frame and d.candidates and d.candidates[0].clue is Clue.INDEX for d in drafts):
        grids = list(map(_with_row_numbers, grids))
    return _by_position(grids) if all(grid.ids is None for grid in grids) else grids


def _with_row_numbers(grid: Grid) -> Grid:
    """Beside a DataFrame that keeps some of the row numbers, a whole one is labelled by them."""
    if grid.ids is not None or not grid.is_frame:
        return grid
    return replace(grid, ids=text_array(np.arange(len(grid.values))))


def _as_trained(draft: Draft, known: set[str]) -> Draft:
    """The columns that a model knows show the orientation and the IDs of even a single row."""
    if not known or not draft.columns:
        return draft
    rows = draft.grid.column_text(0) if draft.is_open else draft.grid.ids
    across, down = (
        len(known.intersection(str(cell).casefold() for cell in cells))
        for cells in (
            [draft.corner, *draft.columns.cells],
            () if rows is None else rows[: 2 * len(known)],
        )
    )
    options = draft.options
    if options.transpose is None and across != down:
        options = replace(options, transpose=down > across)
    if across > down and options.ids is None:
        unknown = [
            c for c in draft.candidates if draft.grid.column_name(c.column).casefold() not in known
        ]
        if draft.corner.casefold() in known:
            options = replace(options, ids=None if unknown else False, categorical=(draft.corner,))
        elif not unknown or unknown[0].clue is Clue.NUMBERS:
            options = replace(options, ids=True)
    return replace(draft, options=options)


def _upright(draft: Draft, others: Sequence[Labels], drafts: Sequence[Draft]) -> Grid:
    chosen = _choose(draft, others, drafts)
    grid = draft.grid
    spare = [
        each.column
        for each in draft.candidates
        if each is not chosen
        and (each.clue in (Clue.COUNTER, Clue.INDEX) or names_ids(grid.column_name(each.column)))
    ]
    if spare:
        names = [grid.column_name(column) or "(row numbers)" for column in spare]
        grid = grid.noting(f"left out {examples(names)}, since IDs are not measurements.")
    if chosen is None:
        return grid.without_columns(spare)
    if chosen.clue is Clue.NUMBERS or (chosen.column and chosen.clue is not Clue.STATED):
        grid = grid.noting(f"the sample IDs are in column {grid.column_name(chosen.column)!r}.")
    grid = replace(grid, ids=unescape(chosen.labels.cells)).without_columns([chosen.column, *spare])
    return _only_samples(grid)


def _choose(draft: Draft, others: Sequence[Labels], drafts: Sequence[Draft]) -> Candidate | None:
    if not draft.candidates:
        # Words that repeat are levels, unless they are the other views' IDs.
        if draft.is_open and draft.options.ids is None and 0 in draft.grid.texts:
            labels = Labels(draft.grid.column_text(0))
            are_words = draft.grid.column_numbers(0)[1].all()
            if are_words and any(labels.overlap(other) >= 0.5 for other in others):
                return Candidate(0, Clue.LABEL, labels)
        return None
    grid, first = draft.grid, draft.candidates[0]
    if first.clue >= Clue.LABEL and len(draft.candidates) == 1:
        return first
    shares = [max(map(each.labels.overlap, others), default=0) for each in draft.candidates]
    labelled = [
        (share, each)
        for share, each in zip(shares, draft.candidates, strict=True)
        if each.clue >= Clue.LABEL
        or (each.clue is Clue.WORDS and (share >= 0.5 or (each.column == 1 and not draft.corner)))
    ]
    if labelled:
        best = max(share for share, _ in labelled)
        fitting = [each for share, each in labelled if 2 * share >= best]
        # A table of samples may list their patients first.
        return next((each for each in fitting if _all_differ(each.labels.cells)), fitting[0])
    if first.clue is Clue.COUNTER:
        return _counter(draft, drafts)
    if first.clue is Clue.INDEX:
        return first
    numbers = draft.candidates[-1]
    if numbers.clue is not Clue.NUMBERS:
        return None
    if grid.feature_names is not None and shares[-1] >= 0.5:
        named_alike = any(d is not draft and d.corner == draft.corner for d in drafts)
        cells = numbers.labels.cells
        if named_alike or (len(cells) >= 20 and _is_dense(cells)):
            return numbers
    if grid.feature_names is None and (
        len(grid.values) < 5 or not (shares[-1] >= 0.5 or _is_dense(numbers.labels.cells))
    ):
        return None
    if grid.values.shape[1] == 1:
        return None
    raise _ambiguous(grid, numbers.labels)


def _all_differ(cells: Array) -> bool:
    return len(set(filled := cells[cells != ""])) == len(filled)


def _ambiguous(grid: Grid, labels: Labels) -> DataError:
    return DataError(
        f"{grid.label}: its first column, {grid.column_name(0)!r}, holds numbers that differ "
        f"({examples(labels.cells)}), which could be IDs or a measurement. Use `ids=True` if they "
        "are IDs, or `ids=False` if they are not."
    )


def _is_dense(cells: Sequence[str] | Array) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return bool(numbers) and max(numbers) - min(numbers) < 3 * len(numbers)


def _counter(draft: Draft, drafts: Sequence[Draft]) -> Candidate | None:
    """Row numbers identify samples only beside true IDs, or if every table has the same ones."""
    own = draft.candidates[0]
    counters = [d for d in drafts if d.candidates and d.candidates[0].clue is Clue.COUNTER]
    if any(d.rows for d in drafts if d not in counters):
        return own
    same = all(d.rows and np.array_equal(d.rows.cells, own.labels.cells) for d in drafts)
    return own if same else None


def _turned(draft: Draft, others: Sequence[Labels]) -> Grid:
    grid = draft.grid
    if draft.is_open and grid.values.shape[1]:
        first = draft.candidates[0] if draft.candidates else None
        if first and first.clue is Clue.NUMBERS:
            if grid.feature_names is not None and not others:
                raise _ambiguous(grid, first.labels)
            is_sample = any(draft.corner in side.cells for side in others)
            first = None if is_sample or grid.feature_names is None else first
        if first:
            counters = [c.column for c in draft.candidates if c.clue in (Clue.COUNTER, Clue.INDEX)]
            grid = replace(grid, ids=unescape(first.labels.cells))
            grid = grid.without_columns([first.column, *counters])
        grid = without_feature_descriptions(grid, others, ask=not draft.options.columns)
        if grid.ids is not None:
            grid = grid.only_rows(~_blank_rows(grid, grid.ids == ""))
    elif grid.lines is not None:
        grid = without_feature_descriptions(grid, others, ask=False)
    grid = (grid if grid.ids is None else without_totals(grid)).transposed()
    if grid.feature_names is not None and _lists_genes(draft, grid.feature_names):
        grid = without_sample_annotations(grid, draft.options.categorical)
    return grid if grid.ids is None else _only_samples(grid)


def _lists_genes(draft: Draft, rows: Array) -> bool:
    """Tell a matrix of one assay from a transposed table of mixed variables."""
    if not draft.is_open:  # Its format says so; but there only words are no measurements.
        return draft.grid.lines is not None and bool(draft.grid.texts)
    return names_features(draft.row_title) or len(rows) > 100 or look_of(rows) is Look.FEATURES


def _blank_rows(grid: Grid, suspects: Array) -> Array:
    blank = suspects.copy()
    if blank.any() and not sparse.issparse(grid.values):
        blank[suspects] = np.isnan(grid.values[suspects]).all(axis=1)
        for cells in grid.texts.values():
            blank[blank] = ~cells[blank].astype(bool)
    return blank


def _only_samples(grid: Grid) -> Grid:
    """Leave out empty rows and rows of totals, and refuse any other row without an ID."""
    grid = without_totals(grid.only_rows(~_blank_rows(grid, np.asarray(grid.ids == ""))))
    if (unnamed := np.flatnonzero(grid.ids == "")).size:
        where = "a sample" if grid.lines is None else f"row {grid.lines[unnamed[0]]}"
        raise DataError(f"{grid.label}: {where} has values but no ID. Give it one, or delete it.")
    return grid


def _by_position(grids: list[Grid]) -> list[Grid]:
    """An empty row is a missing view here, unless the tables agree only without such rows."""
    typed = [grid.lines is not None and grid.values.shape[1] > 0 for grid in grids]
    blanks = [
        _blank_rows(grid, np.isnan(grid.values[:, 0]))
        if is_typed
        else np.zeros(grid.values.shape[0], dtype=bool)
        for grid, is_typed in zip(grids, typed, strict=True)
    ]
    end = max(np.flatnonzero(~blank).max(initial=-1) for blank in blanks) + 1
    kept = [np.arange(len(blank)) < end for blank in blanks]
    if min(map(len, blanks)) < end and len({(~blank).sum() for blank in blanks}) == 1:
        kept = [~blank for blank in blanks]
    grids = [grid.only_rows(rows) for grid, rows in zip(grids, kept, strict=True)]
    if len({grid.label.split(", ")[0] for grid in grids}) > 1:
        note = "The files have no sample IDs, so their rows are matched by position, from 0."
        grids[-1] = replace(grids[-1], notes=(*grids[-1].notes, note))
    return grids


def without_empty_columns(grid: Grid) -> Grid:
    """Leave out columns that have neither a name nor a value, as spreadsheets leave behind."""
    names, n_columns = grid.feature_names, grid.values.shape[1]

    def is_empty(column: int) -> bool:
        return bool(np.isnan(grid.values[:, column]).all()) and not any(grid.texts.get(column, ()))

    if names is not None:
        return grid.without_columns(filter(is_empty, np.flatnonzero(names == "").tolist()))
    width = next((c + 1 for c in reversed(range(n_columns)) if not is_empty(c)), n_columns)
    return grid.without_columns(range(width, n_columns))
