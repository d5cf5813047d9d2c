"""Options that several commands share, and the model that they describe."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imvc.core.errors import ParameterError

if TYPE_CHECKING:
    from imvc.io.results.annotated_file import AnnotatedFile
    from imvc.model.pipeline import Pipeline

DEFAULT_METHOD = "auto"
DEFAULT_SEED = 0

Method = Annotated[
    str,
    typer.Option(
        "--method",
        "-m",
        metavar="NAME|RECIPE",
        help="A method from `imvc methods`, or a recipe file.",
    ),
]
Preset = Annotated[
    str | None,
    typer.Option(
        "--preset",
        metavar="NAME",
        help="Other settings for the method: `paper` follows its publication.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Set a parameter of the method, or swap a stage. May be repeated.",
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, metavar="N", help="One seed always gives one result.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The result's folder.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
AnnDataFile = Annotated[
    Path | None,
    typer.Option(
        "--anndata",
        metavar="FILE.h5ad|.h5mu",
        help="Also write a copy of the input with labels, embedding and neighbours, for scanpy.",
    ),
]
Jobs = Annotated[
    int, typer.Option("--jobs", "-j", metavar="N", help="Worker processes; -1 for every core.")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's cluster."),
]

_OWN_OPTIONS = {
    "n_clusters": "-k",
    "random_state": "--seed",
    "method": "--method",
    "preset": "--preset",
}


def annotated_file(
    path: Path | None, inputs: Sequence[Path], force: bool, is_partitioned: bool
) -> AnnotatedFile | None:
    """Return the file that --anndata names, checked before any work."""
    if path is None:
        return None
    if is_partitioned:
        raise ParameterError("--anndata needs the views in memory. Leave out --partitioned.")
    from imvc.io.results.annotated_file import AnnotatedFile

    return AnnotatedFile(path, force=force, inputs=inputs)


def parse_settings(settings: Sequence[str] | None) -> dict[str, Any]:
    """Turn ``KEY=VALUE`` texts into keywords. Each value is read as YAML."""
    from imvc.model.yaml_text import parse_yaml

    keywords = {}
    for setting in settings or ():
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise ParameterError(f"--set takes KEY=VALUE, as in --set n_init=5; got {setting!r}.")
        if key in _OWN_OPTIONS:
            raise ParameterError(f"Use {_OWN_OPTIONS[key]} instead of --set {key}.")
        if key in keywords:
            raise ParameterError(f"--set gives {key!r} twice. Keep one value.")
        keywords[key] = None if text == "None" else parse_yaml(text, f"--set {key}", ParameterError)
    return keywords


def build_model(
    method: str, preset: str | None, settings: Sequence[str] | None, seed: int
) -> Pipeline:
    """Build the model that the options describe, refusing bad values before any file is read."""
    from imvc.model.pipeline import make

    model = make(method, random_state=seed, preset=preset, **parse_settings(settings))
    for stage in model.build_stages():
        stage.check_params()
    return model
