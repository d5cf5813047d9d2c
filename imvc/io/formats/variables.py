"""Sort the named arrays of a ``.mat`` or ``.npz`` file into views, labels, IDs and masks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.errors import DataError, examples
from imvc.core.kinds import Kind
from imvc.inputs.cells import text_array
from imvc.inputs.id_columns import names_features
from imvc.inputs.ids import names_ids
from imvc.inputs.table import Table
from imvc.io.contents import Contents, names_labels, selected
from imvc.io.options import ReadOptions
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array

_MASK_NAMES = ("mask", "masks", "fold", "folds", "observed")
_INDEX_NAMES = ("index", "indices", "idx", "ind")
_VIEW_NAME = re.compile(r"(view|x|v|data|fea|feature)s?_?v?\d+|x|data|fea", re.I)
_PRESENCE_NAME = re.compile(
    r"(view|sample)?_?(ind|idx|index|indices|indicators?|mask|observed|presen(t|ce)|exists?"
    r"|avail(able|ability)?)_?(mat|matrix|folds?)?|w|we|m|sn",
    re.I,
)
_ABSENCE_NAME = re.compile("miss|absen|lost|hidden|incomplete", re.I)
_MAX_MASK_VIEWS = 30
_KERNEL_NAMES = ("k", "kh", "kernel", "kernels")


def interpret(
    path: Path, variables: dict[str, Any], options: ReadOptions, either_way: bool = False
) -> Contents:
    """Find what each variable is. With `either_way`, samples are as likely to be in columns."""
    rest = {name: value for name, value in variables.items() if name not in options.select}
    labels = take_labels(rest)
    masks = take_masks(rest)
    orders = _take(rest, lambda name, value: name == "orders" and _is_matrix(value))
    absent = take_absent(rest)
    index = _take(rest, lambda name, v: name in _INDEX_NAMES and isinstance(v, list))
    ids = take_ids(rest)
    masks = _take_indicators(path, rest, variables, options.select) if masks is None else masks
    chosen = selected(path, variables, options.select) if options.select else _views(path, rest)
    tables = [table for name in chosen for table in _tables(path, name, variables[name])]
    if not tables:
        raise DataError(
            f"{path} holds no view, only {examples(variables, 10) or 'nothing'}."
            + (" It holds masks: pass it with `mask=...`." if masks is not None or absent else "")
        )
    notes = []
    if unused := [n for n, v in rest.items() if n not in chosen and _size(v) > 1]:
        notes += (
            [] if options.select else [f"{path}: left out {examples(unused)}; see `select=...`."]
        )
    known = [len(each) for each in (labels, ids) if each is not None]
    if masks is not None and len(tables) in masks.shape[1:]:
        masks = masks if masks.shape[2] == len(tables) else masks.transpose(0, 2, 1)
        known.append(masks.shape[1])
    elif masks is not None and not options.select:
        raise DataError(f"{path}: its mask has shape {masks.shape[1:]}, for {len(tables)} views.")
    else:
        masks = None
    if index is not None and len(index) == len(tables):
        tables = _indexed(tables, index, known, options)
    if len(tables) == 1 and not options.select:
        tables = [replace(tables[0], name="")]
    oriented = bool(known) or (either_way and len({t.values.shape for t in tables}) > 1)
    if oriented:
        tables = _oriented(path, tables, known, options, notes)
    tables = [replace(table, ids=ids) for table in tables]
    if absent is not None and masks is None and not options.select:
        masks = mask_of_absent(path, absent, (tables[0].values.shape[0], len(tables)))
    return Contents(tables, labels, masks, orders, notes, oriented)


def take_labels(variables: dict[str, Any]) -> Array | None:
    """Remove every variable that holds labels, and return the first one's."""
    found = {n: _as_labels(v) for n, v in variables.items() if names_labels(n.rpartition(".")[2])}
    found = {name: labels for name, labels in found.items() if labels is not None}
    for name in found:
        del variables[name]
    return next(iter(found.values()), None)


def take_ids(variables: dict[str, Any]) -> Array | None:
    """Remove the variable that holds sample IDs, and return them as text."""
    ids = _take(variables, lambda name, value: _are_ids(name, _vector(value)))
    return None if ids is None else text_array(_vector(ids))


def _are_ids(name: str, vector: Array | None) -> bool:
    if vector is None or not names_ids(name) or names_features(name):
        return False
    return 2 * len(set(vector.tolist())) > len(vector)


def take_masks(variables: dict[str, Any]) -> Array | None:
    """Remove the variable that holds masks, and return them with a first axis of folds."""
    masks = _take(variables, _holds_masks)
    return None if masks is None else as_folds(masks)


def _holds_masks(name: str, value: Any) -> bool:
    if name in _INDEX_NAMES and isinstance(value, list):
        return bool(value) and all(map(_is_indicator, value))
    return name in _MASK_NAMES and _vector(value) is None


def _is_indicator(value: Any) -> bool:
    is_narrow = _is_matrix(value) and value.ndim == 2 and 1 < min(value.shape) <= _MAX_MASK_VIEWS
    return is_narrow and bool(np.isin(dense(value), (0, 1)).all())


def _take_indicators(
    path: Path, rest: dict[str, Any], variables: dict[str, Any], select: Sequence[str]
) -> Array | None:
    """Remove and return a 0/1 matrix with a column for each view, if it is named like a mask."""
    for name, value in list(rest.items()):
        short = name.rpartition(".")[2]
        if _VIEW_NAME.fullmatch(short) or not _is_indicator(value):
            continue
        others = select or _views(path, {n: v for n, v in rest.items() if n != name})
        tables = [t for n in others if n in variables for t in _tables(path, n, variables[n])]
        mask = dense(value) if value.shape[1] == len(tables) else dense(value).T
        if mask.shape[1] != len(tables) or any(len(mask) not in t.values.shape for t in tables):
            if _PRESENCE_NAME.fullmatch(short) and select:
                del rest[name]
            continue
        # Every sample has a view, which shows whether 1 stands for observed or for missing.
        ways = [each for each in (mask, 1 - mask) if each.any(axis=1).all()]
        is_negative = _ABSENCE_NAME.search(short)
        if _PRESENCE_NAME.fullmatch(short) or (is_negative and len(ways) == 1):
            del rest[name]
            return (ways[0] if is_negative else mask)[None]
        if ways and not select:
            raise DataError(
                f"{path}: {name!r} has a 0/1 column for each of the other views, so it could be "
                "their mask. If it is, rename it to mask, with 1 for observed; if it is not, name "
                "the views with `select=...`."
            )
    return None


def take_absent(variables: dict[str, Any]) -> list[Array] | None:
    """Remove ``S{v}.indx``, and return the numbers of each view's absent samples, from 1."""

    def fits(_: str, value: Any) -> bool:
        cells = value if isinstance(value, list) else []
        return bool(cells) and all(isinstance(each, dict) and "indx" in each for each in cells)

    if (cells := _take(variables, fits)) is None:
        return None
    return [np.ravel([] if each["indx"] is None else each["indx"]) for each in cells]


def mask_of_absent(path: Path, absent: list[Array], shape: tuple[int, int]) -> Array:
    """Return the mask, as one fold, that hides the samples which `take_absent` found."""
    numbers = np.arange(1, shape[0] + 1)
    if len(absent) != shape[1] or not all(np.isin(each, numbers).all() for each in absent):
        raise DataError(
            f"{path}: its lists of absent samples, which count from 1, do not fit {shape[0]:,} "
            f"samples x {shape[1]:,} views. Use the mask that was made for them."
        )
    return np.column_stack([~np.isin(numbers, each) for each in absent])[None]


def as_folds(masks: Any) -> Array:
    """Return one mask, a stack or a cell of masks as an array with a first axis of folds."""
    masks = np.stack([dense(each) for each in masks]) if isinstance(masks, list) else dense(masks)
    return masks.reshape(-1, *masks.shape[-2:]) if masks.ndim > 1 else masks[None, :, None]


def _take(variables: dict[str, Any], fits: Any) -> Any:
    name = next((n for n, v in variables.items() if fits(n.rpartition(".")[2].lower(), v)), None)
    return None if name is None else variables.pop(name)


def _size(value: Any) -> int:
    return sum(map(_size, value)) if isinstance(value, list) else getattr(value, "size", 0)


def _is_numeric(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "biufc" and np.prod(value.shape) > 1


def _is_matrix(value: Any) -> bool:
    return _is_numeric(value) and value.ndim in (2, 3)


def _vector(value: Any) -> Array | None:
    if isinstance(value, list) and value and all(_size(each) == 1 for each in value):
        return np.array([np.ravel(each)[0] for each in value])
    if hasattr(value, "shape") and 1 < np.prod(value.shape) == max(value.shape, default=0):
        vector = dense(value).ravel()
        return vector.astype(str) if vector.dtype.kind == "S" else vector
    return None


def _as_labels(value: Any) -> Array | None:
    if (vector := _vector(value)) is not None:
        return vector
    if isinstance(value, list) and value:
        return _as_labels(max(value, key=_size))  # A copy for each view.
    if _is_matrix(value) and value.ndim == 2:
        cells = dense(value)
        for axis in (1, 0):
            if ((cells == 1).sum(axis=axis) == 1).all() and np.isin(cells, (-1, 0, 1)).all():
                return cells.argmax(axis=axis)
    return None


def _views(path: Path, variables: dict[str, Any]) -> list[str]:
    """Return the variables that hold views: one cell or stack of them, or else each matrix."""
    groups = [
        name
        for name, value in variables.items()
        if (isinstance(value, list) and any(_is_matrix(e) and _vector(e) is None for e in value))
        or (_is_matrix(value) and value.ndim == 3)
    ]
    if len(groups) > 1:
        raise DataError(
            f"{path} holds several sets of views: {examples(groups, 10)}. Pick with `select=...`."
        )
    # A vector of whole numbers under an unknown name is more likely labels than a view.
    single = [
        name
        for name, value in variables.items()
        if _is_numeric(value)
        and (_vector(value) is None or _VIEW_NAME.fullmatch(name) or (dense(value).real % 1).any())
    ]
    numbered = all(_VIEW_NAME.fullmatch(name) for name in single)
    return groups or (sorted(single, key=lambda name: (len(name), name)) if numbered else single)


def _tables(path: Path, name: str, value: Any) -> list[Table]:
    kind = Kind.FEATURES
    if _is_matrix(value) and value.ndim == 3:
        value = list(np.moveaxis(value, int(np.argmin(value.shape)), 0))
    if not isinstance(value, list):
        return [Table(name, value, origin=f"{path}, variable {name!r}")]
    if not all(map(_is_matrix, value)):
        raise DataError(f"{path}: each cell of {name!r} must hold a matrix of numbers.")
    if name.lower() in _KERNEL_NAMES and all(each.shape[0] == each.shape[1] for each in value):
        kind = Kind.KERNELS
    return [
        Table(f"view_{number}", each, kind=kind, origin=f"{path}, {name}{{{number + 1}}}")
        for number, each in enumerate(value)
    ]


def _indexed(
    tables: list[Table], index: list[Any], known: list[int], options: ReadOptions
) -> list[Table]:
    """Give each view a row for every sample, NaN where its index does not list the sample."""
    lists = [np.ravel(each).astype(np.intp) for each in index]
    are_flags = all(len(each) > 1 and np.isin(each, (0, 1)).all() for each in lists)
    present = [np.flatnonzero(each) if are_flags else each - 1 for each in lists]
    n_samples = known[0] if known else max(int(each.max(initial=0)) for each in present) + 1
    known[:] = known or [n_samples]
    padded = []
    for table, rows in zip(tables, present, strict=True):
        shape = table.values.shape
        count = n_samples if n_samples in shape else len(rows)
        if count not in shape or rows.min(initial=0) < 0 or rows.max(initial=0) >= n_samples:
            raise DataError(
                f"{table.label} does not fit its index of samples, which counts from 1."
            )
        turned = shape[0] != count or (shape[1] == count and bool(options.transpose))
        values = dense(table.values.T if turned else table.values)
        full = np.full((n_samples, values.shape[1]), np.nan)
        full[rows] = values[rows] if count == n_samples else values
        padded.append(replace(table, values=full.T if turned else full))
    return padded


def _oriented(
    path: Path, tables: list[Table], known: list[int], options: ReadOptions, notes: list[str]
) -> list[Table]:
    shapes = [(*table.values.shape, 1)[:2] for table in tables]
    preferred = shapes[0][::-1] if options.transpose else shapes[0]
    fitting = [n for n in known[:1] or preferred if all(n in shape for shape in shapes)]
    if not fitting or len(set(known)) > 1:
        sizes = ", ".join(
            f"{t.name} is {a} x {b}" for t, (a, b) in zip(tables, shapes, strict=True)
        )
        stated = f", and its labels, IDs or masks count {examples(set(known))}" if known else ""
        raise DataError(
            f"{path}: its variables do not agree on the number of samples: {sizes}{stated}. "
            "Name the views with `select=...`."
        )
    clear = [rows != fitting[0] for rows, columns in shapes if rows != columns]
    # A square view lies as the others do.
    usual = all(clear) if clear else bool(options.transpose)
    turned = [usual if rows == columns else rows != fitting[0] for rows, columns in shapes]
    if options.transpose is not None and clear and options.transpose not in clear:
        side = "columns" if usual else "rows"
        raise DataError(
            f"{path}: the sizes of its variables show that its {fitting[0]:,} samples are in "
            f"{side}. Leave out the option; `transpose=[...]` transposes another file alone."
        )
    if any(turned):
        notes.append(f"{path}: its {fitting[0]:,} samples are in columns, so it was transposed.")
    return [
        replace(table, values=table.values.T) if turn else table
        for table, turn in zip(tables, turned, strict=True)
    ]
