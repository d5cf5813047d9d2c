"""The settings that decide what a file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """How to read one file. Where a setting is None, the file's contents decide."""

    transpose: bool | None = None
    header: bool | None = None
    ids: bool | None = None
    id_column: str | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    na_values: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    select: Sequence[str] = ()
    kind: str | None = None
    zero_rows_missing: bool = False
