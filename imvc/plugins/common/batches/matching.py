"""Move one batch onto a reference, by matching the parts of the two.

Parts are compared in scaled coordinates, in which two parts of one type lie about 1 apart. They
count by the room that they take up and not by their sizes, so a batch's mix of types does not
move it.
"""

from typing import NamedTuple

import numpy as np

from imvc.numerics.linalg import TINY, row_squares, softmax, stochastic_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Array
from imvc.plugins.common.batches.parts import Parts, Signal

_N_CANDIDATES, _N_POLISHES, _N_ROUNDS = 150, 3, 5
_UNIT_SHARE = 0.15
_CROWDING, _BLENDING = 2.0, 4.0
_SHORTNESS_WEIGHT = 3.0
_USUAL_QUANTILE = 0.35
# These multiply squared lengths.
_PART_PLAUSIBLE_UP_TO, _BATCH_PLAUSIBLE_UP_TO = 8.0, 3.0
_LOUD_AXIS_FACTOR = 3.0
_ONE_TYPE_BELOW = 0.25
_MIN_MARGIN = 0.7
_UNMATCHED_MASS = 0.1


class ShiftField(NamedTuple):
    """A shift for each of a batch's parts, whose `centres` are multiplied by `scales`."""

    scales: Array
    centres: Array
    shifts: Array

    def at(self, points: Array) -> Array:
        """Return what to subtract from each point: a blend of the nearest parts' shifts."""
        return _nearness(squared_distances(points * self.scales, self.centres)) @ self.shifts

    @property
    def size(self) -> float:
        """The shifts' mean squared length."""
        return float(row_squares(self.shifts).mean())


class Matching:
    """A batch's parts beside those of a reference."""

    def __init__(self, own: Parts, reference: Parts, signal: Signal) -> None:
        self.own, self.reference, self.signal = own, reference, signal
        n_free = np.array([np.sum(each.sizes - 1) for each in (own, reference)]) + TINY
        self.variances = np.average([own.variances, reference.variances], 0, n_free) + 1e-9
        seen = np.maximum(self.variances, signal.noise) * signal.shares
        # Twice a typical axis's variance, as in a Gaussian, and more where the axes are many.
        unit = 2 * (seen @ seen) / seen.sum() + _UNIT_SHARE * seen.sum()
        self.scales, self.type_spread = np.sqrt(signal.shares / unit), seen.sum() / unit
        self.targets = reference.centres * self.scales
        self.own_room, self.room = _room(own.centres * self.scales), _room(self.targets)

    def field(self, usual_size: float | None) -> ShiftField | None:
        """Return the shifts; None if the batch may as well be a type that the reference lacks.

        `usual_size` is the `ShiftField.size` of other batches, if there are any.
        """
        common = self._believed(self._best_overlay() / self.scales)
        shifts = np.tile(common, (len(self.own_room), 1))
        for done in range(_N_ROUNDS):
            moved = self.own.centres - shifts
            matches = self._matches(moved)
            # A match holds as many samples as its thinner side has.
            flows = matches * np.minimum.outer(
                self.own.sizes / self.own_room, self.reference.sizes / self.room
            )
            gaps, errors = self._local_gaps(moved, flows)
            wanted, masses = shifts + gaps, flows.sum(axis=1)
            squares = row_squares(wanted - common)
            limit = _PART_PLAUSIBLE_UP_TO * _usual(squares, masses) + 2 * errors
            common, error = self._common_gap(flows * _plausibility(squares, limit)[:, None] ** 2)
            # The first round mends the overlay's error, which is no part's own shift.
            shifts = common + (done > 0) * _local_shifts(wanted - common, errors, masses)
        if self._is_doubtful(moved, matches, common, usual_size and usual_size + error):
            return None
        return ShiftField(self.scales, self.own.centres * self.scales, shifts)

    def _best_overlay(self) -> Array:
        """Try shifts that lay one part on another; keep a short one under which most parts meet."""
        n_own, n_other = len(self.own_room), len(self.room)
        gaps = (self.own.centres[:, None] * self.scales - self.targets).reshape(n_own * n_other, -1)
        odds = stochastic_rows(np.outer(self.own_room, self.room).reshape(1, -1))[0]
        drawn = np.random.default_rng(0).choice(
            len(gaps), min(_N_CANDIDATES, len(gaps)), False, odds
        )
        following = np.vstack([0 * gaps[0], odds @ gaps, gaps[drawn]])
        rooms, pairs = np.append(self.own_room, self.room), np.arange(len(gaps)).reshape(n_own, -1)
        for _ in range(_N_POLISHES):
            candidates = following
            misfits = 1 + squared_distances(candidates, gaps)
            table = misfits.reshape(-1, n_own, n_other)
            own_pairs = pairs[np.arange(n_own), table.argmin(axis=2)]
            nearest = np.hstack([own_pairs, pairs[table.argmin(axis=1), np.arange(n_other)]])
            least = np.take_along_axis(misfits, nearest, axis=1)
            following = np.einsum("cp,cpd->cd", stochastic_rows(rooms / least**2), gaps[nearest])
        costs = np.log(least) @ rooms + _SHORTNESS_WEIGHT * np.log1p(row_squares(candidates))
        return candidates[costs.argmin()]

    def _matches(self, moved: Array) -> Array:
        """Return the room that each two parts share. Each must be among the other's nearest."""
        squares = squared_distances(moved * self.scales, self.targets)
        sent = _nearness(squares - np.log(self.room)) * self.own_room[:, None]
        taken = _nearness(squares.T - np.log(self.own_room)).T * self.room
        return np.minimum(sent, taken)

    def _local_gaps(self, moved: Array, flows: Array) -> tuple[Array, Array]:
        """Return the mean gap of the matches around each part, and its squared standard error."""
        places = moved * self.scales
        near_own, near_other = (
            np.exp(-np.minimum(squared_distances(places, each) / _BLENDING, 60))
            for each in (places, self.targets)
        )
        own, other = near_own * (near_other @ flows.T), near_other * (near_own @ flows)
        gaps, errors = self._gaps(moved, own, other)
        return gaps, errors + self.variances.sum() * _UNMATCHED_MASS / own.sum(axis=1)

    def _common_gap(self, flows: Array) -> tuple[Array, float]:
        """Return the mean gap of all matches, less what chance explains, and its squared error."""
        own, other = flows.sum(axis=1)[None], flows.sum(axis=0)[None]
        (gap,), (error,) = self._gaps(self.own.centres, own, other)
        return self._believed(gap * max(1 - error / (gap @ gap + TINY), 0)), float(error)

    def _gaps(self, centres: Array, own: Array, other: Array) -> tuple[Array, Array]:
        own, other = stochastic_rows(own), stochastic_rows(other)
        repeats = own**2 @ (1 / self.own.sizes) + other**2 @ (1 / self.reference.sizes)
        return own @ centres - other @ self.reference.centres, self.variances.sum() * repeats

    def _believed(self, shift: Array) -> Array:
        """Shrink a small shift along the signal, unless the quiet axes show a batch effect too.

        Where types overlap, a different mix of them looks like such a shift.
        """
        shares, noise, quiet = *self.signal, self.signal.is_quiet
        if not (noise and quiet.any()):
            return shift
        gap = (self.own.mean - self.reference.mean)[quiet]
        chance = 1 / self.own.sizes.sum() + 1 / self.reference.sizes.sum()
        effect = max(gap @ gap / self.variances[quiet].sum() - chance, 0)
        expected = _LOUD_AXIS_FACTOR * effect / np.maximum(1 - shares, 1e-3)
        expected += np.maximum(shift**2 / noise - 4, 0)
        return np.where(quiet, shift, shift * expected / (1 + expected))

    def _is_doubtful(self, moved: Array, matches: Array, shift: Array, usual: float | None) -> bool:
        """Tell whether the match rests on one of several types, and nothing else supports it.

        Any one type can be laid on any other. The shift counts as support if other batches moved
        about as far or, without any, if it does not point from that type towards the rest.
        """
        misfits = squared_distances(moved * self.scales, self.targets).min(axis=0)
        matched = matches.sum(axis=0) * np.exp((misfits.min() - misfits) / _BLENDING)
        whole, met = (_spread(self.targets, w) - self.type_spread for w in (self.room, matched))
        if whole <= 1 or met >= _ONE_TYPE_BELOW * whole:
            return False
        if usual is not None:
            return bool(shift @ shift > _BATCH_PLAUSIBLE_UP_TO * usual)
        away = np.average(self.reference.centres, 0, matched) - self.reference.centres
        return bool(
            1 + 2 * self.room @ away @ shift / (self.room @ row_squares(away)) < _MIN_MARGIN
        )


def _local_shifts(wanted: Array, errors: Array, masses: Array) -> Array:
    """Keep what is beyond chance, unless it is far beyond the usual: that is another type."""
    squares = np.maximum(row_squares(wanted) - errors, 0)
    plausible = _plausibility(squares, _PART_PLAUSIBLE_UP_TO * _usual(squares, masses))
    return wanted * (plausible * squares / (squares + errors))[:, None]


def _usual(squares: Array, masses: Array) -> float:
    return float(np.quantile(squares, _USUAL_QUANTILE, weights=masses, method="inverted_cdf"))


def _plausibility(squares: Array, limit: Array | float) -> Array:
    return limit**2 / (limit**2 + squares**2 + TINY)


def _nearness(squares: Array) -> Array:
    # The floor keeps every weight positive, and clear of slow subnormal numbers.
    return softmax(np.maximum(squares.min(axis=1, keepdims=True) - squares, -60))


def _room(centres: Array) -> Array:
    """Return weights under which a crowd of parts counts about as much as a lone one."""
    return 1 / np.exp(squared_distances(centres, centres) / -_CROWDING).sum(axis=1)


def _spread(centres: Array, weights: Array) -> float:
    return float(np.average(row_squares(centres - np.average(centres, 0, weights)), 0, weights))
