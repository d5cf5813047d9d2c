"""``imvc methods`` and ``imvc stages``. The lists import no solver; a single entry does."""

import inspect
import re
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.commands import options
from imvc.core.errors import ParameterError
from imvc.model.catalog import ABILITIES, COSTS, growth, list_methods
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.core.specs import MethodSpec, StageSpec
    from imvc.core.stages import Stage


def methods(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A method, or a recipe file.")
    ] = None,
    recipe: Annotated[
        bool, typer.Option("--recipe", help="Print the method as a recipe to edit.")
    ] = False,
    preset: options.Preset = None,
    family: Annotated[
        str | None, typer.Option(metavar="NAME", help="List one family, such as kernel.")
    ] = None,
    cost: Annotated[
        str | None,
        typer.Option(
            metavar="GROWTH",
            help=f"List those whose time in the samples is at most: {', '.join(COSTS)}.",
        ),
    ] = None,
    can: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ABILITY",
            help=f"List those with this ability; may be repeated: {', '.join(ABILITIES)}.",
        ),
    ] = None,
) -> None:
    """List the methods, or show one with its paper, stages and parameters."""
    if name is None:
        if recipe or preset:
            raise ParameterError(
                "--recipe or --preset needs a method's name: imvc methods auto --recipe"
            )
        listed = list_methods(family=family, cost=cost, can=can or ())
        if rows := [(m.name, m.family, growth(m) or "", _summary(m)) for m in listed]:
            terminal.print_table(["method", "family", "cost", "summary"], rows)
        else:
            terminal.warn("No installed method meets all the filters.")
        _mention_problems()
        return
    if family or cost or can:
        raise ParameterError("--family, --cost and --can filter the list, so leave out the name.")
    from imvc.core.recipes import build_stage
    from imvc.model.methods import find_method

    spec = find_method(name, preset)
    built = [build_stage(entry) for entry in spec.stages]
    (_print_recipe if recipe else _print_method)(spec, built)


def stages(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A stage.")] = None,
    kinds: Annotated[
        bool, typer.Option("--kinds", help="Load every stage, to list what it takes and gives.")
    ] = False,
) -> None:
    """List the stages that recipes are made of, or show one."""
    from imvc.core.registry import registry

    known = registry()
    if name is not None:
        stage = known.stage_class(name)()
        _print_stage(stage, {key: key for key in stage.get_params()})
        return
    if kinds:
        rows = sorted((spec.name, *_loaded_kinds(spec)) for spec in known.stages.values())
        terminal.print_table(["stage", "role", "takes -> gives"], sorted(rows, key=_by_role))
    else:
        rows = [
            (s.name, known.owner("stage", s.name).name, _summary(s)) for s in known.stages.values()
        ]
        terminal.print_table(["stage", "plugin", "summary"], rows)
    _mention_problems()


def _summary(spec: MethodSpec | StageSpec) -> str:
    return spec.summary + (f" Needs imvc[{spec.extra}]." if spec.extra else "")


def _mention_problems() -> None:
    from imvc.core.registry import registry

    for plugin in registry().plugins:
        for problem in plugin.problems:
            terminal.warn(f"The plugin {plugin.name!r} of {plugin.package}: {problem}")


def _loaded_kinds(spec: StageSpec) -> tuple[str, str]:
    from imvc.core.errors import PluginError
    from imvc.core.registry import registry

    try:
        stage = registry().load(spec)
    except PluginError as error:
        return "unavailable", str(error)
    return stage.role, _flow(stage)


def _by_role(row: tuple[str, str, str]) -> int:
    from imvc.core.kinds import Role

    return [*Role, "unavailable"].index(row[1])


def _flow(stage: Stage) -> str:
    takes = "complete " * stage.needs_complete + " or ".join(stage.takes)
    also = f" (with their {stage.also_reads})" if stage.also_reads else ""
    return f"{takes}{also} -> {stage.gives or 'the same'}"


def _print_method(spec: MethodSpec, built: list[Stage]) -> None:
    from imvc.model.keywords import parameter_routes

    terminal.say(f"{spec.name}: {spec.summary}" if spec.summary else spec.name, "bold")
    facts = {
        "Family": spec.family,
        "Paper": spec.paper,
        "Missing patterns": spec.patterns,
        "Cost in the n samples": spec.cost,
        "Landmarks": spec.landmarks,
        "Presets": ", ".join(spec.presets),
        "Stages": " > ".join(stage.name for stage in built),
    }
    for label, fact in facts.items():
        if fact:
            terminal.say(f"{label}: {fact}")
    # Bare keywords come last among the routes, so each parameter keeps its shortest.
    keywords = {route: key.replace("__", ".") for key, route in parameter_routes(built).items()}
    for position, stage in enumerate(built):
        terminal.say()
        _print_stage(stage, {key: keywords[position, key] for key in stage.get_params()})


def _print_stage(stage: Stage, keywords: dict[str, str]) -> None:
    from imvc.core.parameters import describe, hints_of

    terminal.say(f"{stage.name} ({stage.role}: {_flow(stage)})", "bold")
    # A dataclass without a docstring is given its signature as one.
    if not (text := inspect.cleandoc(stage.__doc__ or "")).startswith(f"{type(stage).__name__}("):
        terminal.say(textwrap.indent(re.sub(r"``(.+?)``", r"`\1`", text), "    "))
    hints = hints_of(type(stage))  # type: ignore[arg-type]
    if rows := [(keywords[k], _yaml(v), describe(hints[k])) for k, v in stage.get_params().items()]:
        terminal.say()
        terminal.print_table(["--set", "default", "allowed"], rows)


def _print_recipe(spec: MethodSpec, built: list[Stage]) -> None:
    from imvc.core.registry import registry

    lines = ["# Save this as my.yaml, edit it, and run: imvc cluster FILE... --method my.yaml"]
    if spec.landmarks is not None:
        lines.append(f"landmarks: {spec.landmarks}")
    lines.append("stages:")
    for stage in built:
        params = stage.get_params()
        lines += [f"  # {line}" for line in registry().stages[stage.name].summary.splitlines()]
        lines.append(f"  - {_yaml(stage.name)}{':' if params else ''}")
        lines += [f"      {key}: {_yaml(value)}" for key, value in params.items()]
    terminal.say("\n".join(lines))


def _yaml(value: Any) -> str:
    import yaml

    return yaml.safe_dump([value], default_flow_style=True, width=1000).strip()[1:-1]
