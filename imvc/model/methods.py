"""Find a method by its registered name, or in a recipe file."""

from dataclasses import replace
from pathlib import Path

from imvc.core.errors import ParameterError, RecipeError
from imvc.core.registry import registry
from imvc.core.specs import MethodSpec
from imvc.model.yaml_text import read_yaml


def find_method(method: str | Path, preset: str | None = None) -> MethodSpec:
    """Look up a method's name, or read the recipe file at that path; then take its `preset`."""
    spec = _found(method)
    if preset is None:
        return spec
    if not isinstance(preset, str) or preset not in spec.presets:
        raise ParameterError(
            f"{spec.name!r} has no preset {preset!r}. It has: {', '.join(spec.presets) or 'none'}."
        )
    return replace(spec, stages=spec.presets[preset], landmarks=None)


def _found(method: str | Path) -> MethodSpec:
    path = Path(method)
    if method in registry().methods or not (path.suffix in (".yaml", ".yml") or path.is_file()):
        return registry().method(str(method))
    recipe = read_yaml(path)
    if not isinstance(recipe, dict) or not isinstance(recipe.get("stages"), list):
        raise RecipeError(
            f"{path} is not a recipe: it needs a `stages:` list. "
            "The command `imvc methods auto --recipe` prints an example."
        )
    if unknown := set(recipe) - {"name", "stages", "landmarks"}:
        raise RecipeError(
            f"{path} has the unknown key {unknown.pop()!r}. A recipe has `stages`, "
            "and optionally `name` and `landmarks`."
        )
    name = str(recipe.get("name", path.stem))
    return MethodSpec(name, recipe["stages"], family="recipe", landmarks=recipe.get("landmarks"))
