"""Some rows of a large array, read only when they are asked for."""

from dataclasses import dataclass
from typing import Any

from imvc.numerics.types import Array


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
