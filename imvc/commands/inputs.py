"""The options of every command that reads views, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from imvc.io.dataset import Dataset


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Reading files", show_default=False
    )


@dataclass(frozen=True)
class Inputs:
    """The files named on the command line, and how to read them."""

    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="A file for each view, or one that holds them all."),
    ]
    mask: Annotated[
        Path | None,
        _option("--mask", metavar="FILE", help="Hide views: samples x views, 1 where observed."),
    ] = None
    fold: Annotated[
        int | None, _option("--fold", metavar="N", help="Which stored mask to use, from 1.")
    ] = None
    transpose: Annotated[
        bool, _option("--transpose", help="Samples are in columns, and features in rows.")
    ] = False

    def read(self, like: Any = None, *, quiet: bool = False) -> "Dataset":
        """Read the files and print the notes. `like` is the model that will place the samples."""
        from imvc.io.dataset import read_dataset

        options = {field.name: getattr(self, field.name) for field in fields(self)}
        dataset = read_dataset(options.pop("files"), like=like, **options)
        for note in () if quiet else dataset.views.notes:
            typer.echo(note, err=True)
        return dataset


def with_inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the file arguments and options, in place of its parameter `inputs`.

    ::

        @with_inputs
        def predict(model: Path, inputs: Inputs, seed: int = 0) -> None:
            views = inputs.read(like=imvc.load(model)).views
    """
    shared = inspect.signature(Inputs).parameters
    own = inspect.signature(command, eval_str=True).parameters
    files, *options = shared.values()
    parameters = [files if name == "inputs" else each for name, each in own.items()] + options

    @wraps(command)
    def run(**arguments: Any) -> Any:
        inputs = Inputs(**{name: arguments.pop(name) for name in shared if name in arguments})
        return command(inputs=inputs, **arguments)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in keywords}
    return run
