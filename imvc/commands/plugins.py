"""``imvc plugins``: start a plugin, check it, and see what is installed."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from imvc.core.errors import PluginError
from imvc.report import terminal

app = typer.Typer(help="Start, check and list plugins.", no_args_is_help=True)


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new method, such as my-method.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="The package's folder. Default: NAME."),
    ] = None,
) -> None:
    """Write an installable package with one stage, one method, a test and a README."""
    from imvc.testing.scaffold import write_plugin

    folder = output or Path(name)
    method = write_plugin(name, folder)
    # Without a slash, pip would take the folder's name for a package to download.
    target = quote(f"{folder}[test]" if folder.is_absolute() else f"./{folder}[test]")
    terminal.say(
        f"Wrote the plugin to {folder}. Next:\n\n  pip install --editable {target}\n"
        f"  imvc plugins check {method}\n  imvc cluster FILE... -k 3 --method {method} -o out"
    )


@app.command()
def check(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A method, a plugin, its package, or a recipe.")
    ],
) -> None:
    """Run the contract that the built-in methods meet."""
    from imvc.core.registry import registry
    from imvc.testing.contract import run_contract

    known, names = registry(), [name]
    if name in known.methods:
        owner = known.owner("method", name)
        # A built-in method must not pass in place of the plugin that lost the name to it.
        plugins = [p for p in known.plugins if p is owner or p.name == name]
    elif plugins := [p for p in known.plugins if name in (p.name, p.package)]:
        names = [method for plugin in plugins for method in plugin.provides.get("method", ())]
    if problems := [f"{p.package}: {problem}" for p in plugins for problem in p.problems]:
        raise PluginError(f"The plugin did not load in full. {'; '.join(problems)}")
    if not names:
        raise PluginError(f"{name} adds no method. Check a recipe that uses its stages instead.")
    failed = []
    for method in names:
        with terminal.show_progress(method):
            outcomes = run_contract(method)
        terminal.say(method, "bold")
        for title, problem in outcomes.items():
            terminal.say(f"  FAIL  {title}\n        {problem}" if problem else f"  ok    {title}")
        if any(outcomes.values()):
            failed.append(method)
    if failed:
        raise PluginError(f"The contract is broken by: {', '.join(failed)}.")
    terminal.say("Every check passed.", "green")


@app.command("list")
def list_plugins() -> None:
    """Show what came from which package and version, and what failed to load."""
    from imvc.core.registry import registry

    rows = []
    for plugin in registry().plugins:
        lines = [(f"{what}s", ", ".join(names)) for what, names in plugin.provides.items()]
        lines += [("PROBLEM", problem) for problem in plugin.problems]
        for line in lines or [("nothing", "")]:
            rows.append((plugin.name, plugin.package, plugin.version, *line))
    terminal.print_table(["plugin", "package", "version", "adds", "names"], rows)
