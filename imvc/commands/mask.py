"""``imvc mask``."""

from pathlib import Path
from typing import Annotated

import typer

from imvc.commands import options
from imvc.commands.inputs import Inputs, with_inputs
from imvc.core.errors import ParameterError
from imvc.report import terminal


@with_inputs
def mask(
    inputs: Inputs,
    rate: Annotated[float, typer.Option("--rate", metavar="SHARE", help="Between 0 and 1.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .npy file.")
    ],
    protocol: Annotated[
        str, typer.Option("--protocol", metavar="NAME", help="What the rate means.")
    ] = "per-view",
    repeats: Annotated[
        int, typer.Option("--repeats", min=1, metavar="N", help="Masks to draw into a .npy file.")
    ] = 1,
    keep: Annotated[
        str | None, typer.Option("--keep", metavar="VIEW", help="The view for one-complete.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option("--labels", metavar="FILE", help="True labels, for by-cluster.")
    ] = None,
    seed: options.Seed = options.DEFAULT_SEED,
    force: options.Force = False,
) -> None:
    """Simulate missing views, and write a mask for --mask or for a study.

    Every sample keeps a view. The protocol says what the rate is:

    \b
    per-view      the share removed from each view
    paired        the share that keeps all views; the rest keep one
    incomplete    the share of samples that lose some of their views
    one-complete  the share removed from each view but one
    by-cluster    as per-view, but mostly from half of the clusters
    """
    from imvc.io.results.folder import ResultFile

    suffix = output.suffix.lower()
    if suffix != ".npy" and (suffix != ".csv" or repeats > 1):
        raise ParameterError(f"Name a .csv file for one mask, or .npy for several; got {output}.")
    target = ResultFile(output, force=force, inputs=[*inputs.files, *filter(None, [labels])])

    import numpy as np

    from imvc.io.results.writers import write_csv
    from imvc.studies.cases import true_classes
    from imvc.studies.masks import simulate_missing

    dataset = inputs.read()
    views, classes = dataset.views, true_classes(dataset, labels)
    drawn = [
        simulate_missing(views, rate, protocol, labels=classes, keep=keep, random_state=seed + r)
        for r in range(repeats)
    ]
    masks = np.stack([each.mask for each in drawn])
    with target.writing() as path:
        if suffix == ".csv":
            columns = dict(zip(views.names, masks[0].T, strict=True))
            write_csv(path, {"id" if "sample" in columns else "sample": views.sample_ids} | columns)
        else:
            with path.open("wb") as file:
                np.save(file, masks if repeats > 1 else masks[0])
    sizes = zip(views.names, views.mask.sum(axis=0), masks[0].sum(axis=0), strict=True)
    terminal.print_table(["view", "samples before", "after"], sizes)
    terminal.say(f"\nIncomplete samples: {np.mean([d.incomplete_samples for d in drawn]):.1%}")
    terminal.say(f"Absent cells: {np.mean([d.absent_cells for d in drawn]):.1%}")
    terminal.say(f"Wrote {output}")
