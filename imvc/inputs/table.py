"""One view as it arrives, before it is joined with the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from imvc.core.kinds import Kind
from imvc.numerics.types import Array, Matrix


@dataclass(frozen=True, eq=False)
class Table:
    """One view before joining. A row that is all NaN is a missing view.

    Attributes
    ----------
    values : array or sparse matrix of shape (n_rows, n_features)
        Square for a precomputed `kind`.
    ids : array of shape (n_rows,) or None
        Without IDs, rows are matched by position.
    categories : mapping
        The levels of each categorical column that `values` holds encoded.
    origin : str
        How messages refer to the table, such as its file.
    notes : tuple of str
        What was decided on the way here.
    zero_rows_missing : bool
        Whether a row of zeros is a missing view too.
    is_numbered : bool
        Whether `ids` are only the numbers 0, 1, 2... that a library gives to unnamed rows.
    """

    name: str
    values: Matrix
    ids: Array | None = None
    feature_names: Array | None = None
    kind: Kind = Kind.FEATURES
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    origin: str = ""
    notes: tuple[str, ...] = ()
    zero_rows_missing: bool = False
    is_numbered: bool = False

    @property
    def label(self) -> str:
        """How messages refer to this table."""
        return self.origin or f"View {self.name!r}"
