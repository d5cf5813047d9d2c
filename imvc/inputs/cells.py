"""Tell numbers from words and from the spellings of a missing value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imvc.numerics.types import Array

MISSING = (
    *("", "NA", "N/A", "n/a", "na", "Na", "N.A.", "n.a.", "<NA>", "#N/A", "#NA"),
    *("NaN", "nan", "NAN", "NULL", "null", "Null", r"\N", "?", "."),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "'--"),
)
# These mean "no value" among numbers, but may be a level among words, as in "+" and "-".
MISSING_AMONG_NUMBERS = frozenset(
    ("none", "missing", "unknown", "nd", "-", "--", "–", "—", "not reported", "not available")
) | {"[not reported]", "[discrepancy]", "[pending]", "#div/0!", "#value!", "#num!", "#ref!"}

_PLAIN_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_ANY_NUMBER = re.compile(
    r"[-+−－(]?([.,]?\d[\d.,．'\xa0\u202f]*(e[-+]?\d+)?|inf|infinity)[-)]?", re.I
)


@dataclass(frozen=True)
class Notation:
    """How a table writes its cells. Digits may be grouped only where `decimal` is known."""

    decimal: str | None = None
    na_values: Sequence[str] = ()

    @property
    def missing(self) -> list[str]:
        """Every spelling of a missing value."""
        return [*MISSING, *self.na_values]

    def parse(self, cells: Any) -> tuple[Array, Array]:
        """Return the numbers in an Arrow array of text, NaN elsewhere, and where the words are."""
        import pyarrow as pa
        import pyarrow.compute as pc

        blank = pa.scalar(None, cells.type)
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(self.missing, cells.type)), blank, cells)
        is_word = np.zeros(len(cells), dtype=bool)
        try:
            numbers = self._with_point(cells).cast(pa.float64())
        except pa.ArrowInvalid:
            cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
            cells = self._with_point(self._ungrouped(cells))
            is_number = pc.match_substring_regex(cells, _PLAIN_NUMBER)
            numbers = pc.if_else(is_number, cells, blank).cast(pa.float64())
            is_word = ~np.asarray(is_number.fill_null(True))
        return numbers.to_numpy(zero_copy_only=False), is_word

    def _with_point(self, cells: Any) -> Any:
        import pyarrow.compute as pc

        if self.decimal != ",":
            return cells
        # A point that is left over must not pass for a decimal mark.
        return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")

    def _ungrouped(self, cells: Any) -> Any:
        import pyarrow.compute as pc

        if self.decimal is None:
            return cells
        mark = "[. ']" if self.decimal == "," else "[, ']"
        grouped = rf"^[-+]?[1-9]\d?\d?({mark}\d\d\d)+([{self.decimal}]\d*)?$"
        plain = pc.replace_substring_regex(cells, mark, "")
        return pc.if_else(pc.match_substring_regex(cells, grouped), plain, cells)


def looks_numeric(cell: str) -> bool:
    """Tell whether a cell is a number in some notation."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def as_text(cell: Any) -> str:
    """Write a cell as it would be typed: 7.0 is ``7``, and NaN or None is empty."""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


def text_array(cells: Any) -> Array:
    """Return cells as an array of `as_text` strings."""
    listed = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return np.fromiter(map(as_text, listed), dtype=object)
