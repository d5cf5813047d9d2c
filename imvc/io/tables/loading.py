"""Take files from their readers to numeric tables, named and with their samples in rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from imvc.core import progress
from imvc.core.errors import DataError, ParameterError, examples, suggest
from imvc.core.kinds import Kind
from imvc.inputs.annotated import by_feature_type
from imvc.inputs.categories import encode_all, raise_together
from imvc.inputs.frames import to_grid
from imvc.inputs.grid import Grid
from imvc.inputs.intake import with_options
from imvc.inputs.schema import ViewSchema, find_views, was_one_view
from imvc.inputs.table import Table
from imvc.io.contents import Contents, names_labels, selected
from imvc.io.files import find_reader, read_file
from imvc.io.manifest import Source
from imvc.io.options import ReadOptions
from imvc.io.results.writers import unescape
from imvc.io.tables.draft import Draft
from imvc.io.tables.layout import settle, without_empty_columns
from imvc.io.tables.long import is_long, pivot


def read_tables(
    sources: Sequence[Source], transpose: bool | Sequence[str] | None, like: Sequence[ViewSchema]
) -> list[Contents]:
    """Return what each file holds. `like` is a model's schema, or empty."""
    everywhere = transpose if isinstance(transpose, bool) else None
    levels = tuple(column for view in like for column in view.categories)
    files, drafts, failures = [], [], []
    for done, source in enumerate(sources):
        progress.report(f"reading {source.path.name}", done, len(sources))
        options = replace(source.options, categorical=source.options.categorical + levels)
        turn = everywhere if options.transpose is None else options.transpose
        try:
            contents = read_file(source.path, replace(options, transpose=turn))
            options = replace(options, transpose=contents.transpose if turn is None else turn)
            tables = _named_views(contents, source, like)
            drafts.append([d for t in tables for d in as_drafts(t, options, contents.oriented)])
            files.append(replace(contents, tables=[]))
        except DataError as error:
            failures.append(error)
    raise_together(failures)
    _name(sources, drafts)
    flat = [draft for own in drafts for draft in own]
    if transpose is not None and not isinstance(transpose, bool):
        _mark_transposed(flat, [transpose] if isinstance(transpose, str) else transpose)
    _check_column_names(sources, flat, like)
    _pick_columns(flat)
    for draft in flat:
        grid, options = draft.grid, draft.options
        draft.grid = grid.without_columns(grid.positions(set(options.drop) - {options.id_column}))
    grids = [
        _with_options(grid, draft.options)
        for grid, draft in zip(settle(flat, like), flat, strict=True)
    ]
    if like:
        matched = find_views(like, grids, range(len(grids)), len(grids))
        grids = list(map(ViewSchema.prepare, matched, grids, strict=True))
    for grid in grids:
        if not grid.values.shape[0] and not like:
            raise DataError(f"{grid.label} is empty: it has no samples. Leave it out.")
    encoded = iter(encode_all(grids, [draft.options.drop_unusable for draft in flat]))
    for contents, own in zip(files, drafts, strict=True):
        contents.tables = [_remarked(next(encoded)) for _ in own]
    return files


def _named_views(contents: Contents, source: Source, like: Sequence[ViewSchema]) -> list[Table]:
    """Split tables by the types of their features, which then name the views."""
    stem = find_reader(source.path)[1]
    tables: list[Table] = []
    for table in contents.tables:
        if not isinstance(table, Grid) or table.feature_types is None or was_one_view(like, table):
            tables.append(table)
        else:
            views = by_feature_type(replace(table, name=table.name * (table.name != stem)))
            tables += [replace(view, name=view.name or stem) for view in views]
    return tables


def as_drafts(table: Table, options: ReadOptions, oriented: bool = False) -> list[Draft]:
    """Return a reader's table as a draft, or a long table as one for each view."""
    is_open = isinstance(table, Grid) and table.ids is None
    grid = to_grid(table.name, table, table.origin)
    if is_open:
        grid = without_empty_columns(grid)
    if is_open and grid.feature_names is not None:
        names = unescape(grid.feature_names)
        grid = replace(grid, feature_names=names)
        if is_long(list(names[:6])):
            views = {view.name or grid.name: view for view in pivot(grid, options)}
            if not views:
                raise DataError(f"{grid.label} is empty: it has no samples. Leave it out.")
            return [
                Draft(replace(views[name], name=name), options, False, False)
                for name in selected(grid.label, views, options.select)
            ]
    is_square = options.kind not in (None, "features") or grid.kind is not Kind.FEATURES
    return [Draft(grid, options, is_open, not oriented and not is_square)]


def _name(sources: Sequence[Source], drafts: Sequence[Sequence[Draft]]) -> None:
    """Give every view a name of its own, adding as little of its file's path as that takes."""
    named = [(s, d, len(own)) for s, own in zip(sources, drafts, strict=True) for d in own]
    names = [
        (s.name if n == 1 else f"{s.name}/{d.grid.name}") if s.name else d.grid.name
        for s, d, n in named
    ]
    longer = [
        f"{s.path.resolve().parent.name}/{name}"
        if name == (stem := find_reader(s.path)[1])
        else f"{stem}/{name}"
        for (s, _, _), name in zip(named, names, strict=True)
    ]
    for fallback in (longer, [f"{name}#{place + 1}" for place, name in enumerate(names)]):
        counts = Counter(names)
        names = [b if counts[a] > 1 else a for a, b in zip(names, fallback, strict=True)]
    for (_, draft, _), name in zip(named, names, strict=True):
        draft.grid = replace(draft.grid, name=name)


def _mark_transposed(drafts: Sequence[Draft], names: Sequence[str]) -> None:
    for name in map(str, names):
        meant = [d for d in drafts if name in (d.grid.name, d.grid.origin)]
        if not meant:
            known = [draft.grid.name for draft in drafts]
            raise ParameterError(
                f"There is no view {name!r} to transpose.{suggest(name, known)} "
                f"The views are {examples(known, 12)}."
            )
        for draft in meant:
            draft.options = replace(draft.options, transpose=True)


def _check_column_names(
    sources: Sequence[Source], drafts: Sequence[Draft], like: Sequence[ViewSchema]
) -> None:
    """A column that an option names must be in some table; a misspelt one would do nothing."""
    wanted = {
        name
        for options in (source.options for source in sources)
        for name in (options.id_column, *(() if like else options.drop + options.categorical))
        if name is not None
    }
    if not wanted:
        return
    known: set[str] = set()
    for grid in (draft.grid for draft in drafts):
        known.update(map(grid.column_name, range(grid.values.shape[1])))
        known.update(grid.texts.get(0, ()) if grid.ids is None else grid.ids)
    if unknown := sorted(wanted - known):
        names = [name for name in known if isinstance(name, str)]
        near = [name for name in names if name.lower() == unknown[0].lower()] or names[:5000]
        raise DataError(f"No file has a column named {unknown[0]!r}.{suggest(unknown[0], near)}")


def _pick_columns(drafts: Sequence[Draft]) -> None:
    """Apply the option `columns` to each table in whose header it is found."""
    unused = {draft.options.columns for draft in drafts if draft.options.columns}
    for draft in drafts:
        grid, pattern = draft.grid, draft.options.columns
        if not pattern or grid.feature_names is None:
            continue
        labels = [each.column for each in replace(draft).candidates[:1]]
        found = [re.search(pattern, name) for name in grid.feature_names]
        picked = {c: match for c, match in enumerate(found) if match and c not in labels}
        if not picked:
            continue
        unused.discard(pattern)
        names = grid.feature_names.copy()
        for column, match in picked.items():
            names[column] = (match[1] if match.re.groups else None) or names[column]
        if others := set(range(len(names))).difference(picked, labels):
            grid = grid.noting(f"`columns=...` picked {len(picked):,} of {len(names):,} columns.")
        draft.grid = replace(grid, feature_names=names).without_columns(others)
    if unused:
        raise DataError(f"No file has a column that matches {unused.pop()!r}. Check `columns=...`.")


def _with_options(grid: Grid, options: ReadOptions) -> Grid:
    # After transposing, other names are the columns'. Numbers have been dropped already.
    drop = () if grid.feature_names is None else options.drop
    grid = with_options(
        grid, drop, options.categorical, options.na_values, options.zero_rows_missing
    )
    return replace(grid, kind=Kind(options.kind or grid.kind))


def _remarked(table: Table) -> Table:
    """Point out what is read as features but may be meant otherwise."""
    values, notes = table.values, list(table.notes)
    names = table.feature_names if table.feature_names is not None else ()
    ends = [*names[:2], *names[-2:], *table.categories]
    if answers := {name for name in ends if len(name) > 2 and names_labels(name)}:
        notes.append(
            f"{table.label}: the column {examples(answers)} counts as a feature. "
            "If it holds the true classes, leave it out with `drop=[...]`."
        )
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        notes.append(
            f"{table.label} repeats the feature names {examples(repeated)}. New samples must have "
            "their features in the same order."
        )
    if table.kind is Kind.FEATURES and values.shape[0] == values.shape[1] > 2:
        corner = values[:100, :100]
        if not sparse.issparse(corner) and np.allclose(corner, corner.T, equal_nan=True):
            notes.append(
                f"{table.label} is square and symmetric, and is read as features. If it is a "
                "kernel or a distance matrix, say so with `kind=...` or in a manifest."
            )
    return replace(table, notes=tuple(notes))
