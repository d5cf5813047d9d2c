"""``imvc cluster``."""

import re
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from imvc.commands import options
from imvc.commands.inputs import Inputs, with_inputs
from imvc.core.errors import ParameterError
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.core.pipeline import Pipeline

RESULT_FILES = ("labels.csv", "embedding.csv", "model.imvc", "run.json", "report.html")
_MAX_LISTED_CLUSTERS = 20


@with_inputs
def cluster(
    inputs: Inputs,
    output: options.Output,
    k: Annotated[
        str | None,
        typer.Option(
            "-k",
            "--clusters",
            metavar="N|LOW..HIGH",
            help="The number of clusters, or a range to choose from. Without it, imvc chooses.",
        ),
    ] = None,
    method: options.Method = options.DEFAULT_METHOD,
    settings: options.Settings = None,
    seed: options.Seed = options.DEFAULT_SEED,
    force: options.Force = False,
) -> None:
    """Cluster the samples of several tables, joined by their IDs.

    Writes labels.csv, embedding.csv, model.imvc, run.json and report.html.
    """
    from imvc.io.results import ResultFolder

    counts = _parse_counts(k)
    folder = ResultFolder(output, RESULT_FILES, force=force, inputs=inputs.files)
    model = options.build_model(method, settings, seed)

    from imvc.io.clustering import write_embedding, write_labels, write_run

    with terminal.show_progress("Reading"):
        dataset = inputs.read()
    views = dataset.views
    with terminal.show_progress("Clustering"):
        model.set_params(n_clusters=counts).fit(views)
    with terminal.show_progress("Writing"), folder.writing() as staging:
        write_labels(staging / "labels.csv", model)
        write_embedding(staging / "embedding.csv", model, model)
        model.save(staging / "model.imvc")
        write_run(
            staging / "run.json",
            model,
            command=command_line(),
            inputs=dataset.inputs,
            notes=views.notes,
        )
    print_clusters(model)
    terminal.say(f"\nWrote {output}: {', '.join(RESULT_FILES)}")


def _parse_counts(text: str | None) -> int | range | None:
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


def print_clusters(placed: "Pipeline") -> None:
    """Print each cluster's size and mean confidence."""
    labels, n_clusters = placed.labels_, placed.memberships_.shape[1]
    rows = []
    for label in range(min(n_clusters, _MAX_LISTED_CLUSTERS)):
        confidences = placed.confidence_[labels == label]
        rows.append((label, len(confidences), confidences.mean() if len(confidences) else None))
    terminal.say(f"Samples: {len(labels):,}   Clusters: {n_clusters:,}   Method: {placed.name}\n")
    terminal.print_table(["cluster", "samples", "mean confidence"], rows)
    if n_clusters > len(rows):
        terminal.say(f"... and {n_clusters - len(rows):,} more")
