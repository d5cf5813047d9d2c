"""Write docs/reference.md from the registry: python docs/make_reference.py"""

import inspect
import re
from pathlib import Path

import yaml

from imvc.core.parameters import describe, hints_of
from imvc.core.registry import list_methods, registry

PAGE = Path(__file__).with_name("reference.md")
INTRO = """\
# Methods and stages

This page is generated from the registry by `python docs/make_reference.py`. `imvc methods NAME` and
`imvc stages NAME` print the same for anything installed, plugins included. A stage's parameters are
[keywords](python.md#keywords) of every method that uses it.
"""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def literal(value):
    return yaml.safe_dump([value], default_flow_style=True, width=1000).strip()[1:-1]


def linked(entry):
    name, params = (entry, None) if isinstance(entry, str) else next(iter(entry.items()))
    return f"[{name}](#{name})" + (f" `{literal(dict(params))}`" if params else "")


def methods_of(family, specs):
    rows = [
        [
            f"`{m.name}`",
            f"{m.summary} {m.paper}".strip(),
            " → ".join(map(linked, m.stages)),
            m.patterns,
            m.cost,
        ]
        for m in specs
        if m.family == family
    ]
    header = ["method", "what it is", "stages", "patterns", "cost"]
    return f"### Family: {family}\n\n{table(header, rows)}"


def stage_section(name):
    stage = registry().stage_class(name)()
    takes = "complete " * stage.needs_complete + " or ".join(stage.takes)
    also = f" and their {stage.also_reads}" if stage.also_reads else ""
    parts = [
        f"### {name}",
        f"{stage.role.capitalize()}: takes {takes}{also}, gives {stage.gives or 'the same kind'}.",
        "```text\n" + re.sub(r"``(.+?)``", r"`\1`", inspect.cleandoc(stage.__doc__)) + "\n```",
    ]
    hints = hints_of(type(stage))
    params = stage.get_params().items()
    if rows := [[f"`{k}`", f"`{literal(v)}`", describe(hints[k])] for k, v in params]:
        parts.append(table(["parameter", "default", "allowed"], rows))
    return "\n\n".join(parts)


def render():
    known = registry()
    specs = [m for m in list_methods() if known.owner("method", m.name).package == "imvc"]
    families = sorted({m.family for m in specs}, key=lambda family: (family != "default", family))
    stages = sorted(name for name in known.stages if known.owner("stage", name).package == "imvc")
    methods = [methods_of(family, specs) for family in families]
    sections = [INTRO.strip(), "## Methods", *methods, "## Stages", *map(stage_section, stages)]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
