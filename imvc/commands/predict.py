"""``imvc predict``."""

import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imvc.commands import options
from imvc.commands.annotations import Annotating, print_study, with_annotations
from imvc.commands.cluster import command_line, print_clusters, run_partitioned, write_round_trip
from imvc.commands.flags import with_flags
from imvc.commands.inputs import Inputs, with_inputs
from imvc.commands.partitioned import Partitioned
from imvc.core.errors import ParameterError
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.core.data import Views
    from imvc.model.pipeline import Pipeline


@with_inputs
@with_annotations
def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model.imvc, or the folder that holds it.")
    ],
    inputs: Inputs,
    annotating: Annotating,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR|FILE.csv",
            help="A folder for labels, embedding and run.json, or a file for the labels alone. "
            "Without it, the labels are printed.",
        ),
    ] = None,
    report: Annotated[
        bool,
        typer.Option(
            "--report",
            help="Also write a report, and check whether the clusters' markers recur. "
            "--annotations implies it.",
        ),
    ] = False,
    align: Annotated[
        bool,
        typer.Option(
            "--align",
            help="Give each column its training mean and deviation first. For a cohort on another "
            "scale, with a similar mix of subtypes.",
        ),
    ] = False,
    check: Annotated[
        bool, typer.Option(help="Refuse a view that does not resemble its training data.")
    ] = True,
    level: Annotated[
        int | None,
        typer.Option(metavar="K", help="Label at the level of the model's tree with K clusters."),
    ] = None,
    anndata: options.AnnDataFile = None,
    force: options.Force = False,
    partitioned: Partitioned = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Place new samples in a model's clusters. They may have any of its views."""
    from imvc.io.results.folder import ResultFile, ResultFolder, result_files

    source = model / "model.imvc" if model.is_dir() else model
    is_partitioned = bool(partitioned or scheduler)
    has_folder = output is not None and output.suffix.lower() != ".csv"
    # A table may be there only to name the batches.
    report |= bool(annotating.files) and (has_folder or not annotating.is_only_batch)
    annotating.check(inputs.files, is_partitioned)
    if report and (is_partitioned or not has_folder):
        raise ParameterError(
            "A report needs a folder, named with -o, and views that fit in memory."
        )
    if align and is_partitioned:
        raise ParameterError("--align needs the whole cohort in memory. Leave out --partitioned.")
    read = [source, *inputs.files, *annotating.files]
    round_trip = options.annotated_file(anndata, read, force, is_partitioned)
    target: ResultFile | ResultFolder | None = None
    if output is not None and output.suffix.lower() == ".csv":
        target = ResultFile(output, force=force, inputs=read)
    elif output is not None:
        # All of a clustering's files count, so that these labels never sit beside its report.
        names = result_files(output) + annotating.outputs * report
        target = ResultFolder(output, names, force=force, inputs=read)

    from imvc.io.results.clustering import write_labels, write_run, write_samples

    if is_partitioned:
        from imvc.distributed.partitioned import predict_partitioned

        if not isinstance(target, ResultFolder):
            raise ParameterError("Partitioned labels need a folder. Name one with -o.")
        place = partial(predict_partitioned, _loaded(source, level), check=check, spared=[source])
        run_partitioned(place, inputs, target.path, scheduler=scheduler, force=force)
        return
    with terminal.show_progress("Predicting"):
        fitted = _loaded(source, level)
        dataset = inputs.read(like=fitted)
        annotating.check(dataset.shapes)
        annotations = annotating.read(dataset.views, vars(inputs))
        views = annotating.batched(dataset, annotations)
        if round_trip:
            round_trip.check(dataset.shapes, views)
        given, views = views, _admitted(fitted, views, align=align, check=check)
        placed, command, analysis = fitted.assign(views, check=False), command_line(), None
        if report:
            from imvc.report.analysis import analyze
            from imvc.report.outputs import write_outputs

            shown = annotating.shown
            analysis = analyze(
                placed, views, annotations, show=shown, first=source, command=command
            )
    if target is None:
        _print_labels(placed)
        write_round_trip(round_trip, placed, given)
        return
    with terminal.show_progress("Writing"), target.writing() as staging:
        if isinstance(target, ResultFile):
            write_labels(staging, placed)
        else:
            write_samples(staging, placed)
            if analysis:
                write_outputs(staging, analysis)
            write_run(
                staging / "run.json",
                placed,
                command=command,
                model=str(source),
                inputs=dataset.inputs,
                notes=views.notes,
                annotations=annotating.record(annotations),
                batch=annotating.batch_record(views),
            )
    print_clusters(placed)
    if analysis:
        print_study(analysis)
    terminal.say(f"\nWrote {output}")
    write_round_trip(round_trip, placed, given)


def _loaded(source: Path, level: int | None) -> Pipeline:
    from imvc.model.pipeline import load

    return load(source) if level is None else load(source).at_level(level)


def _admitted(fitted: Pipeline, given: Views, *, align: bool, check: bool) -> Views:
    """Match, check and align the views. What that did or noticed is printed, and noted in them."""
    with warnings.catch_warnings(record=True) as caught:
        views = fitted.admit(given, align=align, check=check)
    for note in views.notes[len(given.notes) :]:
        terminal.note(note)
    for text in (noticed := [with_flags(each.message) for each in caught]):
        terminal.warn(text)
    return replace(views, notes=(*views.notes, *noticed))


def _print_labels(placed: Pipeline) -> None:
    from imvc.io.results.clustering import write_labels

    with tempfile.TemporaryDirectory() as folder:
        write_labels(Path(folder) / "labels.csv", placed)
        table = (Path(folder) / "labels.csv").read_bytes()
    if sys.stdout.isatty():
        terminal.say(table.decode().rstrip("\n"))
    else:
        typer.echo(table, nl=False)
