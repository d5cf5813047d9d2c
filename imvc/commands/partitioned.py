"""The options of ``imvc cluster`` and ``imvc predict`` for partitioned Parquet views."""

from dataclasses import fields
from typing import Annotated, Any

import typer

from imvc.commands.inputs import Inputs
from imvc.core.errors import ParameterError

Partitioned = Annotated[
    bool,
    typer.Option(
        "--partitioned",
        help="Work through Parquet views a part at a time, and write partitioned labels. "
        "--scheduler implies it.",
    ),
]

_SUPPORTED = ("id_column", "drop", "exact_ids", "na_values", "keep_values")


def reading_options(inputs: Inputs) -> dict[str, Any]:
    """Return the reading options that were given, refusing those that partitions lack."""
    values = {each.name: (getattr(inputs, each.name), each.default) for each in fields(inputs)}
    given = {name: value for name, (value, usual) in values.items() if value not in (usual, [])}
    del given["files"]
    if others := [name for name in given if name not in _SUPPORTED]:
        raise ParameterError(
            f"The reading option {others[0].replace('_', '-')!r} does not apply to partitioned "
            "views. They take --id-column, --drop-column, --exact-ids, --na-value and --keep-value."
        )
    return given
