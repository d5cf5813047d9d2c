"""``imvc bench`` and ``imvc tables``."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imvc.commands import options
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.studies.results import StudyResults

_MAX_LISTED_FAILURES = 10

Folder = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="The results' folder.")
]


class Form(StrEnum):
    """How tables are printed."""

    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    LATEX = "latex"


def bench(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A study's YAML file.")],
    output: Folder = None,
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help="Run only these methods or families.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="A,B", help="Run only on these data sets.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Replace the study's repeats.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Replace the study's limit for a run.")
    ] = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Repeat the runs that failed or timed out.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Repeat finished runs too.")] = False,
) -> None:
    """Compare methods on labelled data, with the same masks for all.

    Writes results.csv, tables.md, tables.tex, ranks.csv, tests.csv, inputs.csv and rates.png, by
    default in STUDY-results. The same command resumes a study that was stopped.
    """
    from imvc.studies.results import bench as run

    output = output or Path(f"{study.stem}-results")
    with terminal.show_progress("Benchmarking"):
        results = run(
            study,
            output,
            methods=_names(methods),
            data=_names(data),
            repeats=repeats,
            timeout=timeout,
            jobs=jobs,
            scheduler=scheduler,
            retry=retry,
            force=force,
        )
    _print_tables(results, "accuracy", None)
    failures = results.runs[results.runs["status"] != "ok"]
    causes = failures.groupby(["method", "dataset", "message"], sort=False).size()
    for (method, dataset, message), count in causes.head(_MAX_LISTED_FAILURES).items():
        terminal.warn(f"{method} on {dataset}, {count} of its runs: {message}")
    terminal.say(f"Wrote {output}" + f"; {len(failures):,} runs did not finish" * bool(len(causes)))


def tables(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR", help="Folders that `imvc bench` wrote.")
    ],
    score: Annotated[
        str, typer.Option(metavar="NAME", help="Such as nmi, ari, seconds or peak_memory_mb.")
    ] = "accuracy",
    against: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="What the tests compare with; by default the first."),
    ] = None,
    form: Annotated[Form, typer.Option("--format", help="How to print them.")] = Form.TERMINAL,
    output: Folder = None,
    force: options.Force = False,
) -> None:
    """Print the tables of finished studies, joined, without running anything."""
    from imvc.studies.results import StudyResults

    results = StudyResults.read(*folders)
    if output is not None:
        results.save(output, score, against, force=force)
    if form is Form.TERMINAL:
        _print_tables(results, score, against)
    else:
        typer.echo((results.latex if form is Form.LATEX else results.markdown)(score, against))


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _print_tables(results: StudyResults, score: str, against: str | None) -> None:
    width = terminal.console().width
    for table in results.tables(score, against):
        for part in table.within(width):
            terminal.print_table(part.columns, part.rows, part.title)
            terminal.say()
