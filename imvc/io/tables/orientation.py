"""Decide which tables have their samples in columns, from the labels that the tables share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from imvc.core.errors import DataError
from imvc.inputs.ids import names_ids
from imvc.io.tables.draft import Draft, Labels
from imvc.io.tables.headers import names_features

_NUMBERED_FEATURE = re.compile(r"(|[xvfg]|feat|feature|gene|col|column|dim|pc|var)[ _.]?\d+", re.I)
_FEWEST_SAMPLES_IN_COLUMNS = 12


@dataclass(frozen=True)
class _Plan:
    """Which tables are turned, and by how much each that is linked to the others overlaps."""

    turned: list[bool]
    overlaps: list[float]


def orient(drafts: Sequence[Draft], transpose: bool | None) -> tuple[list[bool], bool]:
    """Return which tables to turn, and whether shared IDs showed it.

    A table's own option is final. `transpose` holds for the others, unless their IDs then share
    nothing and would otherwise.
    """
    stated = [d.options.transpose if d.can_turn else False for d in drafts]
    given = [bool(transpose) if each is None else each for each in stated]
    labelled = [i for i, draft in enumerate(drafts) if draft.rows or draft.columns]
    if transpose is False or None not in stated or len(labelled) < 2:
        return given, False

    @cache
    def overlap(a: int, a_turned: bool, b: int, b_turned: bool) -> float:
        first, second = _side(drafts[a], a_turned), _side(drafts[b], b_turned)
        if not (first and second):
            return 0.0
        if a_turned and b_turned and not transpose and _same_features(drafts[a], drafts[b]):
            return 0.0
        return first.overlap(second)

    def grow(anchor: bool, ways: Sequence[Sequence[bool]]) -> _Plan:
        placed, overlaps = {labelled[0]: anchor}, []
        while len(placed) < len(labelled):
            share, _, table, turn = max(
                (overlap(a, a_turned, b, turn), turn == given[b], b, turn)
                for a, a_turned in placed.items()
                for b in labelled
                for turn in (ways[b] if b not in placed else ())
            )
            if not share:
                break
            placed[table] = turn
            overlaps.append(share)
        return _Plan([placed.get(i, each) for i, each in enumerate(given)], overlaps)

    plain = grow(given[labelled[0]], [[each] for each in given])
    is_linked = len(plain.overlaps) == len(labelled) - 1
    if is_linked and (transpose or min(plain.overlaps) >= 0.5):
        return given, not any(names_features(draft.corner) for draft in drafts)
    ways = [[False, True] if each is None else [each] for each in stated]
    plans = [plain, *(grow(anchor, ways) for anchor in ways[labelled[0]])]
    most = max(len(plan.overlaps) for plan in plans)
    plans = [plan for plan in plans if len(plan.overlaps) == most]
    best = max(sum(plan.overlaps) for plan in plans)
    if not most or (plans[0] is plain and 2 * sum(plain.overlaps) >= best):
        return given, is_linked
    rivals = {tuple(plan.turned) for plan in plans if 10 * sum(plan.overlaps) >= best}
    votes = {turned: sum(map(_vote, drafts, turned)) for turned in rivals}
    winners = [turned for turned in rivals if votes[turned] == max(votes.values())]
    if len(winners) > 1:
        raise DataError(
            f"{' and '.join(drafts[i].grid.label for i in labelled[:2])} share labels along both "
            "their rows and their columns, so either could be the samples. Use --no-transpose if "
            "all samples are in rows, or --transpose-view NAME for each view where they are not."
        )
    return list(winners[0]), True


def _side(draft: Draft, turned: bool) -> Labels | None:
    return draft.columns if turned else draft.rows


def _vote(draft: Draft, turned: bool) -> int:
    """Return 1 if the first column's name agrees with this orientation, -1 if it disagrees."""
    if names_features(draft.corner):
        return 1 if turned else -1
    return (-1 if turned else 1) * names_ids(draft.corner)


def _same_features(first: Draft, second: Draft) -> bool:
    """Tell whether two headers agree only because they name the same measurements."""
    if names_features(first.corner) or not (first.columns and second.columns):
        return False
    names = first.columns.cells
    if len(names) < _FEWEST_SAMPLES_IN_COLUMNS:
        return True
    if all(_NUMBERED_FEATURE.fullmatch(name) for name in names[:100]):
        return any(re.sub(r"\D", "", name) in ("0", "1") for name in names[:1])
    if not (first.rows and second.rows and np.array_equal(names, second.columns.cells)):
        return False
    families = [re.sub(r"\d+", "", str(each.rows.cells[0])) for each in (first, second)]  # type: ignore[union-attr]
    return names_ids(first.corner) or families[0] == families[1]
