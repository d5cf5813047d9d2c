"""Read files into `Views`."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.data import Views
from imvc.core.intake import Table, as_views, join
from imvc.io.contents import Contents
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
        Stored folds, true where observed. They have not been applied to `views`.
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
            {"path": str(p), "sha256": hashlib.sha256(p.read_bytes()).hexdigest(), "shapes": s}
            for p, s in self.shapes.items()
        ]


def read(paths: Paths, **options: Any) -> Views:
    """Read files and join them on their sample IDs. The options are those of `read_dataset`."""
    return read_dataset(paths, **options).views


def read_dataset(
    paths: Paths,
    *,
    mask: Any = None,
    fold: int | None = None,
    like: Any = None,
    transpose: bool = False,
    **options: Any,
) -> Dataset:
    """Read files. `mask` is an array or a file, `fold` counts from 1, `like` is a fitted model."""
    from imvc.io.masks import read_mask

    files = [Path(p) for p in ([paths] if isinstance(paths, str | PathLike) else paths)]
    found = {path: _contents(path) for path in files}
    views = join([table for each in found.values() for table in each.tables])
    if isinstance(mask, str | PathLike):
        mask = read_mask(mask, views, fold)
    views = replace(as_views(views, mask), notes=())
    shapes = {p: {t.name: list(t.values.shape) for t in c.tables} for p, c in found.items()}
    first = found[files[0]]
    return Dataset(views, first.labels, first.masks, first.orders, shapes)


def _contents(path: Path) -> Contents:
    if path.suffix == ".npz":
        z = np.load(path)
        tables = [Table(name, z[name]) for name in z if name.startswith("view_")]
        return Contents(tables, z.get("labels"), z.get("masks"), z.get("orders"))
    if path.suffix == ".mat":
        from scipy.io import loadmat

        m = loadmat(path)
        labels = m["truth" if "truth" in m else "y"].ravel()
        arrays = [x if len(x) == len(labels) else x.T for x in m["X"].ravel()]
        return Contents([Table(f"view_{i}", x) for i, x in enumerate(arrays)], labels)
    import pandas as pd

    frame = pd.read_csv(path, index_col=0, converters={0: str})
    ids, names = frame.index.to_numpy(), frame.columns.to_numpy()
    return Contents([Table(path.stem, frame.to_numpy(), ids, names, origin=str(path))])
