"""Read files into `Views`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.data import Views
from imvc.core.errors import DataError, ParameterError
from imvc.inputs.cells import text_array
from imvc.inputs.ids import align, harmonize
from imvc.inputs.intake import assemble, checked_mask, with_everyone_observed
from imvc.inputs.sentinels import refuse_sentinels
from imvc.io import manifest
from imvc.io.contents import Contents
from imvc.io.files import checksum
from imvc.io.masks import pick_fold, read_folds
from imvc.io.options import ReadOptions
from imvc.io.tables.loading import read_tables
from imvc.numerics.types import Array

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Views, and what else their files hold.

    Attributes
    ----------
    views : Views
    labels : array of shape (n_samples,) or None
        True labels, in the order of ``views.sample_ids``.
    masks : bool array of shape (n_folds, n_samples, n_views) or None
        Stored folds, true where observed. None if one of them has been applied to `views`.
    orders : int array of shape (n_folds, n_samples) or None
        A stored order of the samples for each fold.
    shapes : dict
        For each file that was read, the shape of each of its views.
    """

    views: Views
    labels: Array | None
    masks: Array | None
    orders: Array | None
    shapes: dict[Path, dict[str, list[int]]]

    @cached_property
    def inputs(self) -> list[dict[str, Any]]:
        """Each file's ``path``, ``sha256`` and ``shapes``, ready for JSON."""
        return [
            {"path": str(path), "sha256": checksum(path), "shapes": shapes}
            for path, shapes in self.shapes.items()
        ]


def read(paths: Paths, **options: Any) -> Views:
    """Read files and join them on their sample IDs. The options are those of `read_dataset`.

    What reading decided or noticed is in the result's ``notes``.
    """
    return read_dataset(paths, **options).views


def read_dataset(
    paths: Paths,
    *,
    mask: Any = None,
    fold: int | None = None,
    transpose: bool | Sequence[str] | None = None,
    normalize_ids: bool = False,
    trim_ids: int | None = None,
    exact_ids: bool = False,
    like: Any = None,
    keep_unobserved: bool = False,
    **options: Any,
) -> Dataset:
    """Read files, with the labels and folds that they hold.

    Parameters
    ----------
    paths : path or list of paths
        Data files, folders of Parquet parts, or a YAML manifest.
    mask : path or array of shape (n_samples, n_views)
        True where a view is observed.
    fold : int
        Which mask to apply, from 1, among those in the file `mask` or in the data file.
    transpose : bool or list of str
        Whether the samples are in columns, or the views where they are. By default labels
        decide, or reading stops and asks.
    normalize_ids : bool
        Match IDs regardless of case, punctuation and leading zeros.
    trim_ids : int
        Keep only so many characters of each ID.
    exact_ids : bool
        Accept IDs that nearly match across views as different samples.
    like : fitted model
        Read new samples as this model's training data was read.
    keep_unobserved : bool
        Keep samples that have no view, which are otherwise an error.
    **options
        The fields of `ReadOptions`, for every file.
    """
    sources, shapes, stated = _sources(paths, ReadOptions().updated(options))
    mask = stated.get("mask") if mask is None else mask
    fold = stated.get("fold") if fold is None else fold
    trim_ids = stated.get("trim_ids") if trim_ids is None else trim_ids
    normalize_ids = normalize_ids or stated.get("normalize_ids", False)
    files = read_tables(sources, transpose, getattr(like, "schema_", like) or ())
    tables = [table for contents in files for table in contents.tables]
    for source, contents in zip(sources, files, strict=True):
        found = {table.name: list(table.values.shape) for table in contents.tables}
        shapes.setdefault(source.path, {}).update(found)
    tables = harmonize(tables, normalize_ids, trim_ids)
    sample_ids, positions = align(tables, exact_ids or stated.get("exact_ids", False))
    completers = [contents.unlisted for contents in files for _ in contents.tables]
    for place, (complete, rows) in enumerate(zip(completers, positions, strict=True)):
        if complete and (others := np.setdiff1d(np.arange(len(sample_ids)), rows)).size:
            tables[place] = complete(tables[place], sample_ids[others])
            positions[place] = np.append(rows, others)[: tables[place].values.shape[0]]

    names = [table.name for table in tables]
    notes = [note for contents in files for note in contents.notes]
    stored = _stored_masks(files, positions, len(sample_ids))
    if isinstance(mask, str | PathLike):
        shapes.setdefault(Path(mask), {})
        folds = read_folds(Path(mask), sample_ids, names)
        if fold is None and len(folds) > 1:
            notes.append(
                f"{mask} holds {len(folds)} masks. Using the first; `fold=...` picks another."
            )
        mask, fold = pick_fold(folds, fold, mask), None
    holder = next((s.path for s, c in zip(sources, files, strict=True) if c.masks is not None), "")
    if stored is not None and (fold is not None or len(stored) == 1):
        notes.append(f"{holder}: views that its mask hides count as missing.")
        own, stored = pick_fold(stored, fold, holder), None
        mask = own if mask is None else own & checked_mask(mask, sample_ids, names)
    elif fold is not None:
        raise ParameterError(
            "`fold=...` picks one of several masks, and there are none. Add `mask=...`."
        )
    elif stored is not None and mask is None:
        notes.append(
            f"{holder} holds {len(stored)} masks. None is applied; `fold=...` applies one."
        )
    views = assemble(tables, sample_ids, positions, mask)
    chosen = [s.options for s, c in zip(sources, files, strict=True) for _ in c.tables]
    refuse_sentinels(views, [each.keep_values for each in chosen], [t.label for t in tables])
    pairs = zip(views, chosen, strict=True)
    views = views.with_views(replace(view, preparation=each.preparation) for view, each in pairs)
    views = replace(views, notes=tuple(dict.fromkeys([*notes, *views.notes])))
    return Dataset(
        views if keep_unobserved else with_everyone_observed(views),
        _labels(files, positions, sample_ids),
        stored,
        files[0].orders if len(files) == 1 else None,
        shapes,
    )


def _sources(
    paths: Paths, options: ReadOptions
) -> tuple[list[manifest.Source], dict[Path, Any], dict[str, Any]]:
    """Return the data files, an entry for each manifest, and the manifests' joining options."""
    files = [
        Path(p).expanduser() for p in ([paths] if isinstance(paths, str | PathLike) else paths)
    ]
    if not files:
        raise DataError("There are no files to read. Name at least one.")
    if again := [path for path, n in Counter(map(Path.resolve, files)).items() if n > 1]:
        raise DataError(f"{again[0]} is named twice. Name each file once.")
    sources: list[manifest.Source] = []
    manifests: dict[Path, Any] = {}
    stated: dict[str, Any] = {}
    for path in files:
        if path.suffix.lower() in manifest.SUFFIXES:
            listed, settings = manifest.read_manifest(path, options)
            sources, stated, manifests[path] = sources + listed, stated | settings, {}
        else:
            sources.append(manifest.Source(path, options))
    return sources, manifests, stated


def _stored_masks(files: Sequence[Contents], positions: Sequence[Array], n: int) -> Array | None:
    counts = {len(contents.masks) for contents in files if contents.masks is not None}
    if not counts:
        return None
    if len(counts) > 1:
        raise DataError("The files hold different numbers of masks. Save the views in one file.")
    masks, first = np.ones((counts.pop(), n, len(positions)), dtype=bool), 0
    for contents in files:
        if contents.masks is not None:
            if not np.isin(contents.masks, (0, 1)).all():
                origin = contents.tables[0].label
                raise DataError(f"{origin}: its mask must hold only 1 (observed) and 0.")
            masks[:, positions[first], first : first + len(contents.tables)] = contents.masks
        first += len(contents.tables)
    return masks


def _labels(files: Sequence[Contents], positions: Sequence[Array], ids: Array) -> Array | None:
    """Return the first file's labels that cover every sample."""
    first = 0
    for contents in files:
        if isinstance(contents.labels, dict):
            found = [contents.labels.get(sample) for sample in text_array(ids)]
            if None not in found:
                return np.array(found, dtype=object)
        elif contents.labels is not None and len(contents.labels) == len(ids):
            return np.asarray(contents.labels)[np.argsort(positions[first])]
        first += len(contents.tables)
    return None
