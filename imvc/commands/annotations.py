"""The options of every command that takes annotations, and what it prints of them."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.commands.flags import with_flags
from imvc.commands.inputs import Inputs, grouped
from imvc.core.errors import ParameterError
from imvc.io.results.folder import analysis_files
from imvc.report import terminal

if TYPE_CHECKING:
    from imvc.core.data import Views
    from imvc.io.annotations.table import Annotations
    from imvc.io.dataset import Dataset
    from imvc.report.analysis import Analysis

# The reading options that mean the same for an annotation table as for a view.
READING = (
    "id_column",
    "normalize_ids",
    "trim_ids",
    "exact_ids",
    "na_values",
    "separator",
    "decimal",
    "encoding",
)


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Annotations")


@dataclass(frozen=True)
class Annotating:
    """The annotation table named on the command line, and what to do with it."""

    annotations: Annotated[
        Path | None,
        _option("--annotations", "FILE", "A table about the samples. It is never clustered on."),
    ] = None
    batch: Annotated[
        str | None,
        _option(
            "--batch",
            "COLUMN",
            "Its column of batches, whose differences are removed. Without a table, a column of "
            "obs in .h5ad and .h5mu files.",
        ),
    ] = None
    survival: Annotated[
        str | None,
        _option("--survival", "TIME,EVENT", "Its columns of follow-up time and of the event."),
    ] = None
    event: Annotated[
        list[str] | None,
        _option("--event", "VALUE", "A value of EVENT that means it happened. May be repeated."),
    ] = None
    adjust: Annotated[
        list[str] | None, _option("--adjust", "A,B,...", "Covariates for the hazard ratios.")
    ] = None
    classes: Annotated[
        list[str] | None, _option("--classes", "A,B,...", "Annotations whose numbers are codes.")
    ] = None
    show: Annotated[
        list[str] | None, _option("--show", "A,B,...", "The annotations to draw in the figures.")
    ] = None

    def __post_init__(self) -> None:
        given = [f.name for f in fields(self) if getattr(self, f.name) and f.name != "batch"]
        if given and self.annotations is None:
            raise ParameterError(
                f"--{given[0]} needs a table of annotations. Add --annotations FILE."
            )

    @property
    def files(self) -> list[Path]:
        """The table's path, if there is one."""
        return [self.annotations] if self.annotations else []

    @property
    def is_only_batch(self) -> bool:
        """Whether the batches are all that is asked of the table."""
        return bool(self.batch) and not (self.survival or self.show or self.classes)

    @property
    def shown(self) -> list[str]:
        """The annotations that --show names."""
        return _split(self.show)

    @property
    def outputs(self) -> list[str]:
        """The files with fixed names that the analysis will write."""
        return analysis_files(bool(self.annotations), bool(self.survival))

    def check(self, views: Iterable[Path], is_partitioned: bool = False) -> None:
        """Keep the table out of the fit, where a wildcard such as ``*.csv`` would put it."""
        if self.batch and is_partitioned:
            raise ParameterError(
                "A partitioned run cannot remove batch differences. Leave out --partitioned."
            )
        if self.annotations and is_partitioned:
            raise ParameterError(
                "A partitioned run writes labels only, so it takes no annotations. Test them on "
                "a part of the samples: imvc predict RESULT PART... --annotations FILE -o DIR."
            )
        for path in views if self.annotations and self.annotations.exists() else ():
            if path.exists() and path.samefile(self.files[0]):
                raise ParameterError(
                    f"{path} is both a view and the annotations, so the clusters would be tested "
                    "against their own input. Leave it out of the views."
                )

    def read(self, samples: Any, reading: Mapping[str, Any]) -> Annotations | None:
        """Read and check the table, before any fit, and print the notes."""
        if self.annotations is None:
            return None
        from imvc.io.annotations.table import read_annotations

        found = read_annotations(
            self.annotations,
            samples,
            survival=self.survival,
            event=self.event,
            adjust=_split(self.adjust),
            classes=_split(self.classes),
            batch=self.batch,
            **{name: reading[name] for name in READING},
        )
        found.usable(self.shown)
        for note in (*found.notes, *([found.follow_up.reading] if found.follow_up else [])):
            terminal.note(with_flags(note))
        return found

    def batched(self, dataset: Dataset, found: Annotations | None) -> Views:
        """Return the views, with each sample's batch if --batch names a column."""
        from imvc.inputs.batches import obs_column, with_batch

        if self.batch is None or found is not None:
            return with_batch(dataset.views, found and found.batch)
        paths = [path for path in dataset.shapes if path.suffix.lower() in (".h5ad", ".h5mu")]
        if not paths:
            raise ParameterError("--batch needs a table of annotations. Add --annotations FILE.")
        from imvc.io.formats.annotated import read_obs

        tables = [table for path in paths for table in read_obs(path)]
        return with_batch(dataset.views, obs_column(tables, self.batch))

    def batch_record(self, views: Views) -> dict[str, Any] | None:
        """Return what run.json says of the batches."""
        sizes = {name: len(samples) for name, samples in views.batches.items()}
        return {"column": self.batch, "sizes": sizes} if sizes else None

    def record(self, found: Annotations | None) -> dict[str, Any] | None:
        """Return what run.json says of the table."""
        from imvc.io.files import checksum

        if self.annotations is None or found is None:
            return None
        return {
            "path": str(self.annotations),
            "sha256": checksum(self.annotations),
            "survival": found.follow_up and found.follow_up.reading,
            "covariates": found.covariates,
            "skipped": found.skipped,
            "notes": found.notes,
        }


def _split(values: list[str] | None) -> list[str]:
    from imvc.io.annotations.follow_up import listed

    return [name for value in values or () for name in listed(value)]


_OPTIONS = inspect.signature(Annotating).parameters
with_annotations = grouped("annotating", [*_OPTIONS.values()], Annotating)
with_batches = grouped("annotating", [_OPTIONS["annotations"], _OPTIONS["batch"]], Annotating)
with_reading = grouped("reading", [inspect.signature(Inputs).parameters[n] for n in READING], dict)


def print_study(analysis: Analysis) -> None:
    """Print what the annotations and any first cohort say of the clusters."""
    from imvc.report.study_findings import study_findings, untested

    for finding in study_findings(analysis):
        terminal.say(f"\n{finding.claim} {finding.detail}".rstrip())
    for note in (*(analysis.survival.notes if analysis.survival else ()), untested(analysis)):
        if note:
            terminal.note(note)
