"""Draw SVG from the top down: text, shapes, axes and legends. All text is escaped here."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from imvc.core.errors import ParameterError
from imvc.model.atomic import atomic_path
from imvc.numerics.types import Array
from imvc.report.palettes import INK, SOFT, Scale
from imvc.report.terminal import plain
from imvc.report.wording import rounded

MARGIN, LINE = 12, 18

_BOLD = 1.16
_FONT = "Arial,Helvetica,'Liberation Sans',sans-serif"
# Outlines about a centre, in units of the radius. Shapes tell groups apart where colours repeat.
_SHAPES = (
    "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "m0-{e}l{e} {f}h-{f}z",
    "m-{r}-{r}h{d}v{d}h-{d}z",
    "m0 {e}l{e}-{f}h-{f}z",
    "m0-{e}l{e} {e}-{e} {e}-{e}-{e}z",
)


@dataclass(frozen=True, repr=False)
class Drawing:
    """A vector figure. A notebook shows it, and `svg` is its text."""

    title: str
    svg: str

    def save(self, path: str | PathLike[str]) -> None:
        """Write the figure to a file whose name ends in ``.svg``."""
        if Path(path).suffix.lower() != ".svg":
            raise ParameterError(f"A drawing is saved as SVG, so end its name in .svg; got {path}.")
        with atomic_path(Path(path)) as temporary:
            temporary.write_text(self._repr_svg_(), "utf-8")

    def _repr_svg_(self) -> str:
        return self.svg.replace("<svg ", '<svg xmlns="http://www.w3.org/2000/svg" ', 1)

    def __repr__(self) -> str:
        return f"Drawing({self.title!r})"


class Key(NamedTuple):
    """One entry of a legend: a square, unless it has the number of a `shape`."""

    label: str
    color: str
    shape: int = 2


class Axis(NamedTuple):
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: Any) -> Any:
        """Return the positions of values."""
        return self.start + (values - self.low) * (self.end - self.start) / (self.high - self.low)

    def ticks(self, most: int) -> Array:
        """Return round values, at most `most` steps apart from end to end."""
        least = (self.high - self.low) / most
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 2.5, 5, 10])
        step = steps[steps >= least * (1 - 1e-9)][0]
        return step * np.arange(np.ceil(self.low / step), np.floor(self.high / step + 1e-9) + 1) + 0


class Canvas:
    """A figure of fixed width, which grows downwards. `y` is the top of the free space."""

    def __init__(self, title: str, width: float) -> None:
        self.title, self.width, self.y = title, width, MARGIN + 28.0
        self.parts: list[str] = []
        self.text(MARGIN, MARGIN + 8, title, size=15, room=width - 3 * MARGIN, bold=True)

    def text(
        self,
        x: float,
        y: float,
        text: object,
        anchor: str = "start",
        *,
        size: float = 12,
        room: float = np.inf,
        color: str = INK,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """Write one line whose middle is at the height `y`, cut short if it exceeds `room`."""
        line = escape(_fitted(_one_line(text), room / size / (_BOLD if bold else 1)))
        style = f' text-anchor="{anchor}"' * (anchor != "start") + ' font-weight="bold"' * bold
        style += f' font-size="{size}"' * (size != 12) + f' fill="{color}"' * (color != INK)
        style += f' transform="rotate(-90 {x:.1f} {y:.1f})"' * upright
        self.parts.append(f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}"{style}>{line}</text>')

    def path(self, outline: str, **style: object) -> None:
        """Draw a path with SVG's presentation attributes, in which ``_`` stands for ``-``."""
        attributes = "".join(f' {key.replace("_", "-")}="{v}"' for key, v in style.items())
        self.parts.append(f'<path d="{outline}"{attributes}/>')

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, **style: object
    ) -> None:
        """Draw a rectangle."""
        self.path(f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z", fill=fill, **style)

    def line(
        self, xs: Iterable[float], ys: Iterable[float], color: str = INK, **style: object
    ) -> None:
        """Draw a line through points."""
        points = (f"{x:.1f} {y:.1f}" for x, y in zip(xs, ys, strict=True))
        self.path("M" + "L".join(dict.fromkeys(points)), fill="none", stroke=color, **style)

    def dots(
        self,
        points: Iterable[Sequence[float]],
        color: str,
        radius: float,
        shape: int = 0,
        **style: object,
    ) -> None:
        """Draw a mark at each point."""
        sizes = {"r": radius, "d": 2 * radius, "e": 1.25 * radius, "f": 2.5 * radius}
        mark = _SHAPES[shape % len(_SHAPES)].format(**{k: f"{v:g}" for k, v in sizes.items()})
        self.path("".join(f"M{x:.1f} {y:.1f}{mark}" for x, y in points), fill=color, **style)

    def cells(
        self, x: float, y: float, width: float, height: float, codes: Array, colors: Sequence[str]
    ) -> None:
        """Fill a box with a grid of `colors[codes]`: a path for each colour, over runs of cells."""
        n_rows, n_columns = codes.shape
        is_start = np.diff(codes, axis=1, prepend=codes[:, :1] - 1) != 0
        starts = np.flatnonzero(is_start)
        runs = np.column_stack([*np.divmod(starts, n_columns), np.diff(starts, append=codes.size)])
        placing = f"matrix({width / n_columns:.5f} 0 0 {height / n_rows:.5f} {x:.1f} {y:.1f})"
        self.parts.append(f'<g transform="{placing}" shape-rendering="crispEdges">')
        for code in np.unique(codes):
            own = runs[codes.flat[starts] == code].tolist()
            self.path("".join(f"M{c} {r}h{n}v1h-{n}z" for r, c, n in own), fill=colors[code])
        self.parts.append("</g>")

    def x_axis(self, axis: Axis, y: float, ticks: Array, size: float = 12) -> None:
        """Draw a horizontal axis with its ticks."""
        self.line([axis.start, axis.end], [y, y])
        for tick in ticks:
            self.line([axis(tick)] * 2, [y, y + 4])
            self.text(axis(tick), y + 13, tick_text(tick), "middle", size=size)

    def y_axis(self, axis: Axis, x: float, ticks: Array, size: float = 12) -> None:
        """Draw a vertical axis with its ticks."""
        self.line([x, x], [axis.start, axis.end])
        for tick in ticks:
            self.line([x - 4, x], [axis(tick)] * 2)
            self.text(x - 7, axis(tick), tick_text(tick), "end", size=size)

    def legend(self, title: str, keys: Iterable[Key], scale: Scale | None = None) -> None:
        """Add a titled row of keys, which wraps, after the colour bar of any `scale`."""
        x, room = MARGIN + 0.0, self.width / 2 - 2 * MARGIN
        self.text(x, self.y + 8, title, room=room, bold=True)
        x += min(_BOLD * text_width(title), room) + 12
        if scale is not None:
            low, high = f"≤ {rounded(scale.low)}", f"≥ {rounded(scale.high)}"
            self.text(x, self.y + 8, low)
            x += text_width(low) + 5
            self.cells(x, self.y + 3, 100, 11, np.arange(len(scale.colors))[None], scale.colors)
            self.text(x + 105, self.y + 8, high)
            x += 119 + text_width(high)
        for key in keys:
            needed = 16 + min(text_width(key.label), room)
            if x + needed > self.width - MARGIN:
                x, self.y = MARGIN + 12, self.y + LINE
            self.dots([(x + 6, self.y + 8)], key.color, 5, key.shape)
            self.text(x + 16, self.y + 8, key.label, room=room)
            x += needed + 12
        self.y += LINE + 2

    def caption(self, text: str) -> None:
        """Add a paragraph in small type."""
        text = _one_line(text)
        per_line = len(text) * (self.width - 2 * MARGIN) / (1.03 * text_width(text, 11))
        for line in textwrap.wrap(text, int(per_line)):
            self.text(MARGIN, self.y + 10, line, size=11, color=SOFT)
            self.y += 15

    def finish(self) -> Drawing:
        """Return the figure."""
        width, height = round(self.width), round(self.y + MARGIN)
        head = (
            f'<svg viewBox="0 0 {width} {height}" width="{width}" height="{height}" role="img" '
            f'font-family="{_FONT}" font-size="12" fill="{INK}">'
            f"<title>{escape(_one_line(self.title))}</title>"
            f'<path d="M0 0H{width}V{height}H0z" fill="#fff"/>'
        )
        return Drawing(self.title, "\n".join([head, *self.parts, "</svg>\n"]))


def tick_text(value: float) -> str:
    """Write a round number in full."""
    return f"{value:,.6g}"


def text_width(text: object, size: float = 12) -> float:
    """Estimate the width of a line in the widest of the usual sans-serif fonts."""
    return size * sum(map(_letter_width, _one_line(text)))


def _one_line(text: object) -> str:
    return re.sub("[\n\ufffe\uffff]", " ", plain(text))


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%…≤≥<>=+#~^&" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.38 if letter in "fijlrtI.,:;'|!()[]/- " else 0.74 if letter.isupper() else 0.64


def _fitted(text: str, room: float) -> str:
    """Cut out the middle, since long names often differ only at their ends."""
    if sum(map(_letter_width, text)) <= room + 1e-6:
        return text
    head, tail = (np.cumsum(list(map(_letter_width, each))) for each in (text, text[::-1]))
    n_head, n_tail = (head <= 0.6 * (room - 1)).sum(), (tail <= 0.4 * (room - 1)).sum()
    return f"{text[:n_head]}…{text[len(text) - n_tail :]}"
