"""Take some rows of a large matrix without copying it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from imvc.numerics.types import Array, Matrix


def kept_rows(values: Matrix, kept: Array) -> Matrix:
    """Return ``values[kept]``. Where that only drops empty sparse rows, the entries are shared."""
    if not isinstance(values, np.ndarray) and (np.diff(kept) > 0).all():
        starts = np.append(values.indptr[kept], values.indptr[-1])
        if np.diff(values.indptr)[kept].sum() == values.nnz:
            parts = values.data, values.indices, starts
            return sparse.csr_array(parts, shape=(len(kept), values.shape[1]))
    return values[kept]


@dataclass(frozen=True, eq=False)
class DeferredRows:
    """Stands for ``source[kept]``, which would nearly double a large input's memory.

    It lives only inside a model's call. Indexing it gives plain arrays, and those are all that a
    stage receives.
    """

    source: Array
    kept: Array

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of ``source[kept]``."""
        return len(self.kept), self.source.shape[1]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            rows, columns = index
            return DeferredRows(self.source[:, columns], self.kept[rows])
        return self.source[self.kept[index]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self[:]
