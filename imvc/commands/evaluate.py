"""``imvc evaluate``."""

import json
from pathlib import Path
from typing import Annotated

import typer

from imvc.core.errors import DataError, examples
from imvc.report import terminal


def evaluate(
    clusters: Annotated[
        Path, typer.Argument(metavar="CLUSTERS", help="Cluster labels, such as out/labels.csv.")
    ],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="The true class of each sample.")],
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of TRUTH that holds the classes.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score clusters against known classes. The two files are joined by sample ID."""
    from imvc.evaluation.scores import score
    from imvc.io.labels import read_labels

    found, known = read_labels(clusters), read_labels(truth, column)
    shared = [sample for sample in found if sample in known]
    if not shared:
        raise DataError(
            f"{clusters} and {truth} share no sample ID: one has {examples(found)}, the other "
            f"{examples(known)}. Write the IDs the same way in both."
        )
    for path, labels, other in ((clusters, found, known), (truth, known, found)):
        if alone := [sample for sample in labels if sample not in other]:
            terminal.warn(f"Labelled only in {path}, and so not scored: {examples(alone)}.")
    scores = score([known[sample] for sample in shared], [found[sample] for sample in shared])
    if as_json:
        terminal.say(json.dumps({"samples": len(shared), **scores}))
    else:
        terminal.print_table(["score", "value"], [*scores.items(), ("samples", len(shared))])
