"""``imvc cluster``."""

import re
import shlex
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.commands import options
from imvc.commands.annotations import Annotating, print_study, with_annotations
from imvc.commands.inputs import Inputs, show_samples, with_inputs
from imvc.commands.partitioned import Partitioned, reading_options
from imvc.core.errors import ImvcWarning, ParameterError
from imvc.io.results.folder import DIGEST, ResultFolder, result_files
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.evaluation.cluster_count import Choice
    from imvc.io.results.annotated_file import AnnotatedFile
    from imvc.model.pipeline import Pipeline

_MAX_LISTED_CLUSTERS = 20

Counts = Annotated[
    str | None,
    typer.Option(
        "-k",
        "--clusters",
        metavar="N|LOW..HIGH",
        help="The number of clusters, or a range to choose from. Without one number, the default "
        "method builds a tree and chooses its level.",
    ),
]
Refits = Annotated[
    bool, typer.Option(help="Refit for the report: on subsamples, and without each view.")
]


@with_inputs
@with_annotations
def cluster(
    inputs: Inputs,
    annotating: Annotating,
    output: options.Output,
    k: Counts = None,
    method: options.Method = options.DEFAULT_METHOD,
    preset: options.Preset = None,
    settings: options.Settings = None,
    seed: options.Seed = options.DEFAULT_SEED,
    refits: Refits = True,
    anndata: options.AnnDataFile = None,
    force: options.Force = False,
    partitioned: Partitioned = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Cluster the samples of several tables, joined by their IDs.

    Writes labels.csv, report.html, markers.csv, figures/, methods.md, the model and more.
    """
    counts = parse_counts(k)
    is_partitioned = bool(partitioned or scheduler)
    annotating.check(inputs.files, is_partitioned)
    names = result_files(output) + ([] if is_partitioned else [DIGEST, *annotating.outputs])
    folder = ResultFolder(output, names, force=force, inputs=[*inputs.files, *annotating.files])
    round_trip = options.annotated_file(anndata, folder.inputs, force, is_partitioned)
    model = options.build_model(method, preset, settings, seed)
    if is_partitioned:
        from imvc.distributed.partitioned import fit_partitioned

        fixed, tried = (counts, None) if isinstance(counts, int) else (None, counts)
        fit = partial(fit_partitioned, model.set_params(n_clusters=fixed), counts=tried)
        run_partitioned(fit, inputs, output, scheduler=scheduler, force=force)
        return

    from imvc.io.overview import describe
    from imvc.io.results.clustering import write_run, write_samples
    from imvc.report.analysis import analyze
    from imvc.report.basis_findings import basis_findings
    from imvc.report.outputs import write_outputs

    with terminal.show_progress("Reading"):
        dataset = inputs.read()
        annotating.check(dataset.shapes)
        annotations = annotating.read(dataset.views, vars(inputs))
    # A manifest or a mask brings in files that the command line does not list.
    folder.inputs += dataset.shapes
    views, command = annotating.batched(dataset, annotations), command_line()
    if round_trip:
        round_trip.check(dataset.shapes, views)
    for weakness in describe(views)["warnings"]:
        warnings.warn(weakness, ImvcWarning, stacklevel=1)
    with terminal.show_progress("Clustering"):
        model, choice = fit_or_choose(model, views, counts)
    with terminal.show_progress("Analysing"):
        analysis = analyze(
            model,
            views,
            annotations,
            show=annotating.shown,
            choice=choice,
            command=command,
            refits=refits,
        )
    assert analysis.basis is not None
    if choice is None and model.state_.n_clusters > 1:
        analysis.basis.structure.warn_if_absent(model.state_.n_clusters)
    with terminal.show_progress("Writing"), folder.writing() as staging:
        write_samples(staging, model)
        model.save(staging / "model.imvc", keep_samples="beside")
        analysis.digest.save(staging / DIGEST, model)
        write_outputs(staging, analysis)
        write_run(
            staging / "run.json",
            model,
            command=command,
            inputs=dataset.inputs,
            notes=views.notes,
            pattern_check=model.pattern_check_,
            choice_of_k=analysis.choice,
            basis=analysis.basis.record(),
            annotations=annotating.record(annotations),
            batch=annotating.batch_record(views),
        )
    if choice is not None:
        print_choice(choice)
    print_clusters(model)
    print_choices(model)
    for finding in basis_findings(analysis.basis):
        if finding.caution:
            terminal.say(f"\n{finding.claim} {finding.detail}")
    print_study(analysis)
    print_written(folder)
    write_round_trip(round_trip, model, views)


def write_round_trip(file: AnnotatedFile | None, placed: Pipeline, views: Any) -> None:
    """Write the file that --anndata names, if any."""
    if file is not None:
        with terminal.show_progress("Writing"):
            file.write(placed, views)
        terminal.note(f"Wrote {file.path}")


def fit_or_choose(
    model: Pipeline, views: Any, counts: int | range | None
) -> tuple[Pipeline, Choice | None]:
    """Fit with the one number that -k gave, or else choose one."""
    from imvc.evaluation.cluster_count import choose_k

    if isinstance(counts, int):
        return model.set_params(n_clusters=counts).fit(views), None
    choice = choose_k(model, views, counts)
    return choice.model, choice


def parse_counts(text: str | None) -> int | range | None:
    """Read the value of -k."""
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})(?:\s*\.\.\s*(\d{1,9}))?\s*", text):
        low, high = int(match[1]), int(match[2] or match[1])
        if 1 <= low <= high:
            return low if low == high else range(low, high + 1)
    raise ParameterError(
        f"-k takes a number of clusters of at least 1, or a range such as 2..12; got {text!r}."
    )


def command_line() -> str:
    """Return this process's command, quoted for a shell."""
    return shlex.join(["imvc", *sys.argv[1:]])


def print_choice(choice: Choice) -> None:
    """Print every number's score, the rule and its outcome."""
    rows = [(*row, "chosen" * (row[0] == choice.n_clusters)) for row in choice.table.itertuples()]
    terminal.print_table(["k", *choice.table, ""], rows)
    terminal.say(f"\n{choice.rule}\nk = {choice.n_clusters}. {choice.reason}\n")


def print_choices(model: Pipeline) -> None:
    """Print what the stages chose for each view."""
    if rows := [(view, "; ".join(texts)) for view, texts in model.choices_.items() if texts]:
        terminal.say()
        terminal.print_table(["view", "what the method chose"], rows)


def print_written(folder: ResultFolder) -> None:
    """Print the files of a result, with a folder of them as one."""
    names = sorted({name.parts[0] + "/" * (len(name.parts) > 1) for name in folder.written})
    terminal.say(f"\nWrote {', '.join(names)} to {folder.path}")


def run_partitioned(work: Callable[..., Any], inputs: Inputs, output: Path, **rest: Any) -> None:
    """Fit or predict on partitioned views, and print the outcome."""
    rest |= reading_options(inputs)
    with terminal.show_progress("Working"):
        found = work(inputs.files, output, details={"command": command_line()}, **rest)
    show_samples(found.first_samples)
    _print_sizes(found.model.name, found.sizes, found.confidences)
    terminal.say(f"\nWrote {output}, with the labels in {found.path}")


def print_clusters(placed: Pipeline) -> None:
    """Print each cluster's size and mean confidence."""
    import numpy as np

    count = partial(np.bincount, placed.labels_, minlength=placed.memberships_.shape[1])
    _print_sizes(placed.name, count(), count(placed.confidence_) / np.maximum(count(), 1))


def _print_sizes(method: str, sizes: Any, confidences: Any) -> None:
    n_clusters = len(sizes)
    shown = range(min(n_clusters, _MAX_LISTED_CLUSTERS))
    rows = [(label, sizes[label], confidences[label] if sizes[label] else None) for label in shown]
    terminal.say(f"Samples: {sum(sizes):,}   Clusters: {n_clusters:,}   Method: {method}\n")
    terminal.print_table(["cluster", "samples", "mean confidence"], rows)
    if n_clusters > len(rows):
        terminal.say(f"... and {n_clusters - len(rows):,} more")
