"""Remove the differences between batches, view by view."""

from typing import Any

import numpy as np
from scipy import sparse

from imvc import Context, Count, Representation, View, Views
from imvc.numerics.batch_shifts import Parts, ShiftField, learn_shifts
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import name_groups, row_squares
from imvc.numerics.types import Array, Matrix

Correction = dict[str, Any]

_MAX_POINTS, _MAX_REFERENCE = 1_000, 2_000
_MAX_PARTS, _MAX_CENTRES = 30, 50
_RELEARNED_BELOW = 300
RESCALE = False


class CorrectBatches(Representation):
    """Move each batch onto the others, where they hold like samples.

    Parameters
    ----------
    n_components : int
        The most principal components of a view in which batches are compared and moved.
    """

    corrects_batches = True

    n_components: Count = 50

    def fit(self, views: Views, context: Context) -> Views:
        self.corrections_ = [self._learn(view, _groups(views, view), context.rng) for view in views]
        return self.apply(views)

    def adapt(self, views: Views) -> None:
        pairs = zip(views, self.corrections_, strict=True)
        self.corrections_ = [_adapted(v, _groups(views, v), learned) for v, learned in pairs]

    def apply(self, views: Views) -> Views:
        pairs = zip(views, self.corrections_, strict=True)
        return views.with_values(_corrected(v.values, _groups(views, v), c) for v, c in pairs)

    def _learn(self, view: View, groups: dict[str, Array], rng: np.random.Generator) -> Correction:
        means = np.asarray(view.values.mean(axis=0))
        sizes, axes = principal_axes(view.values, self.n_components, centre=means, n_power=2)
        unit = float(np.linalg.norm(sizes) / np.sqrt(view.n_observed)) or 1.0
        learned = {
            "axes": axes,
            "offsets": means @ axes,
            "unit": unit,
            "is_sparse": sparse.issparse(view.values),
        }
        points = _points(view.values, learned)
        spreads = {
            name: row_squares(points[rows] - points[rows].mean(axis=0)).sum()
            for name, rows in groups.items()
        }
        first, *others = sorted(groups, key=lambda name: -spreads[name])
        fields = {}
        merged = groups[first]
        for name in others:
            rows = groups[name]
            field = learn_shifts(
                Parts.of(points[rows[:_MAX_POINTS]], _MAX_PARTS, rng),
                Parts.of(points[merged[:_MAX_REFERENCE]], _MAX_CENTRES, rng),
            )
            points[rows] -= field.at(points[rows])
            fields[name], merged = tuple(field), np.union1d(merged, rows)
        counts = {name: len(rows) for name, rows in groups.items()}
        factor = float(row_squares(points - points.mean(0)).mean() ** -0.5) if RESCALE else 1.0
        return learned | {
            "fields": fields,
            "counts": counts | {first: np.inf},
            "reference": tuple(Parts.of(points, _MAX_CENTRES, rng)),
            "factor": factor,
        }


def _groups(views: Views, view: View) -> dict[str, Array]:
    return {} if views.batch is None else name_groups(views.batch[view.rows])


def _points(values: Matrix, learned: Correction) -> Array:
    return ((values @ learned["axes"] - learned["offsets"]) / learned["unit"]).astype(np.float32)


def _adapted(view: View, groups: dict[str, Array], learned: Correction) -> Correction:
    fields, counts = dict(learned["fields"]), dict(learned["counts"])
    for name, rows in groups.items():
        if counts.get(name, 0) >= min(len(rows) / 2, _RELEARNED_BELOW):
            continue
        own = Parts.of(_points(view.values[rows], learned), _MAX_PARTS, np.random.default_rng(0))
        fields[name] = tuple(learn_shifts(own, Parts(*learned["reference"])))
        counts[name] = len(rows)
    return learned | {"fields": fields, "counts": counts}


def _corrected(values: Matrix, groups: dict[str, Array], learned: Correction) -> Matrix:
    points = _points(values, learned)
    shifts = np.zeros_like(points)
    for name, rows in groups.items():
        if name in learned["fields"]:
            shifts[rows] = ShiftField(*learned["fields"][name]).at(points[rows])
    if learned["is_sparse"]:
        return (points - shifts) * learned["unit"]
    return (values - shifts @ (learned["axes"].T * learned["unit"]).astype(values.dtype)) * learned[
        "factor"
    ]
