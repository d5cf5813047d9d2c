"""List the installed methods, and filter them. Only a filter by ability imports their stages."""

import re
import warnings
from collections.abc import Collection, Iterable

from imvc.core.errors import ImvcWarning, ParameterError, PluginError, RecipeError, suggest
from imvc.core.kinds import Ability, Kind
from imvc.core.registry import registry
from imvc.core.specs import MethodSpec, Patterns

COSTS = ("linear", "quadratic", "cubic")
_PRECOMPUTED = {f"use-{kind}": kind for kind in (Kind.KERNELS, Kind.DISTANCES, Kind.GRAPHS)}
ABILITIES = ("map-new-samples", "stream", *_PRECOMPUTED, "use-any-pattern")
_GROWTH = {"n": "linear", "n²": "quadratic", "n^2": "quadratic", "n³": "cubic", "n^3": "cubic"}


def list_methods(
    *, family: str | None = None, cost: str | None = None, can: str | Iterable[str] = ()
) -> list[MethodSpec]:
    """Return the installed methods that meet every filter, ordered by family and name.

    Parameters
    ----------
    family : str, optional
        Such as "kernel".
    cost : {"linear", "quadratic", "cubic"}, optional
        The fastest growth of time with the samples that a method learns on. A method that states
        none is left out.
    can : str or list of str
        Any of "map-new-samples" (by its stages, not by a vote of neighbours), "stream",
        "use-kernels", "use-distances", "use-graphs" (precomputed) and "use-any-pattern". A method
        whose stages cannot be loaded is left out, with a warning.
    """
    specs = sorted(registry().methods.values(), key=lambda spec: (spec.family, spec.name))
    wanted = {can} if isinstance(can, str) else set(can)
    for ability in sorted(wanted):
        _check("ability", ability, ABILITIES)
    if family is not None:
        _check("family", family, sorted({spec.family for spec in specs}))
        specs = [spec for spec in specs if spec.family == family]
    if cost is not None:
        _check("cost", cost, COSTS)
        specs = [spec for spec in specs if growth(spec) in COSTS[: COSTS.index(cost) + 1]]
    if not wanted:
        return specs
    able, unloaded = [], []
    for spec in specs:
        try:
            if wanted <= _abilities(spec):
                able.append(spec)
        except PluginError, ParameterError, RecipeError:
            unloaded.append(spec.name)
    if unloaded:
        warnings.warn(
            f"Left out, since their stages cannot be loaded: {', '.join(unloaded)}. "
            "`imvc methods NAME` says why.",
            ImvcWarning,
            stacklevel=2,
        )
    return able


def growth(spec: MethodSpec) -> str | None:
    """Return the one of `COSTS` with which a method's stated cost begins, if any."""
    return _GROWTH.get(re.split(r"[\s,;]", spec.cost)[0])


def _abilities(spec: MethodSpec) -> set[str]:
    from imvc.core.chain import Flow
    from imvc.core.recipes import build_stage
    from imvc.model.engine import all_can
    from imvc.model.streaming import can_stream

    stages = [build_stage(entry) for entry in spec.stages]

    def takes(kind: Kind) -> bool:
        flow = Flow(frozenset([kind]))
        try:
            for stage in stages:
                flow = flow.through(stage, precomputed=True)
        except RecipeError:
            return False
        return True

    has = {name: takes(kind) for name, kind in _PRECOMPUTED.items()}
    has["map-new-samples"] = all_can(stages, Ability.APPLY)
    has["stream"] = can_stream(stages)
    has["use-any-pattern"] = spec.patterns != Patterns.ONE_COMPLETE_VIEW
    return {name for name in has if has[name]}


def _check(what: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise ParameterError(
            f"There is no {what} named {value!r}.{suggest(str(value), known)} "
            f"Choose from: {', '.join(known)}."
        )
