"""Kaplan-Meier curves, with the numbers at risk."""

import numpy as np
import pandas as pd

from imvc.evaluation.survival import Survival
from imvc.numerics.types import Array
from imvc.report.figures.canvas import LINE, MARGIN, Axis, Canvas, Drawing, Key
from imvc.report.palettes import ACCENT, CLUSTERS, GREY, colors
from imvc.report.wording import stated_p

_PANELS_ACROSS, _PANEL_WIDTH, _PANEL_HEIGHT = 5, 190, 80
_MAX_CENSORING_MARKS = 100


def draw_survival(found: Survival) -> Drawing:
    """Draw the clusters in one panel while colours can tell them apart, and else in one each."""
    curves = dict(iter(found.curves.groupby("cluster")))
    test = found.test and f": log-rank {stated_p(found.test.p_value, found.is_permuted)}"
    is_crowded = max(curves) >= len(CLUSTERS)
    canvas = Canvas(f"Survival by cluster{test or ''}", 1000 if is_crowded else 640)
    end = found.curves["time"].max() or 1
    unit = f"time ({found.follow_up.unit or found.follow_up.columns[0]})"
    (_apart if is_crowded else _together)(canvas, curves, end, unit)
    marked = any(_is_marked(steps) for steps in curves.values())
    canvas.caption(f"Kaplan-Meier estimates. {'A tick marks a censored sample.' * marked}")
    return canvas.finish()


def _together(canvas: Canvas, curves: dict[int, pd.DataFrame], end: float, unit: str) -> None:
    left, bottom, shades = 116, canvas.y + 300, colors(max(curves) + 1)
    across, up = Axis(0, end, left, canvas.width - 32), Axis(0, 1, bottom, canvas.y + 4)
    ticks = across.ticks(7)
    canvas.x_axis(across, bottom, ticks)
    canvas.y_axis(up, left, up.ticks(4))
    canvas.text(left - 52, up(0.5), "share without the event", "middle", upright=True)
    canvas.text(across(end / 2), bottom + 31, unit, "middle", room=400)
    canvas.text(MARGIN, bottom + 46, "Number at risk", bold=True)
    canvas.y = bottom + 46 + LINE
    for cluster, steps in curves.items():
        _curve(canvas, steps, across, up, shades[cluster])
        canvas.line([MARGIN, MARGIN + 16], [canvas.y] * 2, shades[cluster], stroke_width=4)
        canvas.text(MARGIN + 22, canvas.y, f"cluster {cluster}")
        for tick, count in zip(ticks, _at_risk(steps, ticks), strict=True):
            canvas.text(across(tick), canvas.y, f"{count:,}", "middle")
        canvas.y += LINE


def _apart(canvas: Canvas, curves: dict[int, pd.DataFrame], end: float, unit: str) -> None:
    everyone, first = _pooled(pd.concat(curves.values())), canvas.y
    for position, (cluster, steps) in enumerate(curves.items()):
        row, column = divmod(position, _PANELS_ACROSS)
        left, top = 74 + _PANEL_WIDTH * column, first + (_PANEL_HEIGHT + 62) * row + 16
        bottom = top + _PANEL_HEIGHT
        across, up = Axis(0, end, left, left + _PANEL_WIDTH - 48), Axis(0, 1, bottom, top)
        ticks = across.ticks(4 if end < 10_000 else 3)
        canvas.text(across(end / 2), top - 10, f"cluster {cluster}", "middle", bold=True)
        canvas.x_axis(across, bottom, ticks, size=10)
        canvas.y_axis(up, left, up.ticks(2), size=10)
        _curve(canvas, everyone, across, up, GREY)
        _curve(canvas, steps, across, up, ACCENT)
        for tick, count in zip(ticks, _at_risk(steps, ticks), strict=True):
            canvas.text(across(tick), bottom + 27, f"{count:,}", "middle", size=10, color=ACCENT)
        canvas.y = bottom + 40
    canvas.text(20, (first + canvas.y) / 2, "share without the event", "middle", upright=True)
    canvas.text(canvas.width / 2, canvas.y + 8, unit, "middle", room=600)
    canvas.y += 22
    keys = [
        Key("the cluster, with its numbers at risk under the axis", ACCENT),
        Key("all samples", GREY),
    ]
    canvas.legend("curves", keys)


def _curve(canvas: Canvas, steps: pd.DataFrame, across: Axis, up: Axis, color: str) -> None:
    xs, ys = across(steps["time"].to_numpy()), up(steps["survival"].to_numpy())
    # Only the last step within each half pixel can be seen.
    seen = np.diff(np.rint(2 * xs), append=np.inf) != 0
    outline = "".join(f"H{x:.1f}V{y:.1f}" for x, y in zip(xs[seen], ys[seen], strict=True))
    canvas.path(f"M{across.start} {up.end:.1f}{outline}", fill="none", stroke=color, stroke_width=2)
    if _is_marked(steps):
        left = steps["censored"].to_numpy() > 0
        marks = (f"M{x:.1f} {y - 4:.1f}v8" for x, y in zip(xs[left], ys[left], strict=True))
        canvas.path("".join(marks), fill="none", stroke=color)


def _is_marked(steps: pd.DataFrame) -> bool:
    return bool(0 < steps["censored"].sum() <= _MAX_CENSORING_MARKS)


def _at_risk(steps: pd.DataFrame, times: Array) -> Array:
    return np.append(steps["at_risk"], 0)[steps["time"].searchsorted(times)]


def _pooled(curves: pd.DataFrame) -> pd.DataFrame:
    steps = curves.groupby("time", as_index=False)[["events", "censored"]].sum()
    at_risk = (steps["events"] + steps["censored"])[::-1].cumsum()
    return steps.assign(survival=(1 - steps["events"] / at_risk).cumprod(), censored=0)
