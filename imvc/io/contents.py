"""What a reader returns."""

from dataclasses import dataclass, field
from typing import Any

from imvc.numerics.types import Array


@dataclass
class Contents:
    """Everything that a reader found in one file."""

    tables: list[Any] = field(default_factory=list)
    labels: Array | None = None
    masks: Array | None = None
    orders: Array | None = None
    notes: list[str] = field(default_factory=list)
