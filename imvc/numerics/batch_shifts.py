"""Move one batch of points onto a reference, by matching small parts of the two.

Parts count by the room that they take up and not by their sizes, so a batch's mix of types does
not move it. A part that has no like in the reference moves only with the batch as a whole.
"""

from typing import NamedTuple

import numpy as np

from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, one_hot, row_squares, softmax, stochastic_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array

_MIN_PARTS, _PART_SIZE = 8, 8
_N_NEIGHBORS = 5
_N_CANDIDATES = 150
_N_ROUNDS = 6
_USUAL_QUANTILE = 0.35
# These four are shares of the noise: the squared distance from a point to its part's centre.
_MATCHING, _BLENDING, _CROWDING, _TOLERANCE = 0.15, 0.3, 0.5, 0.3
_SHORTNESS_WEIGHT = 1.0
_PLAUSIBLE_UP_TO = 8.0
_MIN_MARGIN = 0.35
_ERR = 1.0


class Parts(NamedTuple):
    """Points in brief: k-means centres, their sizes, and the mean squared distance to them."""

    centres: Array
    sizes: Array
    noise: float

    @classmethod
    def of(cls, points: Array, most: int, rng: np.random.Generator) -> "Parts":
        """Cut points into at most `most` parts."""
        n = len(points)
        k = min(n, int(np.clip(n // _PART_SIZE, _MIN_PARTS, most)))
        labels = np.unique(
            kmeans(points, k, rng, n_init=1, max_iter=10).labels, return_inverse=True
        )[1]
        centres = weighted_means(points, one_hot(labels, labels.max() + 1))
        noise = row_squares(points - centres[labels]).sum() / max(n - len(centres), 1)
        return cls(centres, np.bincount(labels), float(noise))

    def room(self, noise: float) -> Array:
        """Return weights under which a crowd of parts counts about as much as a lone one."""
        return 1 / np.exp(squared_distances(self.centres, self.centres) / (-_CROWDING * noise)).sum(
            axis=1
        )


class ShiftField(NamedTuple):
    """A shift for each of a batch's parts, blended between the parts' `centres`."""

    centres: Array
    shifts: Array
    temperature: float

    def at(self, points: Array) -> Array:
        """Return what to subtract from each point."""
        scores = squared_distances(points, self.centres) / -self.temperature
        return softmax(np.maximum(scores - scores.max(axis=1, keepdims=True), -30)) @ self.shifts


def learn_shifts(own: Parts, reference: Parts) -> ShiftField:
    """Return the field that moves a batch's parts onto the like parts of `reference`."""
    spare = [np.sum(each.sizes - 1) for each in (own, reference)]
    noise = max(np.dot(spare, [own.noise, reference.noise]) / max(sum(spare), 1), 1e-6)
    width = own.centres.shape[1]
    field = ShiftField(own.centres, np.zeros_like(own.centres), noise * (_MATCHING + 2 / width))
    common = _common_shift(own, reference, noise)
    if common is None:
        return field
    shifts = field.shifts + common
    for done in range(_N_ROUNDS):
        moved = own._replace(centres=own.centres - shifts)
        flows = _flows(moved, reference, noise, field.temperature)
        gaps, errors, _ = _local_gaps(moved, reference, flows, noise)
        totals = shifts + gaps
        weights = flows.sum(axis=1)
        squares = row_squares(totals - common)
        usual = np.quantile(squares, _USUAL_QUANTILE, weights=weights, method="inverted_cdf")
        trust = 1 / (1 + (squares / (_PLAUSIBLE_UP_TO * usual + 2 * errors + TINY)) ** 2) ** 2
        flows = flows * trust[:, None]
        a, b = flows.sum(1) / flows.sum(), flows.sum(0) / flows.sum()
        common = a @ own.centres - b @ reference.centres
        error = _ERR * noise * (a**2 @ (1 / own.sizes) + b**2 @ (1 / reference.sizes))
        common = common * max(1 - error / (common @ common + TINY), 0)
        local = totals - common
        size = np.maximum(row_squares(local) - errors, 0)
        usual = np.quantile(size, _USUAL_QUANTILE, weights=weights, method="inverted_cdf")
        shares = (
            size / (size + errors) * usual**2 / (usual**2 + (size / _PLAUSIBLE_UP_TO) ** 2 + TINY)
        )
        shifts = common + (done > 0) * shares[:, None] * local
    return field._replace(shifts=shifts)


def _common_shift(own: Parts, reference: Parts, noise: float) -> Array | None:
    rooms = own.room(noise), reference.room(noise)
    n_own, n_other = map(len, rooms)
    gaps = (own.centres[:, None] - reference.centres).reshape(n_own * n_other, -1)
    odds = np.outer(*rooms).ravel()
    drawn = np.random.default_rng(0).choice(
        len(gaps), min(_N_CANDIDATES, len(gaps)), False, odds / odds.sum()
    )
    candidates = np.vstack([0 * gaps[0], odds @ gaps / odds.sum(), gaps[drawn]])
    rows = np.arange(len(candidates))[:, None]
    for _ in range(3):
        misfits = (
            squared_distances(candidates, gaps).reshape(-1, n_own, n_other) + _TOLERANCE * noise
        )
        picks = np.hstack(
            [
                misfits.argmin(2) + n_other * np.arange(n_own),
                misfits.argmin(1) * n_other + np.arange(n_other),
            ]
        )
        least = misfits.reshape(len(rows), -1)[rows, picks]
        costs, shifts = np.log(least) @ np.concatenate(rooms), candidates
        weights = stochastic_rows(np.concatenate(rooms) / least**2)
        candidates = np.einsum("cp,cpd->cd", weights, gaps[picks])
    lengths = row_squares(shifts)
    best = np.argmin(costs + _SHORTNESS_WEIGHT * np.log(lengths + _TOLERANCE * noise))
    apart = row_squares(shifts - shifts[best])
    rivals = (apart > noise) & (costs < costs[best] + 0.5 * np.log1p(apart / (_TOLERANCE * noise)))
    if (lengths[rivals] - lengths[best] < _MIN_MARGIN * apart[rivals]).any():
        return None
    return shifts[best]


def _flows(own: Parts, reference: Parts, noise: float, temperature: float) -> Array:
    scores = squared_distances(own.centres, reference.centres) / -temperature
    a = softmax(scores + np.log(reference.room(noise))) * own.room(noise)[:, None]
    b = softmax(scores.T + np.log(own.room(noise))).T * reference.room(noise)
    return (
        np.minimum(a, b)
        * np.minimum(
            (own.sizes / own.room(noise))[:, None], reference.sizes / reference.room(noise)
        )
        + TINY
    )


def _local_gaps(
    own: Parts, reference: Parts, flows: Array, noise: float
) -> tuple[Array, Array, Array]:
    width = own.centres.shape[1]
    near_own, near_other = (
        np.exp(
            squared_distances(own.centres, each.centres) / (-2 * noise * (_BLENDING + 2 / width))
        )
        for each in (own, reference)
    )
    a, b = near_own * (near_other @ flows.T), near_other * (near_own @ flows)
    masses = a.sum(1) + TINY
    a, b = a / masses[:, None], b / masses[:, None]
    errors = _ERR * noise * (a**2 @ (1 / own.sizes) + b**2 @ (1 / reference.sizes) + 0.1 / masses)
    return a @ own.centres - b @ reference.centres, errors, masses
