"""``imvc stability`` and ``imvc compare``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.commands import options
from imvc.commands.annotations import Annotating, with_batches
from imvc.commands.cluster import Counts, fit_or_choose, parse_counts, print_choice
from imvc.commands.inputs import Inputs, with_inputs
from imvc.core.errors import ParameterError, examples
from imvc.io.results.folder import ResultFolder
from imvc.report import terminal

if TYPE_CHECKING:
    from pandas import DataFrame

    from imvc.core.data import Views

_STABILITY_FILES = ("cluster_stability.csv", "sample_stability.csv")
_COMPARISON_FILES = ("comparison.csv", "agreement.csv", "method_labels.csv", "consensus.csv")
# Every worker holds a copy of the data, so the default stops short of a large machine's cores.
_DEFAULT_JOBS = min(4, os.cpu_count() or 1)
_MAX_LISTED = 20

Runs = Annotated[
    int,
    typer.Option(min=2, metavar="N", help="Refits on subsamples, and as many with views hidden."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="A folder for the tables.")
]


@with_inputs
@with_batches
def stability(
    inputs: Inputs,
    annotating: Annotating,
    k: Counts = None,
    method: options.Method = options.DEFAULT_METHOD,
    preset: options.Preset = None,
    settings: options.Settings = None,
    runs: Runs = 20,
    seed: options.Seed = options.DEFAULT_SEED,
    jobs: options.Jobs = _DEFAULT_JOBS,
    scheduler: options.Scheduler = None,
    output: Output = None,
    force: options.Force = False,
) -> None:
    """See which clusters and samples survive refits on less data.

    With -o, writes cluster_stability.csv and sample_stability.csv.
    """
    counts = parse_counts(k)
    folder = _folder(output, _STABILITY_FILES, force, [*inputs.files, *annotating.files])
    model = options.build_model(method, preset, settings, seed)

    from imvc.evaluation import refits

    views = _read(inputs, annotating, folder)
    with terminal.show_progress("Refitting"):
        model, choice = fit_or_choose(model, views, counts)
        found = refits.stability(model, views, runs=runs, jobs=jobs, scheduler=scheduler)
    if choice is not None:
        print_choice(choice)
    terminal.say(f"Mean ARI of {found.n_refits} refits with the full fit: {found.overall:.3f}\n")
    clusters, samples = found.clusters, found.samples
    if len(clusters) > _MAX_LISTED:
        least = clusters.nsmallest(_MAX_LISTED, "stability")
        _print(least, f"The {_MAX_LISTED} least stable of {len(clusters):,} clusters")
    else:
        _print(clusters)
    if len(shaky := samples[samples["stability"] < refits.STABLE]):
        title = f"{len(shaky):,} of {len(samples):,} samples often change cluster, above all:"
        _print(shaky.nsmallest(10, "stability"), title)
    else:
        terminal.say(
            f"Every sample stays with its cluster in {refits.STABLE:.0%} of refits or more."
        )
    _write(folder, _STABILITY_FILES, [clusters, samples])


@with_inputs
@with_batches
def compare(
    inputs: Inputs,
    annotating: Annotating,
    methods: Annotated[
        str,
        typer.Option("--methods", "-m", metavar="A,B,...", help="Method names or recipe files."),
    ],
    k: Counts = None,
    preset: options.Preset = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="True classes, to score the methods by.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of --labels to use.")
    ] = None,
    runs: Runs = 5,
    seed: options.Seed = options.DEFAULT_SEED,
    jobs: options.Jobs = _DEFAULT_JOBS,
    scheduler: options.Scheduler = None,
    output: Output = None,
    force: options.Force = False,
) -> None:
    """Run several methods: their stability, agreement, time and consensus.

    With -o, writes comparison.csv, agreement.csv, method_labels.csv and consensus.csv.
    """
    counts = parse_counts(k)
    sources = [*inputs.files, *annotating.files, *filter(None, [labels])]
    folder = _folder(output, _COMPARISON_FILES, force, sources)

    from imvc.evaluation import comparison
    from imvc.io.annotations.columns import as_measurement
    from imvc.io.labels import read_labels

    names = [name.strip() for name in methods.split(",") if name.strip()]
    models = comparison.named_models(names, seed, preset)
    truth = labels and read_labels(labels, column)
    if truth and as_measurement(column or "", list(truth.values())) is not None:
        terminal.warn(f"{labels} seems to hold a measurement, and each value counts as a class.")
    views = _read(inputs, annotating, folder)
    if truth and (unknown := [each for each in views.sample_ids if str(each) not in truth]):
        terminal.warn(f"Not labelled in {labels}, and so not scored: {examples(unknown)}.")
    workers: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler}
    with terminal.show_progress("Comparing"):
        found = comparison.compare(
            models, views, counts, labels=truth, runs=runs, random_state=seed, **workers
        )
    for name, reason in found.failures.items():
        terminal.warn(f"{name} gave no result. {reason}")
    chosen = "" if isinstance(counts, int) else f", chosen with {next(iter(models))}"
    terminal.say(f"Samples: {views.n_samples:,}   Clusters: {found.n_clusters:,}{chosen}\n")
    _print(found.table)
    _print(found.agreement, "Agreement between the methods (ARI)")
    by_cluster = found.consensus.groupby("cluster")["support"].agg(samples="size", support="mean")
    _print(by_cluster.head(_MAX_LISTED), "The consensus, and the share of methods that support it")
    _write(folder, _COMPARISON_FILES, [found.table, found.agreement, found.labels, found.consensus])


def _folder(
    output: Path | None, names: tuple[str, ...], force: bool, inputs: list[Path]
) -> ResultFolder | None:
    return None if output is None else ResultFolder(output, names, force=force, inputs=inputs)


def _read(inputs: Inputs, annotating: Annotating, folder: ResultFolder | None) -> Views:
    if annotating.annotations and not annotating.batch:
        raise ParameterError("Here the annotations only name the batches. Add --batch COLUMN.")
    annotating.check(inputs.files)
    with terminal.show_progress("Reading"):
        dataset = inputs.read()
        annotating.check(dataset.shapes)
        annotations = annotating.read(dataset.views, vars(inputs))
    if folder:
        folder.inputs += dataset.shapes
    return annotating.batched(dataset, annotations)


def _print(table: DataFrame, title: str | None = None) -> None:
    cells = table.astype(object).where(table.notna(), None)
    terminal.print_table([table.index.name, *table], cells.itertuples(), title)
    terminal.say()


def _write(folder: ResultFolder | None, names: tuple[str, ...], tables: list[DataFrame]) -> None:
    from imvc.io.results.writers import write_csv

    if folder is None:
        terminal.say("Pass -o DIR to write every sample's figures.")
        return
    with folder.writing() as staging:
        for name, table in zip(names, tables, strict=True):
            write_csv(staging / name, dict(table.round(6).reset_index().items()))
    terminal.say(f"Wrote {', '.join(names)} to {folder.path}")
