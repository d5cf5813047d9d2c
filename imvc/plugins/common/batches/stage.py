"""The stage. What it learns of a view, a correction, is plain data, so that it is saved."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from imvc import Context, Count, ImvcWarning, Representation, View, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import TINY, dense, less_group_means, row_squares
from imvc.numerics.types import Array, Matrix
from imvc.plugins.common.batches.matching import Matching, ShiftField
from imvc.plugins.common.batches.parts import Parts, Signal, find_signal

Correction = dict[str, Any]

_OWN_PARTS, _REFERENCE_PARTS = 30, 50
_WELL_KNOWN_FROM = 300


class CorrectBatches(Representation):
    """Move each batch onto the others, where they hold samples of the same type.

    Each view is corrected alone, among the batches that have it. From the most varied batch on,
    each is cut into small k-means parts, which are matched with those of the batches so far. It
    moves by the shift under which most parts meet, whatever their sizes, and each part by a
    further shift of its own, as far as the other parts make that plausible. So a type that only one
    batch has moves with its batch, and joins no other type. A batch that meets only one of several
    types, after an unusual shift, is left as it is.

    A new batch is matched with the parts of all the training samples. A dense view keeps its
    columns, and a sparse one is replaced by its principal components. Put a scaling stage first.

    Parameters
    ----------
    n_components : int
        The most principal components of a view in which parts are matched.
    """

    corrects_batches = True

    n_components: Count = 50

    @property
    def keeps_samples(self) -> bool:  # type: ignore[override]
        """Whether some batch is so small that a part of it is a single sample."""
        return any(each and each["has_lone_parts"] for each in getattr(self, "corrections_", ()))

    def fit(self, views: Views, context: Context) -> Views:
        self.corrections_: list[Correction | None] = []
        for view in views:
            groups = views.batches_in(view)
            learned = _learn(view.values, groups, self.n_components, context.rng)
            self.corrections_.append(learned)
            if learned and len(groups) > 1:
                context.explain(view, _in_words(learned))
        return self.apply(views)

    def adapt(self, views: Views) -> None:
        pairs = zip(views, self.corrections_, strict=True)
        self.corrections_ = [c and _adapted(v, views.batches_in(v), c) for v, c in pairs]

    def apply(self, views: Views) -> Views:
        pairs = zip(views, self.corrections_, strict=True)
        return views.with_values(
            _corrected(v.values, views.batches_in(v), c) if c else v.values for v, c in pairs
        )


def _learn(
    values: Matrix, groups: dict[str, Array], width: int, rng: np.random.Generator
) -> Correction | None:
    """Merge the batches one by one. None stands for a view that does not vary."""
    if not groups:
        return None
    means = np.asarray(values.mean(axis=0))
    sizes, axes = principal_axes(values, width, centre=means, n_power=2)
    if not sizes.any():
        return None
    unit = float(np.linalg.norm(sizes) / np.sqrt(values.shape[0]))
    learned: Correction = {"means": means, "axes": axes, "unit": unit}
    residuals = less_group_means(_points(values, learned), groups.values())
    turn, signal = find_signal(residuals, len(groups))
    learned |= {"axes": axes @ turn.astype(axes.dtype), "signal": tuple(signal), "usual": None}
    learned |= {"is_sparse": sparse.issparse(values), "batches": {}, "has_lone_parts": False}
    points, variety = _points(values, learned), (residuals @ turn) ** 2 @ signal.shares
    merged, moves = np.empty(0, dtype=np.intp), []
    for name in sorted(groups, key=lambda name: -variety[groups[name]].sum()):
        rows = groups[name]
        reference = Parts.of(points[merged], signal, _REFERENCE_PARTS, rng) if len(merged) else None
        if field := _meet(name, values[rows], reference, learned, rng):
            points[rows] -= field.at(points[rows])
            moves.append(field.size)
            learned["usual"] = float(np.median(moves))
        merged = np.append(merged, rows)
    reference = Parts.of(points, signal, _REFERENCE_PARTS, rng)
    learned["has_lone_parts"] |= bool(reference.sizes.min() == 1)
    removed = 1 - float(row_squares(points - points.mean(axis=0)).mean())
    return learned | {"reference": tuple(reference), "removed": max(removed, 0)}


def _meet(
    name: str,
    values: Matrix,
    reference: Parts | None,
    learned: Correction,
    rng: np.random.Generator,
) -> ShiftField | None:
    """Add one batch to `learned`, and return its field, if it moves."""
    points, signal, field = _points(values, learned), Signal(*learned["signal"]), None
    if reference is not None:
        own = Parts.of(points, signal, _OWN_PARTS, rng)
        field = Matching(own, reference, signal).field(learned["usual"])
        learned["has_lone_parts"] |= bool(own.sizes.min() == 1)
    is_left = reference is not None and field is None
    rest = None if is_left else _shift_beyond_axes(values, learned)
    batch = {"n_rows": len(points), "field": field and tuple(field), "rest": rest}
    learned["batches"] = learned["batches"] | {name: batch | {"is_left": is_left}}
    return field


def _shift_beyond_axes(values: Matrix, learned: Correction) -> Array | None:
    """Return a dense batch's mean outside the principal components, less what chance explains."""
    axes, n = learned["axes"], values.shape[0]
    if learned["is_sparse"] or axes.shape[0] == axes.shape[1] or n < 2:
        return None
    rest = dense(values) - learned["means"]
    rest -= rest @ axes @ axes.T
    mean = rest.mean(axis=0)
    error = row_squares(rest - mean).mean() / (n - 1)
    return mean * max(1 - error / (mean @ mean + TINY), 0)


def _adapted(view: View, groups: dict[str, Array], learned: Correction) -> Correction:
    """Meet each batch that is new, or of which few rows were known and twice as many have come."""
    learned, reference = dict(learned), Parts(*learned["reference"])
    for name, rows in groups.items():
        n_known = learned["batches"].get(name, {"n_rows": 0})["n_rows"]
        if n_known >= min(len(rows) / 2, _WELL_KNOWN_FROM):
            continue
        if not _meet(name, view.values[rows], reference, learned, np.random.default_rng(0)):
            warnings.warn(
                f"Batch {name!r} is not corrected in view {view.name!r}: it could as well be a "
                "type that the other batches lack.",
                ImvcWarning,
                stacklevel=2,
            )
    return learned


def _points(values: Matrix, learned: Correction) -> Array:
    """Return principal scores, whose mean squared length in training is 1."""
    axes = learned["axes"]
    return np.asarray(values @ axes - learned["means"] @ axes, dtype=float) / learned["unit"]


def _corrected(values: Matrix, groups: dict[str, Array], learned: Correction) -> Array:
    points, is_sparse = _points(values, learned), learned["is_sparse"]
    result = points * learned["unit"] if is_sparse else np.array(dense(values))
    for name, rows in groups.items():
        batch = learned["batches"].get(name, {})
        if batch.get("field"):
            shifts = ShiftField(*batch["field"]).at(points[rows]) * learned["unit"]
            result[rows] -= shifts if is_sparse else shifts @ learned["axes"].T
        if batch.get("rest") is not None:
            result[rows] -= batch["rest"]
    return result


def _in_words(learned: Correction) -> str:
    batches = learned["batches"].values()
    n_left = sum(batch["is_left"] for batch in batches)
    words = (
        f"{len(batches):,} batches matched, which removed {learned['removed']:.0%} of the variance"
    )
    return words + f", but {n_left:,} left unmoved as perhaps a type of its own" * bool(n_left)
