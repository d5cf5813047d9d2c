"""Route a model's keywords to its stages.

``stage__parameter`` (or ``stage.parameter``) names one stage's parameter. A bare ``parameter``
goes to the only stage that has it, completions aside, or else to the fusion stage, and also to
those that list it in `shared_parameters`. A role, a stage's name or ``scaling`` (the first stage)
swaps that stage for another. ``preparation`` suits any method: one that has no such parameter gets
the stage ``prepare`` in front.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from imvc.core.data import Views
from imvc.core.errors import ParameterError, suggest
from imvc.core.kinds import Kind, Role
from imvc.core.recipes import build_stage
from imvc.core.stages import Stage


def stage_labels(stages: Sequence[Stage]) -> list[str]:
    """Name each stage, numbering repeats: ``unit-rows``, ``unit-rows-2``."""
    seen: Counter[str] = Counter()
    labels = []
    for name in (stage.name for stage in stages):
        seen[name] += 1
        labels.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return labels


def parameter_routes(stages: Sequence[Stage]) -> dict[str, tuple[int, str]]:
    """Map each parameter keyword to its stage's position and its name there."""
    routes = {}
    holders: dict[str, list[int]] = {}
    for position, label in enumerate(stage_labels(stages)):
        for name in stages[position].get_params():
            routes[f"{_identifier(label)}__{name}"] = (position, name)
            holders.setdefault(name, []).append(position)
    for name, positions in holders.items():
        if len(positions) > 1:
            rest = [p for p in positions if stages[p].role is not Role.COMPLETION]
            positions = (
                rest if len(rest) == 1 else [p for p in rest if stages[p].role is Role.FUSION]
            )
        if positions:
            routes[name] = (positions[0], name)
    return routes


def without_echoes(stages: Sequence[Stage], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the keywords that only repeat a present value, where they could undo an edit.

    `get_params` lists a parameter under each of its keywords, and again inside ``stages``.
    """
    routes = parameter_routes(stages)
    reached = {key: routes[name] for key in keywords if (name := _identifier(key)) in routes}
    n_keywords, is_round_trip = Counter(reached.values()), routes.keys() <= keywords.keys()
    echoes = {
        key
        for key, (position, name) in reached.items()
        if (is_round_trip or n_keywords[position, name] > 1)
        and repr(keywords[key]) == repr(getattr(stages[position], name))
    }
    return {key: value for key, value in keywords.items() if key not in echoes}


def with_keywords(
    stages: Sequence[Stage], keywords: Mapping[str, Any], owner: str, others: Sequence[str] = ()
) -> list[Stage]:
    """Return copies of `stages` with the keywords applied; `others` are the owner's own names."""
    changed = [stage.unfitted() for stage in stages]
    slots, routes = _slots(changed), parameter_routes(changed)
    params = {}
    for key, value in keywords.items():
        if (name := _identifier(key)) in slots and name not in routes:
            changed[slots[name]] = build_stage(value)
        else:
            params[name] = value
    _hoist_completions(changed)
    if "preparation" in params and "preparation" not in parameter_routes(changed):
        changed.insert(0, build_stage({"prepare": {"others": "none"}}))
    routes = parameter_routes(changed)
    for stage in changed:
        stage.set_params(**{key: params[key] for key in stage.shared_parameters if key in params})
    for key, value in params.items():
        if key not in routes:
            shared = [route for route in routes if route.endswith(f"__{key}")]
            plain = sorted(route for route in routes if "__" not in route)
            raise ParameterError(
                f"Several stages of {owner} have {key!r}. Use one of: {', '.join(shared)}."
                if shared
                else f"{owner} has no parameter {key!r}.{suggest(key, [*routes, *slots, *others])}"
                f" Its parameters: {', '.join([*others, *plain])}."
            )
        position, name = routes[key]
        changed[position].set_params(**{name: value})
    return changed


def with_preparations(stages: Sequence[Stage], views: Views) -> Sequence[Stage]:
    """Pass on the preparations that the views were read with. A keyword wins over them."""
    asked = {view.name: view.preparation for view in views if view.preparation}
    if not asked:
        return stages
    position, _ = parameter_routes(stages).get("preparation", (None, None))
    own: Any = "auto" if position is None else stages[position].get_params()["preparation"]
    if isinstance(own, str) and own != "auto":
        return stages
    setting = asked if isinstance(own, str) else asked | own
    return with_keywords(stages, {"preparation": setting}, "The method")


def _hoist_completions(stages: list[Stage]) -> None:
    """Move a completion of features that replaced one of graphs or kernels to before those."""
    for position in range(len(stages) - 1, 0, -1):
        earlier, stage = stages[position - 1 : position + 1]
        misfit = earlier.role is Role.REPRESENTATION and earlier.gives not in (None, *stage.takes)
        if stage.role is Role.COMPLETION and misfit and set(stage.takes) <= set(earlier.takes):
            stages[position - 1 : position + 1] = stage, earlier


def _slots(stages: Sequence[Stage]) -> dict[str, int]:
    slots = {_identifier(label): position for position, label in enumerate(stage_labels(stages))}
    for role in Role:
        if positions := [p for p, stage in enumerate(stages) if stage.role is role]:
            slots[str(role)] = positions[0]
    if stages[0].role is Role.REPRESENTATION and stages[0].gives in (None, Kind.FEATURES):
        slots["scaling"] = 0
    return slots


def _identifier(key: str) -> str:
    return key.replace("-", "_").replace(".", "__")
