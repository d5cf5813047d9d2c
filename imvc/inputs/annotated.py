"""Pick matrices from AnnData and MuData, in memory or on disk, and split them by feature type."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from imvc.core.errors import DataError, examples, suggest
from imvc.inputs.cells import text_array
from imvc.inputs.frames import is_frame, to_grid
from imvc.inputs.grid import Grid
from imvc.numerics.types import Array

_TYPE_COLUMNS = ("feature_types", "feature_type")
# CELLxGENE's feature_type holds biotypes, so under that name only Cell Ranger's kinds count.
_CELL_RANGER_TYPE = "Gene Expression"

# A matrix or DataFrame, its columns' names, and their types; the last two may be None.
Loaded = tuple[Any, Array | None, Array | None]


@dataclass(frozen=True)
class Modality:
    """One AnnData. `parts` has a loader under ``X``, ``raw``, ``layers/NAME`` and ``obsm/NAME``."""

    name: str
    origin: str
    ids: Array
    parts: Mapping[str, Callable[[], Loaded]]
    types: Array | None


def is_annotated(value: Any) -> bool:
    """Tell whether this is an AnnData or a MuData, without importing either."""
    return hasattr(value, "obs_names")


def feature_types(column: Callable[[str], Any]) -> Array | None:
    """Return each feature's type. `column` gives a column of ``var`` by name, or None."""
    for name in _TYPE_COLUMNS:
        if (found := column(name)) is not None:
            types = text_array(np.asarray(found, dtype=object))
            if name == _TYPE_COLUMNS[0] or _CELL_RANGER_TYPE in types:
                return types
    return None


def from_object(name: str, data: Any, select: Sequence[str] = ()) -> list[Grid]:
    """Return the views in an AnnData or a MuData. An empty `name` stands for a lone object."""
    if not hasattr(data, "mod"):
        return pick([_modality(name, f"View {name!r}" if name else "The AnnData", data)], select)
    modalities = [_modality(key, f"View {key!r}", each) for key, each in data.mod.items()]
    return pick(modalities, select, "The MuData", getattr(data, "axis", 0))


def _modality(name: str, origin: str, data: Any) -> Modality:
    def matrix(owner: Any, layer: str | None = None) -> Loaded:
        values = owner.X if layer is None else owner.layers[layer]
        values = values[:] if data.isbacked else values
        return values, text_array(owner.var_names), feature_types(owner.var.get)

    parts: dict[str, Callable[[], Loaded]] = {}
    parts |= {} if data.X is None else {"X": partial(matrix, data)}
    parts |= {} if data.raw is None else {"raw": partial(matrix, data.raw)}
    parts |= {f"layers/{key}": partial(matrix, data, key) for key in data.layers if key}
    parts |= {f"obsm/{k}": partial(lambda key: (data.obsm[key], None, None), k) for k in data.obsm}
    ids = np.asarray(data.obs_names, dtype=object)
    return Modality(name, origin, ids, parts, feature_types(data.var.get))


def pick(
    modalities: Sequence[Modality], select: Sequence[str], origin: str = "", axis: int = 0
) -> list[Grid]:
    """Load ``X`` of each modality, or what `select` names."""
    choices = _choices(modalities)
    origin = origin or modalities[0].origin
    if unknown := [name for name in select if name not in choices]:
        raise DataError(
            f"{origin} has no {unknown[0]!r} to select.{suggest(unknown[0], choices)} "
            f"It has {examples(_listing(modalities), 30)}."
        )
    asked = [each for name in select for each in choices[name]]
    asked = asked or [(modality, "X", None) for modality in modalities]
    if axis == 1 and len({modality.name for modality, _, _ in asked}) > 1:
        raise DataError(
            f"{origin} has axis=1: its modalities are different samples with the same features, "
            "not views of the same samples. Join them with anndata.concat, or `select=...` one."
        )
    grids = [_load(*each) for each in asked]
    if not select and (
        unread := [n for n in _listing(modalities, False) if n.split("/")[-1] != "X"]
    ):
        note = f"{origin}: read X, and left out {examples(unread, 12)}; see `select=...`."
        grids[0] = replace(grids[0], notes=(*grids[0].notes, note))
    return grids


def _listing(modalities: Sequence[Modality], with_types: bool = True) -> list[str]:
    is_nested = len(modalities) > 1
    return [
        f"{modality.name}/{name}" if is_nested else name
        for modality in modalities
        for name in (*modality.parts, *(_kinds(modality) if with_types else ()))
    ]


def _kinds(modality: Modality) -> list[str]:
    return [] if modality.types is None else list(dict.fromkeys(modality.types))


def _choices(modalities: Sequence[Modality]) -> dict[str, list[tuple[Modality, str, str | None]]]:
    """Map each way to write a selection to its modalities, parts and feature types."""
    choices: dict[str, list[tuple[Modality, str, str | None]]] = {}
    for modality in modalities:
        own: dict[str, tuple[str, str | None]] = {kind: ("X", kind) for kind in _kinds(modality)}
        for part in reversed(list(modality.parts)):
            for name in (part.partition("/")[2] or part, part):
                own[name] = (part, None)
                if not part.startswith("obsm/"):
                    own |= {f"{name}/{kind}": (part, kind) for kind in _kinds(modality)}
        for name, (part, kind) in own.items():
            choices.setdefault(name, []).append((modality, part, kind))
            choices[f"{modality.name}/{name}"] = [(modality, part, kind)]
    return choices | {each.name: [(each, "X", None)] for each in modalities if each.name}


def _load(modality: Modality, part: str, kind: str | None) -> Grid:
    if part not in modality.parts:
        raise DataError(
            f"{modality.origin} has no matrix X. Name what to read with `select=...`: it has "
            f"{examples(modality.parts, 12) or 'nothing'}."
        )
    values, names, types = modality.parts[part]()
    own = [] if part == "X" else [part.partition("/")[2] or part]
    name = "/".join(filter(None, [modality.name, *own, kind]))
    origin = modality.origin + "".join(f", {each!r}" for each in (*own, kind) if each)
    if is_frame(values):
        values = values.set_axis(modality.ids)
    grid = to_grid(name, values, origin)
    if grid.values.shape[0] != len(modality.ids):
        raise DataError(f"{origin} does not have a row for each of its IDs. Save it again.")
    ids = modality.ids
    is_numbered = len(ids) > 0 and ids[0] == "0" and ids[-1] == str(len(ids) - 1)
    names = grid.feature_names if names is None else names
    grid = replace(grid, ids=ids, feature_names=names, is_numbered=is_numbered)
    if kind is None or types is None:
        return replace(grid, feature_types=types)
    return grid.without_columns(np.flatnonzero(types != kind))


def by_feature_type(grid: Grid) -> list[Grid]:
    """Return a view for each type of feature, such as genes and antibodies."""
    types = grid.feature_types
    whole = replace(grid, feature_types=None)
    if types is None or len(kinds := list(dict.fromkeys(types))) < 2:
        return [whole]
    whole = whole.noting(f"its feature types {examples(kinds, 6)} are read as separate views.")
    return [
        replace(
            whole.without_columns(np.flatnonzero(types != kind)),
            name="/".join(filter(None, [grid.name, kind or "untyped"])),
            origin=f"{grid.label}, {kind!r}",
            notes=whole.notes * (kind == kinds[0]),
        )
        for kind in kinds
    ]
