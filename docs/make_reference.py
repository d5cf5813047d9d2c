"""Write docs/reference.md and docs/numerics.md: python docs/make_reference.py"""

import ast
import inspect
import re
from pathlib import Path

import yaml

from imvc.core.parameters import describe, hints_of
from imvc.core.registry import registry
from imvc.model.catalog import list_methods

DOCS = Path(__file__).resolve().parent
NUMERICS = DOCS.parent / "imvc" / "numerics"
INTRO = """\
# Methods and stages

This page is generated from the registry by `python docs/make_reference.py`. `imvc methods NAME` and
`imvc stages NAME` print the same for anything installed, plugins included. A stage's parameters are
[keywords](python.md#keywords) of every method that uses it.
"""
NUMERICS_INTRO = """\
# Numerics

`imvc.numerics` holds the functions on arrays that the built-in methods share. [Plugins](plugins.md)
import each from its module, as in `from imvc.numerics.kmeans import kmeans`. They do not check
their input. Unless one says otherwise, rows are samples, values are finite floats, and a sparse
matrix is a CSR array. [Benchmarks](benchmarks/numerics.md) compares them with
NumPy, SciPy and scikit-learn.

This page is generated from the source by `python docs/make_reference.py`.
"""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def literal(value):
    return yaml.safe_dump([value], default_flow_style=True, width=1000).strip()[1:-1]


def single_ticks(text):
    return re.sub(r"``(.+?)``", r"`\1`", text)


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
        "```text\n" + single_ticks(inspect.cleandoc(stage.__doc__)) + "\n```",
    ]
    hints = hints_of(type(stage))
    params = stage.get_params().items()
    if rows := [[f"`{k}`", f"`{literal(v)}`", describe(hints[k])] for k, v in params]:
        parts.append(table(["parameter", "default", "allowed"], rows))
    return "\n\n".join(parts)


def reference_page():
    known = registry()
    specs = [m for m in list_methods() if known.owner("method", m.name).package == "imvc"]
    families = sorted({m.family for m in specs}, key=lambda family: (family != "default", family))
    stages = sorted(name for name in known.stages if known.owner("stage", name).package == "imvc")
    methods = [methods_of(family, specs) for family in families]
    sections = [INTRO.strip(), "## Methods", *methods, "## Stages", *map(stage_section, stages)]
    return "\n\n".join(sections) + "\n"


def prose(node):
    """Return a docstring as Markdown, with its numpydoc sections kept as they are laid out."""
    if not (docstring := ast.get_docstring(node)):
        raise ValueError(f"{getattr(node, 'name', 'A module')} in imvc.numerics has no docstring")
    text, *sections = re.split(r"\n\n(?=.+\n-{3,}\n)", single_ticks(docstring), maxsplit=1)
    return "\n\n".join([text, *(f"```text\n{section}\n```" for section in sections)])


def public(parent):
    definitions = (n for n in parent.body if isinstance(n, ast.FunctionDef | ast.ClassDef))
    return [node for node in definitions if not node.name.startswith("_")]


def parameters(function):
    listed = re.sub(r"^self(, )?", "", ast.unparse(function.args))
    return re.sub(r"(?<=\S)=", " = ", listed)


def signature(node):
    if isinstance(node, ast.ClassDef):
        fields = [ast.unparse(n) for n in node.body if isinstance(n, ast.AnnAssign)]
        inits = [parameters(n) for n in node.body if getattr(n, "name", "") == "__init__"]
        return f"class {node.name}({', '.join(inits or fields)})"
    if any(ast.unparse(decorator).endswith("property") for decorator in node.decorator_list):
        return f"{node.name}: {ast.unparse(node.returns)}"
    return f"{node.name}({parameters(node)}) -> {ast.unparse(node.returns)}"


def definition_section(node):
    parts = [f"### {node.name}", f"`{signature(node)}`", prose(node)]
    if isinstance(node, ast.ClassDef) and (members := public(node)):
        rows = [[f"`{signature(m)}`", " ".join(prose(m).split())] for m in members]
        parts.append(table(["member", "what it does"], rows))
    return "\n\n".join(parts)


def module_section(name, module):
    kinds = ast.Assign | ast.AnnAssign | ast.TypeAlias
    assignments = (ast.unparse(node) for node in module.body if isinstance(node, kinds))
    constants = "\n".join(f"- `{line}`" for line in assignments if not line.startswith("_"))
    definitions = map(definition_section, public(module))
    parts = [f"## imvc.numerics.{name}", prose(module), constants, *definitions]
    return "\n\n".join(filter(None, parts))


def numerics_page():
    # The source, unlike the imported objects, spells each type alike under every NumPy.
    paths = sorted(NUMERICS.glob("[!_]*.py"))
    modules = {path.stem: ast.parse(path.read_text("utf-8")) for path in paths}
    rows = [[f"[{n}](#imvcnumerics{n})", prose(m).splitlines()[0]] for n, m in modules.items()]
    sections = [module_section(name, module) for name, module in modules.items()]
    return "\n\n".join([NUMERICS_INTRO.strip(), table(["module", "holds"], rows), *sections]) + "\n"


PAGES = {"reference.md": reference_page, "numerics.md": numerics_page}

if __name__ == "__main__":
    for name, render in PAGES.items():
        (DOCS / name).write_text(render(), encoding="utf-8")
