"""Colour samples by their cluster, their views or an annotation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from imvc.numerics.types import Array
from imvc.report.figures.canvas import Canvas, Key
from imvc.report.palettes import CLASSES, GREY, SEQUENTIAL, Scale, colors


class Coloring(NamedTuple):
    """Each sample's position in `keys`, or in the shades of `scale`; -1 where it has no value."""

    name: str
    codes: Array
    keys: list[Key]
    scale: Scale | None = None

    @property
    def colors(self) -> list[str]:
        """The colour of each code, that of -1 last."""
        return [*(self.scale.colors if self.scale else (key.color for key in self.keys)), GREY]

    def explain(self, canvas: Canvas) -> None:
        """Add the legend."""
        gap = Key("no value", GREY, self.keys[0].shape if self.keys else 0)
        canvas.legend(self.name, self.keys + [gap] * bool(self.codes.min() < 0), self.scale)


def by_annotation(column: pd.Series, max_levels: int, *, as_dots: bool) -> Coloring:
    """Shade a measurement, or colour classes. Beyond `max_levels`, the rarest share one key."""
    if column.dtype != "category":
        low, high = column.quantile([0.02, 0.98])
        scale = Scale(SEQUENTIAL, *((low, high) if low < high else (column.min(), column.max())))
        return Coloring(str(column.name), scale.codes(column.to_numpy()), [], scale)
    levels, codes = list(column.cat.categories), column.cat.codes.to_numpy(int)
    if len(levels) > max_levels:
        kept = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: max_levels - 1])
        merged = np.full(len(levels), len(kept))
        merged[kept] = np.arange(len(kept))
        codes = np.append(merged, -1)[codes]
        levels = [*(levels[level] for level in kept), f"{len(levels) - len(kept):,} others"]
    return Coloring(str(column.name), codes, keys_of(levels, colors(len(levels), CLASSES), as_dots))


def keys_of(labels: list[str], shades: list[str], as_dots: bool = True) -> list[Key]:
    """Return a key for each group. A dot takes the next shape each time that the colours repeat."""
    return [
        Key(label, shade, number // len(CLASSES)) if as_dots else Key(label, shade)
        for number, (label, shade) in enumerate(zip(labels, shades, strict=True))
    ]
