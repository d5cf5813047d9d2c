"""Reduce one prepared view to a few scores, and tell its signal from its noise."""

from typing import NamedTuple

import numpy as np

from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import TINY, column_moments, scale_columns, with_entries
from imvc.numerics.types import Array, Matrix, Sparse

FLOOR, SLIGHT_FLOOR = 0.1, 0.01
NOISE_BELOW = 1.15
_MIN_TOPICS = 12


class Reduction(NamedTuple):
    """``values @ weights - offsets`` are the `scores`.

    `spike` is the leading variance over the largest that noise like the view's would give.
    """

    weights: Array
    offsets: Array
    scores: Array
    spike: float


def components(
    values: Matrix, power: float, width: int, rng: np.random.Generator | None, floor: float = FLOOR
) -> Reduction:
    """Divide each column by a `power` of its deviation, and keep the leading components.

    `floor` times the median deviation is added to each. Without `rng`, the spike is not measured.
    """
    means, deviations = column_moments(values)
    n, n_varying = values.shape[0], int(np.count_nonzero(deviations))
    typical = np.median(deviations[deviations > 0]) if n_varying else 1.0
    factors = np.where(deviations > 0, (deviations / typical + floor) ** -power / typical, 0)
    factors /= (deviations * factors).max() or 1
    if isinstance(values, np.ndarray):
        scaled, centre = np.empty(values.shape, np.float32), None
        np.multiply(values - means, factors, out=scaled, casting="same_kind")
    else:
        scaled = scale_columns(values, factors).astype(np.float32)
        centre = (means * factors).astype(np.float32)
    sizes, axes = principal_axes(scaled, width, centre=centre, n_power=2)
    spike = np.nan if rng is None else _spike(sizes[0], scaled, rng)
    if len(sizes) < min(width, n - 1):
        # Exact dependence, as among a category's indicators, is no structure.
        spike *= len(sizes) / max(n_varying, 1)
    scores = scaled @ axes if centre is None else scaled @ axes - centre @ axes
    weights = axes * factors[:, None]
    return Reduction(weights, means @ weights, scores, spike)


def topics(rows: Sparse, width: int, rng: np.random.Generator) -> Reduction:
    """Latent semantic analysis: a truncated SVD with no centring, so that angles keep their sense.

    Few rows support few topics, and the weaker ones count less.
    """
    width = min(width, max(_MIN_TOPICS, int(np.sqrt(rows.shape[0] / 2))))
    sizes, axes = principal_axes(rows, width)
    weights = axes * np.sqrt(sizes)
    # The first topic is the mean row.
    spike = _spike(sizes[1], rows, rng) if len(sizes) > 1 else 0.0
    return Reduction(weights, np.zeros(len(sizes), np.float32), rows @ weights, spike)


def leading_spike(values: Array, floor: float = FLOOR) -> float:
    """Return the spike of the standardised columns."""
    # The random numbers only stand for noise to compare with.
    return components(values, 1.0, 10, np.random.default_rng(0), floor).spike


def is_noise(values: Array, floor: float) -> bool:
    """Tell whether the columns are correlated no more than by chance."""
    return leading_spike(values, floor) < NOISE_BELOW


def _spike(size: float, values: Matrix, rng: np.random.Generator) -> float:
    """Compare a singular value with the largest once the entries' signs are flipped at random.

    That keeps every row's and column's spread, and destroys all correlation. Dense values come
    centred.
    """
    signs = 2 * rng.integers(2, size=values.size, dtype=np.int8) - 1
    if isinstance(values, np.ndarray):
        flipped = values * signs.reshape(values.shape)
    else:
        means = values.sum(axis=0) / values.shape[0]
        flipped = with_entries(values, (values.data - means[values.indices]) * signs)
    return float(size / (principal_axes(flipped, 1, n_power=2)[0][0] + TINY)) ** 2
