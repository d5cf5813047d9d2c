"""Read follow-up times and events as clinical tables write them."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from imvc.core.errors import DataError, ParameterError, examples, suggest
from imvc.io.annotations.columns import Column, natural_order
from imvc.numerics.types import Array

_HAPPENED = re.compile(
    r"1(:.*)?|t|true|y|yes|event|dead|death|died|deceased|expired|relapsed?|recurred|recurrence"
    r"|progressed|progression|recurred/progressed",
    re.I,
)
_CENSORED = re.compile(
    r"0(:.*)?|f|false|n|no|censored|alive|living|(disease|event|progression|relapse).?free"
    r"|no.(event|relapse|recurrence|progression)|lost(.to.follow.?up)?",
    re.I,
)
_BARE = re.compile(r"[01tfyn]|true|false|yes|no", re.I)
# Under such a name, 1 or TRUE may as well mean that nothing happened.
_INVERSE_NAME = re.compile(r"(?<![a-z])cens|cnsr|censor|alive|living|surviv(ed|or)|free", re.I)
_DEATH_TIME = re.compile(r"death", re.I)
_CONTACT_TIME = re.compile(r"last.*(follow|contact)", re.I)


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each sample's time under observation, and whether it ended in the event.

    Attributes
    ----------
    time : array of shape (n_samples,)
        NaN where the time or the outcome is unknown.
    event : bool array of shape (n_samples,)
    columns : tuple of str
        The annotations that were read, the time first.
    reading : str
        How they were read, in words.
    """

    time: Array
    event: Array
    columns: tuple[str, ...]
    reading: str

    @property
    def unit(self) -> str:
        """The unit that the name of the time column gives, if any."""
        return _unit(self.columns[0])


def listed(names: str | Sequence[str] | None) -> list[str]:
    """Return names that were given as a list, or as text with commas."""
    if isinstance(names, str):
        return [name.strip() for name in next(csv.reader([names.replace("\n", " ")]), [])]
    return [str(name) for name in names or ()]


def check_names(names: Iterable[str], known: Collection[str], label: str) -> None:
    """Refuse a name that is not among the `known` columns, and suggest the nearest."""
    for name in (name for name in names if name not in known):
        hint = suggest(name, known)
        raise DataError(f"{label} has no column {name!r}.{hint} It has {examples(known, 12)}.")


def read_follow_up(
    columns: Mapping[str, Column], names: Sequence[str], event_values: Sequence[str], label: str
) -> FollowUp:
    """Read TIME, EVENT; or the time of the event, the time of last contact and perhaps EVENT."""
    if len(names) not in (2, 3) or len(set(names)) < len(names):
        raise ParameterError(
            "Survival takes the columns TIME,EVENT, or EVENT_TIME,FOLLOW_UP_TIME,EVENT where the "
            f"time is in two; got {','.join(names)!r}."
        )
    check_names(names, columns, label)
    *clocks, status = (columns[name] for name in names)
    if len(clocks) == 1 and not event_values and _is_pair(clocks[0], status):
        clocks.append(status)
        event = np.where(np.isnan(_times(clocks[0], label)), 0.0, 1.0)
        reading = (
            f"A sample with a value in {clocks[0].name!r} had the event; the rest are censored."
        )
    else:
        event, reading = _events(status, event_values, label)
    if len(clocks) == 1:
        clocks = _with_partner(clocks[0], event, columns, label)
    time = np.where(event == 1, _times(clocks[0], label), _times(clocks[-1], label))
    if len(clocks) == 1:
        reading += f" Time is {clocks[0].name!r}."
    else:
        _check_order(clocks, event, label)
        reading += f" Time is {clocks[0].name!r} for an event, and otherwise {clocks[1].name!r}."
    n_negative = np.count_nonzero((time < 0) & ~np.isnan(event))
    time[(time < 0) | np.isnan(event)] = np.nan
    if np.isnan(time).all():
        raise DataError(f"{label}: no sample has both a time and an outcome in {examples(names)}.")
    if n_unknown := np.count_nonzero(np.isnan(time)) - n_negative:
        reading += f" Left out for lack of a time or an outcome: {n_unknown:,}."
    if n_negative:
        reading += f" Left out for a negative time: {n_negative:,}."
    used = tuple(dict.fromkeys(each.name for each in (*clocks, status)))
    return FollowUp(time, (event == 1) & ~np.isnan(time), used, reading)


def _is_pair(first: Column, second: Column) -> bool:
    is_named = _DEATH_TIME.search(first.name) and _CONTACT_TIME.search(second.name)
    return bool(is_named) and _is_clock(second)


def _is_clock(column: Column) -> bool:
    return not len(column.stray_words) and pd.Series(column.numbers).nunique() > 2


def _times(column: Column, label: str) -> Array:
    if len(column.stray_words):
        raise DataError(
            f"{label}: the time {column.name!r} must hold numbers, such as days since diagnosis, "
            f"but has {examples(dict.fromkeys(column.stray_words))}. Name the time before the "
            "event; declare a spelling of an empty cell with `na_values=...`."
        )
    if column.holds_day_numbers:
        raise DataError(
            f"{label}: the time {column.name!r} holds dates, written as numbers. Subtract the date "
            "at which each sample's follow-up began."
        )
    return column.numbers


def _events(column: Column, stated: Sequence[str], label: str) -> tuple[Array, str]:
    """Return 1, 0 or NaN for each sample, and how the values were read."""
    cells = column.texts
    levels = sorted(set(cells) - {""}, key=natural_order)
    where = f"{label}: the event {column.name!r}"
    if len(levels) > 10 and not stated:
        raise DataError(
            f"{where} has {len(levels):,} different values. Name the time first, and then the "
            "column that says whether the event happened."
        )
    if stated:
        wanted = {value.casefold() for value in stated}
        if absent := wanted - {level.casefold() for level in levels}:
            raise DataError(
                f"{where} is never {examples(sorted(absent))}. It holds {examples(levels, 8)}."
            )
        happened = [level for level in levels if level.casefold() in wanted]
    else:
        happened = [level for level in levels if _HAPPENED.fullmatch(level)]
        is_known = all(level in happened or _CENSORED.fullmatch(level) for level in levels)
        may_be_inverse = _INVERSE_NAME.search(column.name) and any(map(_BARE.fullmatch, levels))
        if not is_known or may_be_inverse:
            raise DataError(
                f"{where} holds {examples(levels, 8)}, and which of them mean that it happened is "
                "not certain. Name each with `event=...`; the others then count as censored."
            )
    event = np.where(cells == "", np.nan, pd.Index(cells).isin(happened))
    censored = [level for level in levels if level not in happened]
    sides = [
        f"{examples(values, 6)} means {meaning}"
        for values, meaning in ((happened, "the event"), (censored, "censored"))
        if values
    ]
    return event, f"In {column.name!r}, {' and '.join(sides)}."


def _with_partner(
    clock: Column, event: Array, columns: Mapping[str, Column], label: str
) -> list[Column]:
    """Add the other half of a pair of times, if this column has those of only one outcome."""
    has_time = ~np.isnan(_times(clock, label))
    events, censored = (has_time[event == outcome] for outcome in (1, 0))
    if not (len(events) and len(censored)) or abs(events.mean() - censored.mean()) <= 0.5:
        return [clock]
    lacks_events = events.mean() < censored.mean()
    pattern = _DEATH_TIME if lacks_events else _CONTACT_TIME
    partners = [
        each
        for each in columns.values()
        if each is not clock and pattern.search(each.name) and _is_clock(each)
        if _unit(each.name) == _unit(clock.name)
        and np.isfinite(each.numbers[event == lacks_events]).mean() > 0.5
    ]
    if len(partners) != 1:
        raise DataError(
            f"{label}: {clock.name!r} is empty for most of the samples that "
            f"{'had the event' if lacks_events else 'are censored'}, and leaving them out would "
            "bias the result. Name both times: EVENT_TIME,FOLLOW_UP_TIME,EVENT."
        )
    return [partners[0], clock] if lacks_events else [clock, partners[0]]


def _check_order(clocks: Sequence[Column], event: Array, label: str) -> None:
    lead = np.isfinite(clocks[0].numbers).astype(int) - np.isfinite(clocks[1].numbers)
    if lead[event == 1].sum() < 0 < lead[event == 0].sum():
        raise DataError(
            f"{label}: {clocks[1].name!r} seems to hold the times of the events, and "
            f"{clocks[0].name!r} those of the censored samples. Name them the other way round."
        )


def _unit(name: str) -> str:
    found = re.search(r"day|week|month|year", name, re.I)
    return f"{found[0].lower()}s" if found else ""
