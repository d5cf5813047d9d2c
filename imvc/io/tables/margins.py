"""Leave out what surrounds a matrix of measurements: descriptions, annotations and summaries."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product, takewhile

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError, examples
from imvc.inputs.grid import Grid
from imvc.inputs.id_columns import names_features
from imvc.io.tables.draft import Labels
from imvc.io.tables.looks import Look, look_of, stem
from imvc.numerics.types import Array

_DESCRIBES_FEATURES = re.compile(
    r"((gene|transcript|exon|feature|probe|row|effective|eff|median|average|avg) ?)?"
    r"(description|name|chr|chrom|chromosome|seqnames|start|end|stop|pos|position|strand|length"
    r"|width|size|cytoband|locus id|units?|(bio)?type|gc( ?(content|percent|pct))?|taxonomy"
    r"|retention time|log ?2? ?(fc|fold ?change|cpm)|fold change|lfc ?se|base ?mean|ave ?expr|mean"
    r"|median|variance|total|fdr|(adj |residual )?[pq] ?val(ue)?s?( adj)?|p ?adj)",
    re.I,
)
# Among names or initials, these could be samples.
_ABBREVIATION = re.compile(r"m ?z|rt|mass|mw|fc|stat|sd|std|var|cv|mad|min|max|sum|score", re.I)
_DESCRIBES_SAMPLES = re.compile(
    r"(batch|group|class|label|condition|treatment|(sub)?type|cluster|plate|dose|time|age|sex"
    r"|gender|stage|grade|(injection |run )?order|replicate)s?",
    re.I,
)
# What STAR and HTSeq write for the reads that they assign to no gene.
COUNTING_SUMMARIES = (
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("no_feature", "too_low_aQual", "not_aligned", "alignment_not_unique"),
)
_TOTAL = re.compile(r"((grand|column|overall) )?(totals?|sum|mean|average|avg)(?![\w-])|$", re.I)
_STATISTIC = re.compile(
    r"(median|min(imum)?|max(imum)?|s\.?d\.?|st\.? ?d(ev)?|sem|count|n):?", re.I
)
_MARGIN = 40


def without_feature_descriptions(grid: Grid, others: Sequence[Labels], ask: bool) -> Grid:
    """Keep the samples' columns, in a table with features in rows.

    `others` are the other views' IDs. With `ask`, a column that is unlike the samples' and is
    no known description is an error.
    """
    n_columns = grid.values.shape[1]
    is_numeric = 2 * len(grid.texts) < n_columns
    are_codes = grid.feature_names is not None and look_of(grid.feature_names) >= Look.SERIES
    edges = {*range(min(_MARGIN, n_columns)), *range(max(n_columns - _MARGIN, 0), n_columns)}
    described = [
        column
        for column in sorted(edges.union(grid.texts if is_numeric else ()))
        if names_features(name := grid.column_name(column))
        or _DESCRIBES_FEATURES.fullmatch(words := re.sub(r"[\W_]+", " ", name).strip())
        or (are_codes and _ABBREVIATION.fullmatch(words))
        or (is_numeric and column in grid.texts and _holds_words(grid, column))
        if not any(name in side.cells for side in others)
    ]
    if described:
        names = examples(map(grid.column_name, described), 12)
        grid = grid.noting(f"left out {names}, which describe features.").without_columns(described)
    if ask and (odd := _unlike_the_rest(grid, others)):
        raise DataError(
            f"{grid.label} has its samples in columns, but {examples(odd, 12)} look unlike their "
            "IDs, and no other view has them. If they describe the features, leave them out "
            "with `drop=[...]`; if all columns are samples, `columns='.'` keeps them."
        )
    return grid


def _holds_words(grid: Grid, column: int) -> bool:
    numbers, is_word = grid.column_numbers(column)
    return bool(is_word.sum() > 0.9 * (is_word | ~np.isnan(numbers)).sum() > 0)


def _unlike_the_rest(grid: Grid, others: Sequence[Labels]) -> list[str]:
    """Return the names at either end of a header whose other names are IDs of one form."""
    names = [] if grid.feature_names is None else grid.feature_names.tolist()
    forms = list(map(_form, names[:: len(names) // 1000 + 1]))
    usual, count = Counter(forms).most_common(1)[0] if forms else ("", 0)
    if count < max(6, 0.6 * len(forms)) or "9" not in usual:
        return []
    stems = {stem(name) for name in names[: 10 * _MARGIN] if _form(name) == usual}
    odd: list[str] = []
    for run in (names, reversed(names)):
        for name in run:
            if _form(name) == usual or stem(name) in stems:
                break
            odd.append(name)
    alone = (Labels(np.array([name], dtype=object)) for name in odd)
    return [each.cells[0] for each in alone if not any(map(each.overlap, others))]


def _form(name: str) -> str:
    """Return a name's separators, and 9 if it has a digit."""
    return re.sub(r"[^\W_]+", "", name) + "9" * any(map(str.isdigit, name))


def without_sample_annotations(grid: Grid, kept: Sequence[str]) -> Grid:
    """Leave out what were rows of words, or rows such as ``dose`` above, in a matrix of genes."""
    n_columns = grid.values.shape[1]
    worded = {column for column in grid.texts if _holds_words(grid, column)}
    if len(worded) > 1 + n_columns / 4:
        return grid
    top = [
        column
        for column in range(min(_MARGIN, n_columns // 2))
        if column in worded or _DESCRIBES_SAMPLES.fullmatch(grid.column_name(column))
    ]
    # Numbers between two annotations are one too, unless the matrix has begun before them.
    first_run = np.split(top, np.flatnonzero(np.diff([-1, *top]) > 3))[0]
    block = sorted(worded.union(range(max(first_run, default=-1) + 1)))
    block = [column for column in block if grid.column_name(column) not in kept]
    if not block:
        return grid
    names = examples(map(grid.column_name, block), 12)
    note = f"left out the rows {names}, which annotate the samples; `categorical=...` keeps one."
    return grid.noting(note).without_columns(block)


def without_totals(grid: Grid) -> Grid:
    """Leave out the last or first rows, if they are named as summaries and one of them is one."""
    for step in () if sparse.issparse(grid.values) else (-1, 1):
        assert grid.ids is not None
        count = _count_summaries(grid.ids[::step], grid.values[::step])
        grid = without_summary_rows(grid, (np.arange(len(grid.ids)) < count)[::step])
    return grid


def _count_summaries(ids: Array, values: Array) -> int:
    names = map(str, ids[: min(_MARGIN, max(len(ids) - 2, 0))])
    named = list(takewhile(lambda name: _TOTAL.match(name) or _STATISTIC.fullmatch(name), names))
    # The innermost may be a sample, such as Max.
    for count in range(len(named), 0, -1):
        sums, sizes = np.nansum(values[count:], axis=0), (~np.isnan(values[count:])).sum(axis=0)
        for row, summary in product(values[:count], (sums, sums / np.maximum(sizes, 1))):
            given = ~np.isnan(row)
            if given.any() and np.allclose(row[given], summary[given], 1e-3, 0.01):
                return count if any(map(_TOTAL.match, named[:count])) else 0
    return 0


def names_summaries(labels: Array) -> Array:
    """Mark the labels that no gene or protein has, and a row of totals or means does."""
    return np.array([bool(label and _TOTAL.match(label)) for label in labels], dtype=bool)


def without_summary_rows(grid: Grid, is_summary: Array) -> Grid:
    """Leave out these rows, and say so."""
    if grid.ids is None or not is_summary.any():
        return grid
    note = f"left out {examples(grid.ids[is_summary], 8)}, since summaries are not measurements."
    return grid.noting(note).only_rows(~is_summary)


def without_counting_summaries(grid: Grid) -> Grid:
    """Leave out the counts of reads that belong to no feature."""
    names = () if grid.feature_names is None else grid.feature_names
    if not (found := set(COUNTING_SUMMARIES).intersection(names)):
        return grid
    columns = grid.positions(found | {"ambiguous"})
    listed = examples(map(grid.column_name, columns), 5)
    return grid.noting(f"left out {listed}, which count unassigned reads.").without_columns(columns)
