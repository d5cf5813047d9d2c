"""``imvc report``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from imvc.commands import options
from imvc.commands.annotations import Annotating, print_study, with_annotations, with_reading
from imvc.commands.cluster import command_line, print_written
from imvc.core.errors import DataError, ParameterError
from imvc.io.results import folder as results
from imvc.report import terminal


@with_reading
@with_annotations
def report(
    result: Annotated[Path, typer.Argument(metavar="DIR", help="A result of `imvc cluster`.")],
    annotating: Annotating,
    reading: dict[str, Any],
    force: options.Force = False,
) -> None:
    """Add annotations to a result. Nothing is refitted, and the views are not needed.

    Rewrites report.html, methods.md and figures/, and adds associations.csv and traits.csv.
    """
    if annotating.annotations is None:
        raise ParameterError("Name the table to add with --annotations FILE.")
    if annotating.batch is not None:
        raise ParameterError("--batch changes the fit, so give it to imvc cluster.")
    for name in ("model.imvc", "model-samples.imvc", "run.json", results.DIGEST):
        if not (result / name).is_file():
            raise DataError(
                f"{result} has no {name}. Name a folder that imvc cluster wrote, without "
                "--partitioned; or run imvc cluster or imvc predict again with --annotations."
            )
    record = results.read_run(result)
    stale = [
        name for name in results.recorded_files(result) if results.depends_on_annotations(name)
    ]
    changed = results.changed_files(result, ["model.imvc", results.DIGEST, *stale])
    if "model.imvc" in changed or results.DIGEST in changed or not stale:
        raise DataError(f"The files in {result} are not those of one run. Run imvc cluster again.")
    # What only imvc wrote, and says nothing of other annotations, loses nothing when it is redone.
    redone = [] if record.get("annotations") else [name for name in stale if name not in changed]
    folder = results.ResultFolder(
        result, stale, force=force, inputs=annotating.files, expendable=[*redone, "run.json"]
    )

    from imvc.evaluation.basis import Basis
    from imvc.io.results.clustering import update_run
    from imvc.model.pipeline import load
    from imvc.report.analysis import Analysis
    from imvc.report.digest import Digest
    from imvc.report.outputs import write_outputs

    annotating.check(Path(each["path"]) for each in record.get("inputs", ()))
    with terminal.show_progress("Testing"):
        model, command = load(result / "model.imvc"), command_line()
        annotations = annotating.read(model, reading)
        digest = Digest.load(result / results.DIGEST, model)
        commands = f"{record.get('command')}\n{command}"
        basis = Basis.from_record(record["basis"]) if record.get("basis") else None
        analysis = Analysis(model, digest, record.get("choice_of_k"), commands, basis=basis)
        analysis = analysis.annotate(annotations, annotating.shown)
    with terminal.show_progress("Writing"), folder.writing() as staging:
        write_outputs(staging, analysis)
        kept = {name: value for name, value in record["files"].items() if name not in stale}
        added = {"annotations": annotating.record(annotations), "report_command": command}
        update_run(staging / "run.json", record | added | {"files": kept})
    print_study(analysis)
    print_written(folder)
