"""Check that stages fit together, and pass values from one to the next."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imvc.core.data import Consensus, Views
from imvc.core.errors import FitError, PluginError, RecipeError
from imvc.core.kinds import PER_VIEW, Kind, Role
from imvc.core.registry import registry
from imvc.core.stages import Stage


@dataclass(frozen=True)
class Flow:
    """What is known, without data, of the value between two stages.

    `kinds` has several members only while precomputed views stand beside others. `source` is the
    kind that `also_reads` may ask for.
    """

    kinds: frozenset[Kind]
    complete: bool = False
    source: Kind | None = None

    def through(self, stage: Stage, *, precomputed: bool = False) -> "Flow":
        """Return the flow after `stage`, or raise `RecipeError` if it does not fit."""
        taken = self.kinds & set(stage.takes)
        passing = self.kinds - taken
        if passing and not (precomputed and stage.role is Role.REPRESENTATION):
            raise RecipeError(
                f"The stage {stage.name!r} takes {_either(stage.takes)}, but would be given "
                f"{'precomputed ' * precomputed}{_either(sorted(passing))}. Stages that take "
                f"those: {_stages_where(lambda other: passing <= set(other.takes))}."
            )
        if stage.needs_complete and not self.complete:
            fitting = _stages_where(lambda s: s.role is Role.COMPLETION and taken <= set(s.takes))
            raise RecipeError(
                f"The stage {stage.name!r} needs complete views. Put one of these completion "
                f"stages before it: {fitting}."
            )
        if stage.also_reads not in (None, self.source):
            raise RecipeError(
                f"The stage {stage.name!r} also reads the {stage.also_reads} that its input was "
                f"built from, so that input must be built from {stage.also_reads} in this "
                "pipeline, with no completion in between."
            )
        kinds = passing | ({stage.gives} if stage.gives and taken else taken)
        only = next(iter(self.kinds)) if len(self.kinds) == 1 else None
        if stage.role is Role.COMPLETION:
            return Flow(kinds, complete=True)
        if stage.role is Role.ASSIGNMENT or kinds == self.kinds:
            return replace(self, kinds=kinds)
        return replace(self, kinds=kinds, source=only)


def check_chain(stages: Sequence[Stage], views: Views | None = None) -> None:
    """Raise `RecipeError` unless the stages lead from per-view values, or `views`, to labels."""
    if not stages:
        raise RecipeError("A pipeline needs stages: at least a fusion and an assignment.")
    if views is None:
        flow = Flow(frozenset([next((k for k in PER_VIEW if k in stages[0].takes), PER_VIEW[0])]))
    else:
        flow = Flow(frozenset(view.kind for view in views))
    precomputed = views is not None and flow.kinds != {Kind.FEATURES}
    for stage in stages:
        flow = flow.through(stage, precomputed=precomputed)
    if flow.kinds != {Kind.LABELS}:
        ends = (Role.FUSION, Role.ASSIGNMENT)
        fitting = _stages_where(lambda s: s.role in ends and flow.kinds <= set(s.takes))
        raise RecipeError(
            f"The stages end in {_either(flow.kinds)}, not labels. "
            f"After {stages[-1].name!r}, add one of: {fitting}."
        )


def advance(stage: Stage, value: Any, call: Callable[[Any], Any]) -> Any:
    """Pass `value` through `call`, one of the stage's methods, and check what comes back."""
    if stage.role is Role.REPRESENTATION:
        return _represent(stage, value, call)
    result = call(value)
    if stage.role is Role.COMPLETION:
        _check_views(stage, result, [value.n_samples] * len(value))
        return replace(result, source=None)
    if not isinstance(result, Consensus):
        raise FitError(f"The stage {stage.name!r} must return a Consensus.")
    if stage.role is Role.FUSION:
        result = result.replace(views=value)
    else:
        earlier = {key: old for key, old in vars(value).items() if getattr(result, key) is None}
        result = result.replace(**earlier)
    field = "memberships" if stage.gives is Kind.LABELS else str(stage.gives)
    given = getattr(result, field)
    shape: tuple[int, ...] = getattr(given, "shape", ())
    if len(shape) != 2 or shape[0] != result.views.n_samples:
        raise FitError(
            f"The stage {stage.name!r} returned {field} of the wrong shape, {shape}: "
            f"it needs one row for each of the {result.views.n_samples} samples."
        )
    if isinstance(given, np.ndarray) and not np.isfinite(given).all():
        raise FitError(f"The stage {stage.name!r} returned {field} with NaN or infinite values.")
    return result


def _represent(stage: Stage, views: Views, call: Callable[[Views], Views]) -> Views:
    taken = views.with_views(view for view in views if view.kind in stage.takes)
    if not len(taken):
        return views
    result = call(taken)
    _check_views(stage, result, [view.n_observed for view in taken])
    made = {view.name: replace(view, kind=stage.gives or view.kind) for view in result}
    merged = views.with_views(made.get(view.name, view) for view in views)
    if all(old.kind is new.kind for old, new in zip(views, merged, strict=True)):
        return replace(merged, source=result.source) if len(taken) == len(views) else merged
    return replace(merged, source=replace(views, source=None))


def _check_views(stage: Stage, result: object, n_rows: list[int]) -> None:
    if not isinstance(result, Views) or [view.values.shape[0] for view in result] != n_rows:
        raise FitError(
            f"The stage {stage.name!r} returned the wrong shape: it must return Views "
            f"with {', '.join(map(str, n_rows))} rows."
        )


def _either(kinds: Iterable[Kind]) -> str:
    return " or ".join(kinds)


def _stages_where(fits: Callable[[type[Stage]], bool]) -> str:
    names = []
    for spec in registry().stages.values():
        # Stages of an extra are left out: importing torch would delay the message by seconds.
        with suppress(PluginError):
            if spec.extra is None and fits(registry().load(spec)):
                names.append(spec.name)
    return ", ".join(sorted(names)) or "none"
