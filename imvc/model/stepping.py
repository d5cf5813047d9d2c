"""Pass a value through one stage: show it what it declared, and check what it returns."""

from dataclasses import replace
from typing import Any

import numpy as np

from imvc.core.context import Context
from imvc.core.data import Consensus, View, Views
from imvc.core.errors import DataError, FitError
from imvc.core.kinds import Kind, Role
from imvc.core.stages import Stage


def advance(stage: Stage, value: Any, context: Context | None = None, *, more: bool = False) -> Any:
    """Fit `stage` on `value`, or with `more` on a further chunk. Without a `context`, apply it."""
    given = shown_to(stage, value)
    if stage.role is Role.REPRESENTATION and not len(given):
        return value
    if context is None:
        result = stage.apply(given)
    else:
        if stage.needs_non_negative:
            _refuse_negative(stage, given)
        result = (stage.partial_fit if more else stage.fit)(given, context)
    if stage.role is Role.REPRESENTATION:
        return _represented(stage, value, given, result)
    if stage.role is Role.COMPLETION:
        return _completed(stage, value, result)
    return _checked_consensus(stage, value, result)


def shown_to(stage: Stage, value: Any) -> Any:
    """Return the part of `value` that the stage has declared it reads."""
    if isinstance(value, Consensus):
        return value.replace(views=shown_to(stage, value.views))
    if stage.role is Role.REPRESENTATION:
        value = _only(value, [view.name for view in value if view.kind in stage.takes])
    if value.source is not None and not stage.also_reads:
        value = replace(value, source=None)
    if value.unreduced is not None and not stage.reads_unreduced:
        value = value.with_unreduced(None)
    if value.batch is not None and not (stage.corrects_batches or stage.reads_batch):
        value = replace(value, batch=None)
    return value


def _only(views: Views, names: list[str]) -> Views:
    if len(names) == len(views):
        return views
    unreduced = views.unreduced and _only(views.unreduced, names)
    return replace(views, views=tuple(views[name] for name in names), unreduced=unreduced)


def _overlaid(views: Views, changed: Any) -> Views:
    by_name = {view.name: view for view in changed}
    return views.with_views(by_name.get(view.name, view) for view in views)


def _represented(stage: Stage, views: Views, given: Views, result: Any) -> Views:
    _check_views(stage, result, [view.n_observed for view in given])
    made = (
        replace(new, kind=stage.gives or new.kind, filled=old.filled)
        for old, new in zip(given, result, strict=True)
    )
    merged = _overlaid(views, made)
    bare = Views(views.views, views.sample_ids)
    if any(old.kind is not new.kind for old, new in zip(views, merged, strict=True)):
        merged = replace(merged, source=bare)
    # A stage that also reads them gets the earlier ones back, unless it attaches others.
    attached = None if result.unreduced is given.unreduced else result.unreduced
    if stage.gives_unreduced:
        return merged.with_unreduced(_overlaid(bare, attached or given).measured())
    if attached is not None:
        raise FitError(
            f"The stage {stage.name!r} hands on unreduced features, so it must declare "
            "`gives_unreduced = True`."
        )
    return merged


def _completed(stage: Stage, views: Views, result: Any) -> Views:
    _check_views(stage, result, [views.n_samples] * len(views))

    def marked(old: View, new: View) -> View:
        filled = np.ones(views.n_samples, dtype=bool)
        filled[old.rows] = False if old.filled is None else old.filled
        return replace(new, filled=filled)

    return replace(views, views=tuple(map(marked, views, result, strict=True)), source=None)


def _checked_consensus(stage: Stage, value: Any, result: object) -> Consensus:
    if not isinstance(result, Consensus):
        raise FitError(f"The stage {stage.name!r} must return a Consensus.")
    if stage.role is Role.FUSION:
        result = result.replace(views=value)
    else:
        earlier = {key: old for key, old in vars(value).items() if getattr(result, key) is None}
        result = result.replace(**earlier | {"views": value.views})
    for kind in filter(None, (stage.gives, stage.also_gives)):
        _check_field(stage, result, "memberships" if kind is Kind.LABELS else str(kind))
    return result


def _check_field(stage: Stage, result: Consensus, field: str) -> None:
    given = getattr(result, field)
    shape: tuple[int, ...] = getattr(given, "shape", ())
    if len(shape) != 2 or shape[0] != result.views.n_samples:
        raise FitError(
            f"The stage {stage.name!r} returned {field} of the wrong shape, {shape}: "
            f"it needs one row for each of the {result.views.n_samples} samples."
        )
    if isinstance(given, np.ndarray) and not np.isfinite(given).all():
        raise FitError(f"The stage {stage.name!r} returned {field} with NaN or infinite values.")


def _check_views(stage: Stage, result: object, n_rows: list[int]) -> None:
    if not isinstance(result, Views) or [view.values.shape[0] for view in result] != n_rows:
        raise FitError(
            f"The stage {stage.name!r} returned the wrong shape: it must return Views "
            f"with {', '.join(map(str, n_rows))} rows."
        )


def _refuse_negative(stage: Stage, value: Views | Consensus) -> None:
    views = value.views if isinstance(value, Consensus) else value
    for view in views.source or views:
        if view.n_observed and view.values.min() < 0:
            raise DataError(
                f"View {view.name!r} reaches the stage {stage.name!r} with negative values. "
                "Put the stage 'non-negative' before it."
            )
