"""Recipes: a method's stages as plain data, which is how YAML files and plugins state them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imvc.core.errors import RecipeError
from imvc.core.registry import registry
from imvc.core.settings import read_yaml
from imvc.core.specs import MethodSpec, StageEntry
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
        f"A stage is a name, or a name with parameters as in `kmeans: {{n_init: 5}}`; "
        f"got {entry!r:.200}."
    )


def find_method(method: str | Path) -> MethodSpec:
    """Look up a method's name, or read the recipe file at that path."""
    path = Path(method)
    if method in registry().methods or not (path.suffix in (".yaml", ".yml") or path.is_file()):
        return registry().method(str(method))
    recipe = read_yaml(path)
    if not isinstance(recipe, dict) or not isinstance(recipe.get("stages"), list):
        raise RecipeError(
            f"{path} is not a recipe: it needs a `stages:` list. "
            "`imvc methods auto --recipe` prints an example."
        )
    if unknown := set(recipe) - {"name", "stages", "landmarks"}:
        raise RecipeError(
            f"{path} has the unknown key {unknown.pop()!r}. A recipe has `stages`, "
            "and optionally `name` and `landmarks`."
        )
    name = str(recipe.get("name", path.stem))
    return MethodSpec(name, recipe["stages"], family="recipe", landmarks=recipe.get("landmarks"))


def to_entries(stages: Sequence[Stage]) -> list[StageEntry]:
    """Write stages as a recipe's list, with every parameter spelled out."""
    return [{each.name: each.get_params()} if each.get_params() else each.name for each in stages]
