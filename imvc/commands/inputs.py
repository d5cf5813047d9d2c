"""The options of every command that reads views, declared once."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.commands.flags import with_flags
from imvc.core.errors import examples
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.io.dataset import Dataset

Command = Callable[..., Any]


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Reading files", show_default=False
    )


@dataclass(frozen=True)
class Inputs:
    """The files named on the command line, and how to read them."""

    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="A file for each view, or one that holds them all."),
    ]
    mask: Annotated[
        Path | None,
        _option("--mask", metavar="FILE", help="Hide views: samples x views, 1 where observed."),
    ] = None
    fold: Annotated[
        int | None, _option("--fold", metavar="N", help="Which stored mask to use, from 1.")
    ] = None
    transpose: Annotated[
        bool | None,
        _option(
            "--transpose/--no-transpose", help="Samples are in columns. By default, labels decide."
        ),
    ] = None
    transpose_view: Annotated[
        list[str] | None,
        _option("--transpose-view", metavar="NAME", help="A view whose samples are in columns."),
    ] = None
    header: Annotated[
        bool | None, _option("--header/--no-header", help="The first row names the columns.")
    ] = None
    ids: Annotated[
        bool | None, _option("--ids/--no-ids", help="The first column holds sample IDs.")
    ] = None
    id_column: Annotated[
        str | None, _option("--id-column", metavar="NAME", help="The column that holds sample IDs.")
    ] = None
    normalize_ids: Annotated[
        bool, _option("--normalize-ids", help="Match IDs regardless of case and punctuation.")
    ] = False
    trim_ids: Annotated[
        int | None, _option("--trim-ids", metavar="N", help="Keep the first N characters of IDs.")
    ] = None
    exact_ids: Annotated[
        bool, _option("--exact-ids", help="IDs that nearly match are different samples.")
    ] = False
    drop: Annotated[
        list[str] | None,
        _option("--drop-column", metavar="NAME", help="Leave out a column. May be repeated."),
    ] = None
    columns: Annotated[
        str | None,
        _option(
            "--columns", metavar="REGEX", help="Read only these columns; a group renames them."
        ),
    ] = None
    drop_unusable: Annotated[
        bool, _option("--drop-unusable", help="Leave out columns of free text or mixed cells.")
    ] = False
    categorical: Annotated[
        list[str] | None,
        _option("--categorical", metavar="NAME", help="A column of codes or levels."),
    ] = None
    na_values: Annotated[
        list[str] | None,
        _option("--na-value", metavar="TEXT", help="Another spelling of a missing value."),
    ] = None
    keep_values: Annotated[
        list[str] | None,
        _option("--keep-value", metavar="NUMBER", help="A value like -999 that is a measurement."),
    ] = None
    zero_rows_missing: Annotated[
        bool, _option("--zero-rows-missing", help="A row of zeros is a missing view.")
    ] = False
    select: Annotated[
        list[str] | None,
        _option("--select", metavar="NAME", help="A sheet, variable, modality or layer to read."),
    ] = None
    kind: Annotated[
        str | None,
        _option("--kind", metavar="KIND", help="Precomputed: kernels, distances or graphs."),
    ] = None
    absent: Annotated[
        str | None,
        _option("--absent", metavar="zero|missing", help="What a long table or a MAF omits."),
    ] = None
    separator: Annotated[
        str | None,
        _option("--separator", metavar="CHAR", help="The character between cells, or 'tab'."),
    ] = None
    decimal: Annotated[
        str | None, _option("--decimal", metavar="CHAR", help="The decimal mark, '.' or ','.")
    ] = None
    encoding: Annotated[
        str | None,
        _option("--encoding", metavar="NAME", help="The encoding of text, if not UTF-8."),
    ] = None

    def read(self, like: Any = None, *, quiet: bool = False, **extra: Any) -> Dataset:
        """Read the files and print the notes. `like` is the model that will place the samples."""
        from imvc.io.dataset import read_dataset

        options = {field.name: getattr(self, field.name) for field in fields(self)}
        options["transpose"] = options.pop("transpose_view") or self.transpose
        dataset = read_dataset(options.pop("files"), like=like, **options, **extra)
        notes = tuple(map(with_flags, dataset.views.notes))
        dataset = replace(dataset, views=replace(dataset.views, notes=notes))
        for note in () if quiet else notes:
            terminal.note(note)
        if not quiet:
            show_samples(dataset.views.sample_ids)
        return dataset


def show_samples(ids: Any) -> None:
    """Show a few of the IDs that were taken for samples, where genes would catch the eye."""
    terminal.note(f"The first samples are {examples(ids[:3])}.")


def with_inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the file arguments and options, in place of its parameter `inputs`.

    ::

        @with_inputs
        def predict(model: Path, inputs: Inputs, seed: int = 0) -> None:
            views = inputs.read(like=imvc.load(model)).views
    """
    files, *options = inspect.signature(Inputs).parameters.values()
    return grouped("inputs", options, Inputs, in_place=[files])(command)


def grouped(
    name: str,
    options: Sequence[inspect.Parameter],
    build: Command,
    in_place: Sequence[inspect.Parameter] = (),
) -> Callable[[Command], Command]:
    """Return a decorator that builds a command's parameter `name` from several others.

    Those of `in_place` stand where `name` stood, and `options` follow the command's own.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> Any:
            given = [each.name for each in (*in_place, *options) if each.name in arguments]
            value = build(**{key: arguments.pop(key) for key in given})
            return command(**{name: value}, **arguments)

        own = inspect.signature(command, eval_str=True).parameters.values()
        listed = [new for each in own for new in (in_place if each.name == name else [each])]
        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in (*listed, *options)]
        run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in keywords}
        return run

    return decorate
