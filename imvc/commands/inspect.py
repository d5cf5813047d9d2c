"""``imvc inspect``."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

import typer

from imvc.commands.flags import with_flags
from imvc.commands.inputs import Inputs, with_inputs
from imvc.core.errors import DataError, ImvcError, examples
from imvc.report import terminal

_LISTED_PATTERNS = 12


@with_inputs
def inspect(
    inputs: Inputs,
    as_json: Annotated[bool, typer.Option("--json", help="Print the same as JSON.")] = False,
) -> None:
    """Show the views, who lacks which, and anything that would stop or weaken a fit.

    The exit status is 1 if something would stop it.
    """
    from imvc.io.overview import describe

    try:
        with terminal.show_progress("Reading"):
            facts = describe(inputs.read(quiet=True, keep_unobserved=True).views)
    except DataError as error:
        facts = _file_by_file(inputs, error)
    facts["problems"] = list(map(with_flags, facts["problems"]))
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
    else:
        _print(facts)
    raise typer.Exit(1 if facts["problems"] else 0)


def _file_by_file(inputs: Inputs, failure: DataError) -> dict[str, Any]:
    """Files that cannot be joined may still be described one by one."""
    from imvc.io.overview import describe_view

    described = []
    for path in inputs.files if len(inputs.files) > 1 else ():
        alone = replace(inputs, files=[path], mask=None, fold=None)
        with suppress(ImvcError):
            views = alone.read(quiet=True, keep_unobserved=True).views
            described += [describe_view(view, 0) | {"coverage": None} for view in views]
    unknown = dict.fromkeys(["n_samples", "n_complete", "n_patterns"])
    keys = ("first_samples", "patterns", "overlap", "warnings", "notes")
    empty: dict[str, Any] = {key: [] for key in keys}
    return unknown | empty | {"views": described, "problems": [str(failure)]}


def _print(facts: dict[str, Any]) -> None:
    names, total = [view["name"] for view in facts["views"]], facts["n_samples"]
    if total:
        terminal.say(f"Samples: {total:,}   With every view: {facts['n_complete']:,}")
        terminal.say(f"The first samples: {examples(facts['first_samples'])}\n")
    if names:
        columns = ["view", "samples", "features", "type", "coverage", "empty cells"]
        terminal.print_table(columns, map(_view_row, facts["views"]))
    if total and len(names) > 1:
        patterns = [
            [each["n_samples"], *("x" if name in each["views"] else "." for name in names)]
            for each in facts["patterns"][:_LISTED_PATTERNS]
        ]
        terminal.print_table(["samples", *names], patterns, "\nPatterns (x: observed)")
        if facts["n_patterns"] > len(patterns):
            terminal.say(f"... and {facts['n_patterns'] - len(patterns):,} more")
        shared = [[name, *row] for name, row in zip(names, facts["overlap"], strict=True)]
        terminal.print_table(["", *names], shared, "\nSamples in both views")
    findings = [
        (f"{prefix}: {text}", style)
        for key, prefix, style in (
            ("notes", "Note", ""),
            ("warnings", "Warning", "yellow"),
            ("problems", "Stops a fit", "bold red"),
        )
        for text in facts[key]
    ]
    terminal.say()
    for text, style in findings:
        terminal.say(text, style)
    if not facts["problems"]:
        terminal.say("Nothing would stop a fit.")


def _view_row(view: dict[str, Any]) -> list[Any]:
    kind = view["type"] + (", sparse" if view["sparse"] else "")
    coverage = None if view["coverage"] is None else f"{view['coverage']:.1%}"
    empty = f"{view['empty_cells']:.1%}"
    return [view["name"], view["n_samples"], view["n_features"], kind, coverage, empty]
