"""Colours that stay apart under colour blindness."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imvc.numerics.types import Array

INK, SOFT, ACCENT, GREY = "#1d2530", "#5b6573", "#0072b2", "#b4bac2"
# Okabe and Ito's set for clusters, and Tol's muted set for classes, so that neither is the other.
CLUSTERS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
CLASSES = ("#332288", "#ddcc77", "#cc6677", "#117733", "#88ccee", "#882255", "#44aa99", "#999933")
DIVERGING = ("#2166ac", "#f7f7f7", "#b2182b")
SEQUENTIAL = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
BLUES = ("#f7fbff", "#6baed6", "#08306b")

_N_SHADES = 15


class Scale(NamedTuple):
    """Shades through `stops` for the values from `low` to `high`."""

    stops: Sequence[str]
    low: float
    high: float

    @property
    def colors(self) -> list[str]:
        """The shades, from that of `low`."""
        channels = np.array([list(bytes.fromhex(stop[1:])) for stop in self.stops]).T
        places = np.linspace(0, len(self.stops) - 1, _N_SHADES)
        mixed = [np.interp(places, range(len(self.stops)), channel) for channel in channels]
        return [f"#{bytes(rgb).hex()}" for rgb in np.rint(mixed).astype(int).T.tolist()]

    def codes(self, values: Array) -> Array:
        """Return each value's position in `colors`, and -1 for NaN."""
        shares = np.clip((values - self.low) / (self.high - self.low or 1), 0, 1)
        return np.nan_to_num(np.rint(shares * (_N_SHADES - 1)), nan=-1).astype(int)


def colors(count: int, palette: Sequence[str] = CLUSTERS) -> list[str]:
    """Return so many colours. They repeat after eight, so a figure must also label its groups."""
    return [palette[number % len(palette)] for number in range(count)]
