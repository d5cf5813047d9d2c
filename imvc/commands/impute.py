"""``imvc impute``."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.commands import options
from imvc.commands.inputs import Inputs, with_inputs
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.core.data import View, Views
    from imvc.model.imputation import Imputation

_FLAGS, _CELLS, _ERRORS, _LISTING = "filled.csv", "filled_cells.csv", "errors.csv", "views.txt"


@with_inputs
def impute(
    inputs: Inputs,
    output: options.Output,
    method: Annotated[
        str,
        typer.Option(
            "--method",
            "-m",
            metavar="NAME",
            help="mean, neighbors, gaussian, cra, vigan, or any stage that completes features.",
        ),
    ] = "gaussian",
    settings: options.Settings = None,
    holdout: Annotated[
        float,
        typer.Option(
            min=0,
            max=0.5,
            metavar="SHARE",
            help="The share of samples that lose a view in a trial, to measure the error.",
        ),
    ] = 0.2,
    seed: options.Seed = options.DEFAULT_SEED,
    force: options.Force = False,
) -> None:
    """Fill in the missing views, and measure how well that works.

    Writes a table for each view in views/, filled.csv and filled_cells.csv, which flag the
    estimates, and errors.csv.
    """
    from imvc.io.results.folder import ResultFolder

    names = [_FLAGS, _CELLS, _ERRORS, _LISTING, *_earlier_tables(output)]
    ResultFolder(output, names, force=force, inputs=inputs.files)

    from imvc.model import imputation

    stage = imputation.completion_stage(method, options.parse_settings(settings))
    with terminal.show_progress("Reading"):
        dataset = inputs.read()
    tables = _table_paths(dataset.views)
    folder = ResultFolder(output, [*names, *tables], force=force, inputs=dataset.shapes)
    with terminal.show_progress("Imputing"):
        result = imputation.impute(dataset.views, stage, holdout=holdout, random_state=seed)
    with terminal.show_progress("Writing"), folder.writing() as staging:
        _write(staging, tables, result)
    _print(result, stage.name)
    terminal.say(f"\nWrote {output}: {', '.join([*tables, _FLAGS, _CELLS, _ERRORS])}")


def _earlier_tables(output: Path) -> list[str]:
    """Name the tables of an earlier result, so that none stays behind and no other file goes."""
    if not (output / _LISTING).is_file():
        return []
    lines = (output / _LISTING).read_text("utf-8", errors="replace").splitlines()
    return [line for line in lines if re.fullmatch(r"views/[\w .-]+\.csv", line)]


def _table_paths(views: Views) -> list[str]:
    paths: dict[str, str] = {}
    for name in views.names:
        stem = re.sub(r"[^\w .-]|^\.", "_", name)[:60]
        while stem.casefold() in paths:
            stem += "_"
        paths[stem.casefold()] = f"views/{stem}.csv"
    return list(paths.values())


@dataclass(eq=False)
class _Heading:
    """A column's name, as a key that differs from another column's of the same name."""

    text: str

    def __str__(self) -> str:
        return self.text


def _write(folder: Path, tables: list[str], result: Imputation) -> None:
    from imvc.io.results.writers import write_csv
    from imvc.model.imputation import HeldOut

    def write(name: str, columns: Any) -> None:
        headed: Any = {_Heading(heading): values for heading, values in columns}
        write_csv(folder / name, headed)

    samples = ("sample", result.views.sample_ids)
    (folder / "views").mkdir()
    for path, view in zip(tables, result.views, strict=True):
        write(path, [samples, *_columns(view)])
    write(_FLAGS, [samples, *zip(result.views.names, result.filled.T, strict=True)])
    write(_CELLS, _filled_cells(result))
    write(
        _ERRORS, [(key, [getattr(row, key) for row in result.held_out]) for key in HeldOut._fields]
    )
    (folder / _LISTING).write_text("".join(f"{path}\n" for path in tables), "utf-8")


def _filled_cells(result: Imputation) -> list[tuple[str, Any]]:
    import numpy as np

    from imvc.model.imputation import listed_cells

    samples, names = zip(
        *map(listed_cells, result.views, result.filled_cells, strict=True), strict=True
    )
    return [
        ("sample", result.views.sample_ids[np.concatenate(samples)]),
        ("view", np.repeat(np.array(result.views.names, object), list(map(len, samples)))),
        ("feature", np.concatenate(names)),
    ]


def _columns(view: View) -> list[tuple[str, Any]]:
    """Return a view's columns, with each categorical column as its likeliest level."""
    import numpy as np

    from imvc.core.memory import require_memory
    from imvc.inputs.categories import level_names
    from imvc.numerics.linalg import dense

    require_memory(
        8.0 * view.n_observed * view.n_features,
        f"Writing the view {view.name!r} as a table",
        "Call imvc.impute from Python, which keeps sparse views sparse.",
    )
    values = dense(view.values)
    if view.feature_names is None:
        return [("feature", values)]
    names = list(view.feature_names)
    columns = dict(enumerate(zip(names, values.T, strict=True)))
    for name, levels in view.categories.items():
        positions = [names.index(each) for each in level_names(name, levels)]
        for position in positions[1:]:
            del columns[position]
        columns[positions[0]] = (
            name,
            np.array(levels, object)[values[:, positions].argmax(axis=1)],
        )
    return list(columns.values())


def _print(result: Imputation, method: str) -> None:
    scores = {score.view: score[1:] for score in result.held_out}
    rows = [
        (name, int(count), *scores.get(name, (0, None, None)))
        for name, count in zip(result.views.names, result.filled.sum(axis=0), strict=True)
    ]
    terminal.say(f"Samples: {result.views.n_samples:,}   Method: {method}\n")
    terminal.print_table(["view", "rows filled", "rows held out", "error", "mean fill's"], rows)
    if scores:
        terminal.say("\nErrors are root mean squares on the held-out rows, in standard deviations.")
