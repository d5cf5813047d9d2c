"""What a reader returns.

A reader is a function ``read(path: Path, options: ReadOptions)`` that a `ReaderSpec` names. It
returns a list of `imvc.Table`, one for each view, or a `Contents`. It only reads: imvc then
orients the tables, drops columns, checks the values and joins the views. It raises `DataError`
for what it can explain; any other exception is reported as a damaged file.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from imvc.core.errors import DataError, examples
from imvc.inputs.table import Table
from imvc.numerics.types import Array

_LABEL_NAME = re.compile(
    r"y|gt|gnd|lab|(ground)?truth|(true|class)?labels?|class(es|id)?|targets?|ytrue|truey"
)


@dataclass
class Contents:
    """Everything that a reader found in one file.

    Attributes
    ----------
    tables : list of Table
        A table whose name is empty takes the file's name. A `Grid` without `ids` stands for
        cells as they were typed, and imvc looks for its ID column.
    labels : array of shape (n_rows,), dict or None
        True labels, for the rows of the first table or by sample ID.
    masks : array of shape (n_folds, n_rows, n_views) or None
    orders : array of shape (n_folds, n_rows) or None
    oriented : bool
        Whether the rows are known to be the samples.
    transpose : bool or None
        Whether this format has its samples in columns. The user's option overrides it.
    unlisted : callable or None
        For a file that lists events, such as mutations. It gets the file's table and the IDs
        that only other files have, and returns the table with rows for those that had no event.
    """

    tables: list[Table] = field(default_factory=list)
    labels: Array | dict[str, str] | None = None
    masks: Array | None = None
    orders: Array | None = None
    notes: list[str] = field(default_factory=list)
    oriented: bool = False
    transpose: bool | None = None
    unlisted: Callable[[Table, Array], Table] | None = None


def names_labels(name: str) -> bool:
    """Tell whether true labels usually go by this name."""
    return _LABEL_NAME.fullmatch(re.sub("[_ ]", "", name.lower())) is not None


def selected(path: Path | str, names: Iterable[str], select: Collection[str]) -> list[str]:
    """Return the parts of a file that `select` asks for, in its order; all, if it is empty."""
    names = list(names)
    if unknown := [name for name in select if name not in names]:
        raise DataError(f"{path} has no {unknown[0]!r} to select. It has {examples(names, 20)}.")
    return list(select) or names
