"""Recipes: a method's stages as plain data, which is how YAML files and plugins state them."""

from collections.abc import Mapping, Sequence
from typing import Any

from imvc.core.errors import RecipeError
from imvc.core.registry import registry
from imvc.core.specs import StageEntry
from imvc.core.stages import Stage


def stage(name: str, /, **params: Any) -> Stage:
    """Build the registered stage `name` with these parameters."""
    built: Stage = registry().stage_class(name)()
    return built.set_params(**params)


def build_stage(entry: Stage | StageEntry) -> Stage:
    """Build a fresh stage from a stage, a name, or ``{name: {parameter: value}}``."""
    if isinstance(entry, Stage):
        return entry.unfitted()
    if isinstance(entry, str):
        return stage(entry)
    if isinstance(entry, Mapping) and len(entry) == 1:
        ((name, params),) = entry.items()
        if params is None or isinstance(params, Mapping):
            return stage(name, **{str(key): value for key, value in (params or {}).items()})
    raise RecipeError(
        f"A stage is a name, or a name with parameters as in `NAME: {{PARAMETER: 5}}`; "
        f"got {entry!r:.200}."
    )


def to_entries(stages: Sequence[Stage]) -> list[StageEntry]:
    """Write stages as a recipe's list, with every parameter spelled out."""
    return [{each.name: each.get_params()} if each.get_params() else each.name for each in stages]
