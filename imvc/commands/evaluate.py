"""``imvc evaluate``."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from imvc.core.errors import DataError, examples
from imvc.report import terminal


def evaluate(
    clusters: Annotated[
        Path, typer.Argument(metavar="CLUSTERS", help="A result folder, or a file of labels.")
    ],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="The true class of each sample.")],
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of TRUTH that holds the classes.")
    ] = None,
    classes: Annotated[
        bool, typer.Option("--classes", help="Its numbers are codes of classes, however many.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score clusters against known classes. The two files are joined by sample ID.

    A measurement, such as age, has no classes to match, and gets the Kruskal-Wallis test instead.
    """
    from imvc.evaluation.scores import score
    from imvc.io.annotations.columns import as_measurement
    from imvc.io.labels import read_labels

    if (clusters / "labels.csv").is_file():
        clusters /= "labels.csv"
    found, known = read_labels(clusters), read_labels(truth, column)
    shared = [sample for sample in found if sample in known]
    if not shared:
        raise DataError(
            f"{clusters} and {truth} share no sample ID: one has {examples(found)}, the other "
            f"{examples(known)}. Write the IDs the same way in both."
        )
    for path, own, other in ((clusters, found, known), (truth, known, found)):
        if alone := [sample for sample in own if sample not in other]:
            terminal.warn(f"Labelled only in {path}, and so not scored: {examples(alone)}.")
    given, labels = [known[sample] for sample in shared], [found[sample] for sample in shared]
    if not classes and (numbers := as_measurement(column or "", given)) is not None:
        _print_test(numbers, labels, as_json)
        return
    scores = score(given, labels)
    if as_json:
        terminal.say(json.dumps({"samples": len(shared), **scores}))
    else:
        terminal.print_table(["score", "value"], [*scores.items(), ("samples", len(shared))])


def _print_test(numbers: Any, clusters: list[str], as_json: bool) -> None:
    import numpy as np

    from imvc.evaluation.significance import compare_measurement

    known = np.isfinite(numbers)
    names, labels = np.unique(np.array(clusters)[known], return_inverse=True)
    if len(names) < 2:
        raise DataError("A measurement can be tested only against two clusters or more.")
    terminal.note(
        "The column holds a measurement, so it is tested and not scored. "
        "If its numbers are codes of classes, pass --classes."
    )
    test = compare_measurement(numbers[known], labels)
    if as_json:
        terminal.say(json.dumps(test._asdict()))
    else:
        terminal.print_table(test._fields, [(*test[:2], f"{test.p_value:.2g}", *test[3:])])
