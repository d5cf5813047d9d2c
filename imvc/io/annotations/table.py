"""Read an annotation table, and join it to the samples by ID."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from imvc.core.errors import DataError, ParameterError, examples
from imvc.inputs.cells import text_array
from imvc.inputs.frames import to_grid
from imvc.inputs.grid import Grid
from imvc.inputs.ids import align, harmonize, names_ids
from imvc.inputs.sentinels import blanked
from imvc.io.annotations.columns import Column, UntestableError
from imvc.io.annotations.follow_up import FollowUp, check_names, listed, read_follow_up
from imvc.io.files import read_file
from imvc.io.options import ReadOptions
from imvc.io.results.writers import unescape
from imvc.io.tables.draft import Candidate, Clue, Draft, Labels
from imvc.io.tables.layout import settle
from imvc.io.tables.loading import as_drafts
from imvc.numerics.types import Array

MAX_COLUMNS = 2_000

Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Annotations:
    """What is known about some samples apart from their views. `read_annotations` makes it.

    Attributes
    ----------
    table : DataFrame, one row for each sample
        The columns that can be tested: floats for measurements, categoricals for classes.
    skipped : dict
        For each reason, the other columns that it applies to.
    follow_up : FollowUp or None
    covariates : tuple of str
        The columns of `table` that hazard ratios are adjusted for.
    notes : tuple of str
        What reading decided or noticed. They may quote sample IDs.
    batch : array of str or None
        Each sample's batch, as it is written in the column that was named for it.
    """

    table: pd.DataFrame
    skipped: dict[str, list[str]]
    follow_up: FollowUp | None
    covariates: tuple[str, ...]
    notes: tuple[str, ...]
    batch: Array | None = None

    def take(self, rows: Array) -> Annotations:
        """Return the annotations of the samples at these positions."""
        old = self.follow_up
        new = old and replace(old, time=old.time[rows], event=old.event[rows])
        batch = None if self.batch is None else self.batch[rows]
        return replace(self, table=self.table.iloc[rows], follow_up=new, batch=batch)

    def usable(self, names: Names) -> list[str]:
        """Return these names, refusing any that is not a column of `table`."""
        for name in listed(names):
            for reason, columns in self.skipped.items():
                if name in columns:
                    raise DataError(f"The annotation {name!r} cannot be used: {reason}.")
        check_names(listed(names), self.table.columns, "The annotation table")
        return list(dict.fromkeys(listed(names)))


def read_annotations(
    source: str | PathLike[str] | pd.DataFrame | pd.Series,
    samples: Any,
    *,
    survival: Names = None,
    event: Names = None,
    adjust: Names = None,
    classes: Names = None,
    batch: str | None = None,
    normalize_ids: bool = False,
    trim_ids: int | None = None,
    exact_ids: bool = False,
    **options: Any,
) -> Annotations:
    """Join a table about the samples to them by ID, and decide what each column is.

    Parameters
    ----------
    source : path or DataFrame
        Any table file that `imvc.read` takes, or a DataFrame indexed by sample ID.
    samples : Views, fitted model or list of IDs
    survival : list of str, or str with commas
        The columns ``TIME,EVENT``; or ``EVENT_TIME,FOLLOW_UP_TIME,EVENT`` for two times.
    event : list of str
        The values of EVENT that mean that it happened, where they do not say so themselves.
    adjust : list of str
        Covariates for the hazard ratios.
    classes : list of str
        Columns that hold classes, whatever they look like. So do a DataFrame's categoricals.
    batch : str
        The column that names each sample's batch. Pass the result's `batch` to a fit.
    normalize_ids, trim_ids, exact_ids, **options
        As in `imvc.read`.

    Examples
    --------
    >>> table = pd.DataFrame({"sex": list("fmfmff"), "site": "lung"}, index=list("abcdef"))
    >>> found = read_annotations(table, list("fedcba"))
    >>> list(found.table["sex"]), found.skipped
    (['f', 'f', 'm', 'f', 'm', 'f'], {'only one value': ['site']})
    """
    if (event or adjust) and not survival:
        raise ParameterError(
            "Event values and covariates belong to survival. Name its columns too."
        )
    ids = getattr(samples, "sample_ids_", getattr(samples, "sample_ids", samples))
    texts = text_array(ids)
    grid = _grid(source, texts, ReadOptions().updated(options))
    tables: list[Any] = [_as_grid(texts), grid]
    if normalize_ids or trim_ids:
        tables = harmonize(tables, normalize_ids, trim_ids)
    grid, rows = tables[1], _rows(tables, exact_ids)
    notes = list(grid.notes)
    if n_absent := np.count_nonzero(rows < 0):
        notes.append(f"{grid.label} has no row for {n_absent:,} of the {len(rows):,} samples.")
    declared = [*listed(classes), *([batch] if batch else ())]
    columns = _columns(grid, rows, {*declared, *grid.categorical})
    check_names(declared, columns, grid.label)
    follow_up = None
    if survival:
        values = text_array([event] if np.isscalar(event) else event or ())
        follow_up = read_follow_up(columns, listed(survival), list(values), grid.label)
    typed, sample_ids = {}, set(texts)
    skipped: dict[str, list[str]] = {}
    for name, column in columns.items():
        try:
            if follow_up and name in follow_up.columns:
                raise UntestableError("read as survival")
            typed[name], remark = column.typed(sample_ids)
            notes += [f"{grid.label}, column {name!r}: {remark}."] * bool(remark)
        except UntestableError as reason:
            skipped.setdefault(str(reason), []).append(name)
    table = pd.DataFrame(typed, index=pd.Index(ids, name="sample"))
    batches = columns[batch].texts if batch else None
    found = Annotations(table, skipped, follow_up, (), tuple(notes), batches)
    return replace(found, covariates=tuple(found.usable(adjust)))


def _as_grid(ids: Array) -> Grid:
    return Grid("views", np.empty((len(ids), 0)), ids, origin="the views")


def _grid(source: Any, ids: Array, options: ReadOptions) -> Grid:
    """Return the table with its samples in rows, and its IDs as text."""
    if isinstance(source, str | PathLike):
        grid = _from_file(Path(source).expanduser(), ids, options)
    elif isinstance(source, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(source)
        truths = frame.select_dtypes(["bool", "boolean"]).columns
        frame = frame.astype(dict.fromkeys(truths, object))
        grid = to_grid("annotations", frame, "The annotation table")
    else:
        raise ParameterError(
            f"Annotations are a path or a DataFrame indexed by sample ID; got {source!r:.80}."
        )
    if sparse.issparse(grid.values) or grid.values.shape[1] > MAX_COLUMNS:
        raise DataError(
            f"{grid.label} looks like a view: annotations are a dense table of at most "
            f"{MAX_COLUMNS:,} columns, with a row for each sample."
        )
    if not len(grid.values):
        raise DataError(f"{grid.label} is empty. Give it a row for each sample.")
    if grid.ids is None:
        # Only samples that have no IDs of their own go by position.
        if not np.array_equal(ids, text_array(range(len(grid.values)))):
            raise DataError(f"{grid.label} has no column of IDs like {examples(ids)}. Add one.")
        grid = replace(grid, ids=ids).noting("it has no IDs, so its rows are matched by position.")
    return replace(grid, ids=text_array(grid.ids), values=blanked(grid.values, options.na_values))


def _from_file(path: Path, ids: Array, options: ReadOptions) -> Grid:
    """Let the samples' IDs pick the sheet, the orientation and the column of IDs."""
    contents, samples = read_file(path, options), Labels(ids)
    drafts = [each for table in contents.tables for each in as_drafts(table, options)]
    _, draft = max(
        (reading for each in drafts for reading in _readings(each, samples)),
        key=lambda reading: reading[0],
    )
    grid = settle([draft, Draft(_as_grid(ids), ReadOptions(), False, False)])[0]
    if len(drafts) > 1:
        grid = grid.noting(f"the annotations are read from this one of {len(drafts)} tables.")
    return replace(grid, notes=(*contents.notes, *grid.notes))


def _readings(draft: Draft, samples: Labels) -> Iterator[tuple[int, Draft]]:
    """Yield each place where the IDs may be, with how many of the samples it would match."""

    def matches(side: Labels | None) -> int:
        if side is None:
            return 0
        return round(side.overlap(samples) * min(len(side.cells), len(samples.cells)))

    def stating(**options: Any) -> Draft:
        return replace(draft, options=draft.options.updated({"transpose": False} | options))

    yield 0 if draft.is_open else matches(draft.rows), stating()
    found = [(matches(each.labels), each) for each in _id_columns(draft)]
    # Row numbers match numeric IDs by accident, so they count only if no named column matches.
    found = [(n, each) for n, each in found if n and each.clue >= Clue.LABEL] or found
    best = max((n for n, _ in found), default=0)
    for column in [each.column for n, each in found if 2 * n >= best][:1]:
        name = draft.grid.column_name(column)
        yield best, stating(id_column=name) if column else stating(ids=True)
    yield matches(draft.columns) * draft.can_turn, stating(transpose=True)


def _id_columns(draft: Draft) -> list[Candidate]:
    """Return the reader's candidates, and any column of numbers that is named as IDs are."""
    grid, found = draft.grid, draft.candidates
    if not found or found[0].clue < Clue.STATED:
        others = sorted(
            set(range(grid.values.shape[1] * draft.is_open)) - {c.column for c in found}
        )
        named = (column for column in others if names_ids(grid.column_name(column)))
        found = found + [Candidate(c, Clue.LABEL, Labels(grid.column_text(c))) for c in named]
    return found


def _rows(tables: list[Any], exact: bool) -> Array:
    """Return each sample's row of the annotations, or -1."""
    (views, grid), (everyone, (samples, annotated)) = tables, align(tables, exact)
    rows = np.full(len(everyone), -1)
    rows[annotated] = np.arange(len(annotated))
    if (rows[samples] < 0).all():
        raise DataError(
            f"{grid.label} shares no sample ID with the views: it has {examples(grid.ids)}, and "
            f"they have {examples(views.ids)}. Write the IDs the same way in both."
        )
    return rows[samples]


def _columns(grid: Grid, rows: Array, declared: set[str]) -> Mapping[str, Column]:
    columns, seen = {}, Counter[str]()
    for position in range(grid.values.shape[1]):
        numbers, is_word = grid.column_numbers(position)
        if not grid.column_name(position) and (np.diff(numbers) == 1).all():
            continue  # Row numbers.
        name = grid.column_name(position) or f"column {position + 1}"
        seen[name] += 1
        words = np.full(len(numbers) + 1, "", dtype=object)
        if is_word.any():
            words[:-1][is_word] = unescape(text_array(grid.texts[position][is_word]))
        name += f" ({seen[name]})" * (seen[name] > 1)
        numbers = np.append(numbers.astype(float), np.nan)
        columns[name] = Column.of(name, numbers[rows], words[rows], name in declared)
    return columns
