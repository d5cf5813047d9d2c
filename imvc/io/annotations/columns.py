"""Decide what each column of an annotation table is: a measurement, classes, or not testable."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from imvc.core.errors import examples
from imvc.inputs.cells import MISSING_AMONG_NUMBERS, looks_numeric, text_array
from imvc.inputs.ids import names_ids
from imvc.numerics.types import Array

MAX_CODES = 10
MAX_CLASSES = 200
MIN_VALUES = 5

_UNKNOWN = re.compile(
    r"\[?(unknown|missing|not.(reported|available|applicable|evaluated|done)|discrepancy)\]?"
    r"|'?--|#(n/a|value!|div/0!|ref!)|<?nat>?",
    re.I,
)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?([-/.]\d\d?)?([ T]\d.*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}( \d.*)?"
    r"|(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+(\d\d?,? )?\d{2,4}",
    re.I,
)
_CLASS_NAME = re.compile(
    r"(.*[\W_])?(batch|class|cluster|code|group|id|label|plate|site|cent(er|re)|(sub)?type)s?", re.I
)
_DATE_NAME = re.compile(
    r"(?<![a-z])(dat(e|es|um)|datetime|timestamp|do[bd]|dt|birthda(y|te))(?![a-z])"
    r"|(?-i:[a-z]Date(?![a-z])|^[A-Z]{2,6}DT$)|ed[ _.](on|at)$",
    re.I,
)
# Excel counts days from 1900. These are the years 1910, 2000 and 2030.
_EARLIEST_DAY, _RECENT_DAYS = 3_654, (36_526, 47_848)
_AGE_NAME = re.compile(r"(?<![a-z])(age|years?|days?|months?)(?![a-z])", re.I)


class UntestableError(Exception):
    """A column cannot be tested, for the reason that is its message."""


@dataclass(frozen=True, eq=False)
class Column:
    """One annotation, with an entry for each sample.

    Attributes
    ----------
    numbers : array
        NaN where the cell is empty or a word.
    words : array of str
        Empty where the cell is empty or a number.
    is_declared : bool
        Whether the user said that it holds classes.
    """

    name: str
    numbers: Array
    words: Array
    is_declared: bool = False

    @classmethod
    def of(cls, name: str, numbers: Array, words: Array, is_declared: bool) -> Column:
        """Build a column in which each word has one spelling, and "unknown" is an empty cell."""
        counts = pd.Series(words[words != ""]).value_counts()
        first: dict[str, str] = {}
        spelling = {
            word: "" if _UNKNOWN.fullmatch(word) else first.setdefault(_key(word), word)
            for word in sorted(counts.index, key=lambda word: -counts[word])
        }
        if any(word != usual for word, usual in spelling.items()):
            words = np.array([spelling.get(word, "") for word in words], dtype=object)
        return cls(name, np.where(np.isfinite(numbers), numbers, np.nan), words, is_declared)

    @cached_property
    def texts(self) -> Array:
        """Every cell as it would be typed."""
        codes, distinct = pd.factorize(self.numbers)
        return np.where(codes >= 0, np.append(text_array(distinct), "")[codes], self.words)

    @cached_property
    def stray_words(self) -> Array:
        """The words that would not mean "no value" in a column of numbers."""
        words = self.words[self.words != ""]
        return words[~pd.Index(words, dtype=object).str.lower().isin(MISSING_AMONG_NUMBERS)]

    @cached_property
    def holds_day_numbers(self) -> bool:
        """Whether the numbers are dates that lost their format, as 43831 is 1 January 2020."""
        days = np.unique(self.numbers[~np.isnan(self.numbers)])
        if self.is_declared or not len(days) or np.median(days) < _EARLIEST_DAY:
            return False
        if any(map(_DATE.fullmatch, self.stray_words[:50])):
            return True
        if _DATE_NAME.search(self.name):
            return not _AGE_NAME.search(self.name)
        # Few measurements are whole numbers that all keep to so narrow a range.
        is_recent = _RECENT_DAYS[0] <= days[0] and days[-1] <= _RECENT_DAYS[1]
        return bool(is_recent and len(days) > MAX_CODES and not (days % 1).any())

    def typed(self, sample_ids: Collection[str]) -> tuple[Array | pd.Categorical, str]:
        """Return numbers or classes, and any remark on the reading. May raise `UntestableError`."""
        if self.holds_day_numbers:
            raise UntestableError("dates")
        numbers, stray = self.numbers[~np.isnan(self.numbers)], self.stray_words
        # Were they dropped as words, a column would lose just its (0.5), or just its 1,200.
        unread = {word for word in stray[:1_000] if looks_numeric(word.removesuffix("%").strip())}
        unread = {word for word in unread if not _DATE.fullmatch(word)}
        if unread and not self.is_declared and len(unread) + len(np.unique(numbers)) > MAX_CODES:
            raise UntestableError("numbers in a notation that is not read")
        if (
            not self.is_declared
            and len(numbers) > len(stray)
            and not holds_codes(self.name, numbers)
        ):
            if 9 * len(stray) > len(numbers):
                raise UntestableError("numbers mixed with words")
            if names_ids(self.name) and not (numbers % 1).any():
                raise UntestableError("identifiers or free text")
            _check_variety(len(numbers), len(np.unique(numbers)))
            remark = f"{len(stray):,} cells that are no numbers count as empty: "
            return self.numbers, (remark + examples(dict.fromkeys(stray))) * bool(len(stray))
        is_numeric = len(numbers) > 0 and not len(stray)
        cells = np.where(np.isnan(self.numbers), "", self.texts) if is_numeric else self.texts
        levels = sorted(set(cells) - {""}, key=float if is_numeric else natural_order)
        n_values = int((cells != "").sum())
        n_dates = sum(bool(_DATE.fullmatch(level)) for level in levels[:50])
        if 2 * n_dates > len(levels[:50]) and not self.is_declared:
            raise UntestableError("dates")
        _check_variety(n_values, len(levels))
        names_samples = not is_numeric and sum(level in sample_ids for level in levels) > 1
        if names_samples or len(levels) > max(min(MAX_CLASSES, n_values / 2), 3):
            raise UntestableError("identifiers or free text")
        return pd.Categorical.from_codes(pd.Index(levels).get_indexer(cells), levels), ""


def holds_codes(name: str, numbers: Array) -> bool:
    """Tell whether a column's numbers stand for classes, as 1, 2 and 3 for three subtypes do."""
    distinct = np.unique(numbers)
    if len(distinct) <= 2:
        return True
    if (distinct % 1).any():
        return False
    is_run = len(distinct) <= MAX_CODES and np.ptp(distinct) < len(distinct)
    return bool(is_run or _CLASS_NAME.fullmatch(name)) and 2 * len(distinct) <= len(numbers)


def as_measurement(name: str, cells: Sequence[str]) -> Array | None:
    """Return the numbers in a column that was offered as classes, if it is a measurement."""
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float)
    known = numbers[np.isfinite(numbers)]
    if len(known) < 0.9 * len(numbers) or holds_codes(name, known):
        return None
    distinct = np.unique(known)
    # Many classes are numbered from 0 or 1 with few gaps. So may ages be: only the name tells.
    is_numbering = distinct[0] in (0, 1) and np.ptp(distinct) < 1.25 * len(distinct)
    are_codes = len(distinct) <= MAX_CODES or is_numbering or _CLASS_NAME.fullmatch(name)
    return numbers if (distinct % 1).any() or _AGE_NAME.search(name) or not are_codes else None


def natural_order(text: str) -> list[str | int]:
    """Return a sort key that puts ``t2`` before ``t10``."""
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [*(int(part) if odd % 2 else part for odd, part in enumerate(parts)), 0, text]


def _key(word: str) -> str:
    # In short codes case may matter, as in the genotypes Aa and AA.
    folded = " ".join(unicodedata.normalize("NFKC", word).casefold().split()).removesuffix(".")
    return folded if len(word) > 2 or folded == "no" else word


def _check_variety(n_values: int, n_distinct: int) -> None:
    if n_values < MIN_VALUES:
        raise UntestableError(f"fewer than {MIN_VALUES} values")
    if n_distinct == 1:
        raise UntestableError("only one value")
