"""Decide which tables have their samples in columns, or ask.

Shared labels show how tables lie relative to each other. They cannot show which side holds the
samples, since two tables may share their genes as well as their patients. That is judged from
the first column's name and from the look of the labels.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from imvc.core.errors import DataError, examples
from imvc.inputs.id_columns import names_features
from imvc.inputs.ids import names_ids
from imvc.io.tables.draft import Draft, Labels
from imvc.io.tables.looks import Look, are_codes, look_of

# Over genes, too, people write these in the corner, to say what the header holds.
_EITHER_WAY = re.compile(r"(sample|id)s?", re.I)
_SAYS_NOTHING = re.compile(r"|x|v1|\.*1|names?|unnamed.*|index|row.?names", re.I)
_FEWEST_SAMPLES = 3
# On the scale of `_Evidence.lean`: two weak signs that agree, or one strong one.
_CLEAR = 2

Overlap = Callable[[int, bool, int, bool], float]


@dataclass(frozen=True)
class _Evidence:
    """What one table says about itself. `corner` counts like `header`: positive for columns."""

    corner: int
    header: Look
    rows: Look

    @classmethod
    def of(cls, draft: Draft) -> _Evidence:
        name = draft.row_title
        if names_features(name):
            corner = 2
        elif _SAYS_NOTHING.fullmatch(name):
            corner = 0
        else:
            corner = -2 if names_ids(name) and not _EITHER_WAY.fullmatch(name) else -1
        if not draft.columns or len(draft.columns.cells) < _FEWEST_SAMPLES:
            return cls(min(corner, 0), Look.FEATURES, Look.UNCLEAR)
        # Features in rows nearly always have names.
        rows = look_of(draft.rows.cells) if draft.rows and not draft.is_counted else Look.SAMPLES
        return cls(corner, look_of(draft.columns.cells, is_header=True), rows)

    @property
    def lean(self) -> int:
        """Positive if the samples seem to be in columns, and negative if in rows."""
        return self.corner + self.header - self.rows

    @property
    def shows_columns(self) -> bool:
        """Whether a strong sign, and the signs as a whole, say that the samples are in columns."""
        return self.lean >= _CLEAR and max(self.corner, self.header, -self.rows) >= _CLEAR

    @property
    def shows_rows(self) -> bool:
        """Whether a strong sign, and the signs as a whole, say that they are in rows."""
        return self.lean < 0 and min(self.corner, self.header, -self.rows) <= -_CLEAR


@dataclass(frozen=True)
class _Plan:
    """Tables that shared labels link, whether each is turned, and the links' total overlap."""

    turned: dict[int, bool]
    overlap: float


def orient(drafts: Sequence[Draft]) -> tuple[list[bool], list[bool]]:
    """Return which tables to turn, and for which that is more than the default.

    A table's own option is final.
    """
    stated = [d.options.transpose if d.can_turn else False for d in drafts]
    turned, is_settled = [bool(each) for each in stated], [each is not None for each in stated]

    @cache
    def overlap(a: int, a_turned: bool, b: int, b_turned: bool) -> float:
        first, second = _side(drafts[a], a_turned), _side(drafts[b], b_turned)
        return first.overlap(second) if first and second else 0.0

    ways: dict[int, tuple[bool, ...]] = {
        table: (False, True) if each is None else (each,)
        for table, each in enumerate(stated)
        if drafts[table].rows or drafts[table].columns
    }
    while open_tables := [table for table in ways if not is_settled[table]]:
        plans = [_grow(open_tables[0], turn, ways, overlap) for turn in (False, True)]
        chosen = _choose(plans, drafts, stated)
        if all(stated[table] is None for table in chosen):
            _refuse_features([drafts[table] for table, turn in chosen.items() if not turn])
        for table, turn in chosen.items():
            turned[table], ways[table] = turn, (turn,)
            is_settled[table], stated[table] = True, turn
        if len(chosen) == 1 and not turned[open_tables[0]]:
            del ways[open_tables[0]]
    _refuse_crossed(drafts, turned, overlap)
    return turned, [settled and table in ways for table, settled in enumerate(is_settled)]


def _side(draft: Draft, turned: bool) -> Labels | None:
    return draft.columns if turned else draft.rows


def _grow(first: int, turn: bool, ways: dict[int, tuple[bool, ...]], overlap: Overlap) -> _Plan:
    """Lay one table this way, and then the others by their strongest links."""
    placed, total = {first: turn}, 0.0
    while len(placed) < len(ways):
        share, _, table, way = max(
            (overlap(a, a_turned, b, way), way == a_turned, b, way)
            for a, a_turned in placed.items()
            for b in ways
            for way in (ways[b] if b not in placed else ())
        )
        if not share:
            break
        placed[table], total = way, total + share
    return _Plan(placed, total)


def _choose(
    plans: list[_Plan], drafts: Sequence[Draft], stated: Sequence[bool | None]
) -> dict[int, bool]:
    best, rival = sorted(plans, key=lambda plan: (-len(plan.turned), -plan.overlap))
    if 10 * best.overlap < rival.overlap:  # A few labels that agree by chance link nothing.
        best, rival = rival, best
    tables = list(best.turned)
    is_anchored = [any(stated[table] is not None for table in p.turned) for p in (best, rival)]
    is_tied = len(rival.turned) == len(tables) > 1 and 10 * rival.overlap >= best.overlap
    if is_anchored[0] and (not is_tied or not is_anchored[1] or 2 * rival.overlap < best.overlap):
        return best.turned
    evidence = {table: _Evidence.of(drafts[table]) for table in tables if stated[table] is None}
    if len(tables) == 1:
        (own,) = evidence.values()
        if own.shows_columns and (own.lean == _CLEAR or own.header < Look.SERIES):
            raise _question([drafts[tables[0]]], "seems to have features in its rows")
        return {tables[0]: own.shows_columns}

    def support(plan: _Plan) -> float:
        leans = [e.lean if plan.turned.get(t) else -e.lean for t, e in evidence.items()]
        return float(np.mean(leans))

    involved = [drafts[table] for table in evidence]
    if is_tied:
        for plan in (best, rival):
            shown = (
                e.shows_columns if plan.turned.get(t) else e.shows_rows for t, e in evidence.items()
            )
            if support(plan) >= _CLEAR and any(shown):
                return plan.turned
        raise _question(
            [drafts[table] for table in tables],
            "share labels along both their rows and their columns",
        )
    if not all(best.turned.values()):
        upright = [e for table, e in evidence.items() if not best.turned[table]]
        if support(best) < 0 and (len(rival.turned) > 1 or any(e.shows_columns for e in upright)):
            raise _question(involved, "are linked by rows that seem to be features")
        return best.turned
    # Only their headers agree: these are assays of the same samples, or cohorts of other ones.
    headers = [draft.columns.cells for draft in involved if draft.columns]
    are_equal = all(np.array_equal(header, headers[0]) for header in headers)
    if support(best) > 0 or (support(best) == 0 and not are_equal):
        return best.turned
    is_slight = 2 * best.overlap < len(tables) - 1
    if is_slight or any(each.shows_rows for each in evidence.values()):
        return dict.fromkeys(tables, False)
    raise _question(involved, "share the labels of their columns only")


def _refuse_features(upright: Sequence[Draft]) -> None:
    """Rows that are plainly features are no samples, unless a first column is named as samples."""
    evidence = list(map(_Evidence.of, upright))
    if any(each.corner <= -_CLEAR for each in evidence):
        return
    for draft, own in zip(upright, evidence, strict=True):
        if draft.rows and not draft.is_counted:
            is_plain = own.rows is Look.FEATURES and own.header is not Look.FEATURES
            telling: Labels | None = draft.rows
        else:
            is_plain, telling = own.header is Look.SAMPLES, draft.columns
        if is_plain and telling and not are_codes(telling.cells):
            raise _question([draft], "seems to have features in its rows")


def _question(drafts: Sequence[Draft], finding: str) -> DataError:
    first = drafts[0]
    rows, columns = (examples(s.cells[:3]) if s else "unnamed" for s in (first.rows, first.columns))
    return DataError(
        f"{' and '.join(draft.grid.label for draft in drafts[:3])} {finding}. Which are the "
        f"samples? In {first.grid.label} the rows are {rows}, and the columns {columns}. If every "
        "file has its samples in columns, use `transpose=True`; if in rows, `transpose=False`. If "
        "only some have them in columns, name those with `transpose=[...]`."
    )


def _refuse_crossed(drafts: Sequence[Draft], turned: Sequence[bool], overlap: Overlap) -> None:
    """Options are obeyed, but where they leave a table with no shared sample, say what would do."""
    if len(drafts) < 2 or not all(turned[i] or not d.can_turn for i, d in enumerate(drafts)):
        return

    def link(a: int, way: bool) -> float:
        return max(overlap(a, way, b, turn) for b, turn in enumerate(turned) if b != a)

    told = [
        table for table, draft in enumerate(drafts) if turned[table] and draft.options.transpose
    ]
    crossed = [table for table in told if not link(table, True) and link(table, False) >= 0.5]
    if crossed:
        upright = drafts[min(crossed, key=lambda table: _Evidence.of(drafts[table]).lean)].grid
        raise DataError(
            f"Transposed, {upright.label} shares no sample with the other views, while its rows "
            "match their IDs. Leave out `transpose=True`, or name only the views that have their "
            "samples in columns with `transpose=[...]`."
        )
