"""The cases of a study: a data set under one mask, which every method then receives."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from imvc.core.data import Views
from imvc.core.errors import DataError, ImvcError
from imvc.inputs.intake import as_views
from imvc.io import Dataset, read_dataset, read_labels, read_masks
from imvc.io.files import checksum
from imvc.numerics.types import Array
from imvc.studies.masks import simulate_missing
from imvc.studies.study import Source


@dataclass(frozen=True)
class _Files:
    """A source, told from any other by its contents, so that a worker may keep it loaded.

    `record` has the columns that describe it in the results.
    """

    checksum: str
    source: Source = field(compare=False)
    record: dict[str, str] = field(compare=False)


@dataclass(frozen=True, eq=False)
class Case:
    """One mask of one data set. It holds no values, so it is cheap to send to a worker."""

    files: _Files
    protocol: str
    rate: float | None
    repeat: int
    seed: int
    n_clusters: int
    mask: Array
    order: Array | None = None

    @property
    def dataset(self) -> str:
        """The data set's name."""
        return self.files.source.name

    def fingerprint(self) -> str:
        """Return a digest of everything that a method is given."""
        order = None if self.order is None else self.order.astype(np.int64).tobytes()
        given = (self.files.checksum, self.seed, self.n_clusters)
        return digest(repr(given).encode(), np.packbits(self.mask).tobytes(), order or b"")

    def load(self) -> tuple[Views, Array]:
        """Return the views without their hidden rows, and the classes: -1 where unknown."""
        dataset, truth = _load(self.files)
        views = as_views(dataset.views, self.mask)
        return (views, truth) if self.order is None else (views.take(self.order), truth[self.order])


def digest(*parts: bytes) -> str:
    """Return a short checksum of several byte strings."""
    return hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in parts)).hexdigest()[:20]


def cases_of(source: Source, repeats: int | None = None, seed: int = 0) -> list[Case]:
    """Read a data set and draw or read its masks, refusing whatever no run could use."""
    try:
        return _cases(source, repeats, seed)
    except ImvcError as error:
        raise type(error)(f"Data set {source.name!r}: {error}") from error


def _cases(source: Source, repeats: int | None, seed: int) -> list[Case]:
    dataset = read_dataset(source.files, **source.read)
    views, truth = dataset.views, _classes(source, dataset)
    contents = [each["sha256"] for each in dataset.inputs]
    sums = {Path(each["path"]): each["sha256"] for each in dataset.inputs}
    others = filter(None, [source.labels, *(path for _, path in source.masks)])
    sums |= {path: checksum(path) for path in others}
    record = {
        "shape": f"{views.n_samples} x {'+'.join(str(view.n_features) for view in views)}",
        "files": "; ".join(path.name for path in sums),
        "sha256": "; ".join(each or "" for each in sums.values()),
    }
    files = _Files(digest(repr((contents, source.read)).encode(), truth.tobytes()), source, record)
    n_clusters = source.clusters or int(truth.max()) + 1

    def case(
        protocol: str, rate: float | None, repeat: int, mask: Array, order: Any = None
    ) -> Case:
        rate = None if rate is None else float(rate)
        return Case(files, protocol, rate, repeat + 1, seed + repeat, n_clusters, mask, order)

    cases = []
    for rate, path in source.masks:
        folds = dataset.masks if path is None else read_masks(path, views)
        if folds is None or len(folds) < (repeats or 1):
            raise DataError(
                f"{path or 'Its file'} holds {0 if folds is None else len(folds)} masks, and the "
                f"study needs {repeats or 1}. Lower `repeats`, or name a file of folds in `masks`."
            )
        for repeat, fold in enumerate(folds[:repeats]):
            order = None if path or dataset.orders is None else dataset.orders[repeat]
            cases.append(case("file", rate, repeat, as_views(views, fold).mask, order))
    if source.masks:
        return cases
    for protocol in source.protocols:
        for rate in source.rates:
            for repeat in range(repeats or 1):
                drawn = simulate_missing(
                    views, rate, protocol, labels=truth, random_state=seed + repeat
                )
                cases.append(case(protocol, rate, repeat, drawn.mask))
    return cases or [case("none", None, repeat, views.mask) for repeat in range(repeats or 1)]


@lru_cache(maxsize=1)
def _load(files: _Files) -> tuple[Dataset, Array]:
    dataset = read_dataset(files.source.files, **files.source.read)
    return dataset, _classes(files.source, dataset)


def _classes(source: Source, dataset: Dataset) -> Array:
    codes = true_classes(dataset, source.labels, source.label_column)
    if codes is None:
        raise DataError("Its files hold no true labels. Name a file of them in `labels`.")
    return codes


def true_classes(dataset: Dataset, path: Any = None, column: str | None = None) -> Array | None:
    """Number each sample's class, from a file of labels or the data's own; -1 where unknown."""
    labels = dataset.labels
    if path is not None:
        by_id = read_labels(path, column)
        labels = np.array([by_id.get(str(each)) for each in dataset.views.sample_ids], object)
    if labels is None:
        return None
    codes, classes = pd.factorize(labels)
    if not len(classes):
        raise DataError(f"{path or 'The data'} labels none of the samples. Check the sample IDs.")
    return codes
