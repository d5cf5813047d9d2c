"""Fit and predict on partitioned Parquet views, of which no process ever holds more than a bucket.

The numerics are the local ones: `choose_landmarks` in each bucket, `Pipeline.fit` on what it
chose, and `Pipeline.assign` on each bucket. Every task can be repeated without harm.
"""

import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from imvc.core.data import Views
from imvc.core.errors import DataError, ParameterError
from imvc.core.parameters import Count, Positive, check_value
from imvc.distributed.buckets import Buckets, survey
from imvc.distributed.pools import map_tasks
from imvc.evaluation.cluster_count import choose_k
from imvc.inputs.intake import join
from imvc.io.dataset import Paths
from imvc.io.options import ReadOptions
from imvc.io.results.clustering import label_columns, write_run
from imvc.io.results.folder import LABEL_PARTS, ResultFolder, result_files
from imvc.model.atomic import atomic_path
from imvc.model.landmarks import choose_landmarks, landmark_count
from imvc.model.pipeline import Pipeline, draw_seed
from imvc.numerics.types import Array

# With fewer landmarks from a bucket, its rare clusters and patterns would not be among them.
_MIN_BUCKET_LANDMARKS = 200


@dataclass(frozen=True, eq=False)
class PartitionedLabels:
    """Where the labels were written, and what they add up to.

    Attributes
    ----------
    model : Pipeline
        The fitted model. After `fit_partitioned`, its per-sample results describe the landmarks.
    path : Path
        A folder of Parquet parts with the columns sample, cluster, confidence and views.
    sizes, confidences : arrays of shape (n_clusters,)
        Each cluster's number of samples, and their mean confidence.
    first_samples : array
        A few of the IDs.
    """

    model: Pipeline
    path: Path
    sizes: Array
    confidences: Array
    first_samples: Array


def fit_partitioned(
    model: Pipeline,
    paths: Paths,
    output: str | Path,
    *,
    counts: Iterable[int] | None = None,
    **options: Any,
) -> PartitionedLabels:
    """Fit a copy of `model` on landmarks from all partitions, and label every sample.

    It writes ``labels/``, ``model.imvc`` and ``run.json`` in `output`. If the model has no
    `n_clusters`, `choose_k` picks one of `counts` on the landmarks. The other parameters are
    those of `predict_partitioned`.
    """
    if model.landmarks is None:
        raise ParameterError(
            f"{model.name!r} learns on all samples at once, which partitioned data does not allow. "
            "Use 'auto', or say how many to learn on, as with `landmarks=10000`."
        )
    check_value("landmarks", Count, model.landmarks)
    check_value("n_clusters", Count | None, model.n_clusters)
    for stage in model.build_stages():
        stage.check_params()
    seed = draw_seed(model.random_state)
    wanted = landmark_count(model.landmarks, model.n_clusters or 1)
    model = clone(model).set_params(random_state=seed)
    with _job(paths, output, **options) as job:
        quota = max(math.ceil(wanted / job.buckets.count), _MIN_BUCKET_LANDMARKS)
        chosen = job.each_bucket(_landmarks, (quota, seed), "choosing landmarks")
        tables = [
            view.table(
                [part.sample_ids[part[v].rows] for part in chosen],
                [part[v].values for part in chosen],
            )
            for v, view in enumerate(job.buckets.views)
        ]
        landmarks = join(tables, exact_ids=True)
        if model.n_clusters is None:
            model = choose_k(model, landmarks, counts).model
        else:
            model.fit(landmarks)
        model.save(job.staging / "model.imvc", keep_samples="beside")
        return job.label(model, check=False)


def predict_partitioned(
    model: Pipeline, paths: Paths, output: str | Path, *, check: bool = True, **options: Any
) -> PartitionedLabels:
    """Place the samples of partitioned views in a fitted model's clusters.

    Parameters
    ----------
    paths : list of paths
        For each view, a Parquet file or a folder of them, with a column of sample IDs.
    output : path
        The folder for ``labels/`` and ``run.json``. It also needs room for a passing copy of the
        values. Workers must see it, and `paths`, under the same names.
    check : bool
        Refuse a view that does not resemble its training data.
    scheduler : str, optional
        The address of a Dask scheduler. An active Dask client is used without it.
    jobs : int, optional
        Without Dask, the number of local worker processes.
    id_column, drop, exact_ids, na_values, keep_values : optional
        As in `imvc.read`.
    bucket_mb : float, optional
        The size of one task's share of the data, in double precision. The default is 32.
    force : bool, optional
        Replace an earlier result, but never a view or a file listed in `spared`.
    details : dict, optional
        Further entries for ``run.json``.
    """
    check_is_fitted(model, "stages_")
    with _job(paths, output, **options) as job:
        return job.label(model, check=check)


@dataclass(frozen=True)
class _Job:
    """Views that have been dealt into buckets, and the means to work on those."""

    buckets: Buckets
    dealt: Sequence[tuple[int, str]]
    staging: Path
    output: Path
    spread: Callable[..., list[Any]]
    details: dict[str, Any]

    def each_bucket(self, function: Any, given: Any, label: str) -> list[Any]:
        shared = (self.buckets, self.dealt, function, given)
        found = self.spread(_on_bucket, range(self.buckets.count), shared, label=label)
        return [each for each in found if each is not None]

    def label(self, model: Pipeline, *, check: bool) -> PartitionedLabels:
        parts = self.each_bucket(_assign, (model, self.buckets.scratch, check), "assigning samples")
        names, sizes, confidences, ids = zip(*parts, strict=True)
        (self.staging / LABEL_PARTS).mkdir()
        for name in names:
            (self.buckets.scratch / name).rename(self.staging / LABEL_PARTS / name)
        totals = np.sum(sizes, axis=0)
        inputs = [
            {"path": str(view.path), "shapes": {view.name: [view.n_rows, len(view.features)]}}
            for view in self.buckets.views
        ]
        counted = {"n_samples": totals.sum(), "cluster_sizes": totals}
        write_run(self.staging / "run.json", model, inputs=inputs, **counted, **self.details)
        means = np.sum(confidences, axis=0) / np.where(totals > 0, totals, np.nan)
        return PartitionedLabels(model, self.output / LABEL_PARTS, totals, means, ids[0])


@contextmanager
def _job(
    paths: Any,
    output: str | Path,
    *,
    scheduler: str | None = None,
    jobs: int = 1,
    id_column: str | None = None,
    drop: Sequence[str] = (),
    exact_ids: bool = False,
    na_values: Any = (),
    keep_values: Any = (),
    bucket_mb: float = 32,
    force: bool = False,
    details: dict[str, Any] | None = None,
    spared: Sequence[Path] = (),
) -> Iterator[_Job]:
    check_value("bucket_mb", Positive, bucket_mb)
    listed = [paths] if isinstance(paths, str | PathLike) else paths
    files, output = [Path(each).expanduser().absolute() for each in listed], Path(output)
    if not files:
        raise DataError("There are no files to read. Name at least one.")
    for path in files:
        if (output / LABEL_PARTS).resolve().is_relative_to(path.resolve()):
            raise DataError(f"The labels would land inside the view {path}. Choose another place.")
    cells = math.ceil(bucket_mb * 1e6 / 8)
    given = ReadOptions().updated(
        {"drop": drop, "na_values": na_values, "keep_values": keep_values}
    )
    views, pieces = survey(files, cells, id_column, given.drop)
    inputs = {*spared, *(piece.path for piece in pieces)}
    folder = ResultFolder(output, result_files(output), force=force, inputs=inputs)
    spread = partial(map_tasks, jobs=jobs, scheduler=scheduler)
    with folder.writing() as staging:
        buckets = Buckets(
            views, staging / "scratch", cells, exact_ids, given.na_values, given.keep_values
        )
        buckets.scratch.mkdir()
        dealt = spread(Buckets.deal, enumerate(pieces), buckets, label="regrouping rows")
        yield _Job(
            buckets, [f for each in dealt for f in each], staging, output, spread, details or {}
        )
        shutil.rmtree(buckets.scratch)


def _on_bucket(shared: Any, bucket: int) -> Any:
    buckets, dealt, function, given = shared
    views = buckets.load(dealt, bucket)
    return None if views is None else function(views, bucket, *given)


def _landmarks(views: Views, bucket: int, quota: int, seed: int) -> Views:
    if views.n_samples <= quota:
        return views
    present = views.with_views(view for view in views if view.n_observed)
    return views.take(choose_landmarks(present, quota, np.random.default_rng([seed, bucket])))


def _assign(
    views: Views, bucket: int, model: Pipeline, folder: Path, check: bool
) -> tuple[str, Array, Array, Array]:
    placed, name = model.assign(views, check=check), f"part-{bucket:05d}.parquet"
    with atomic_path(folder / name) as path:
        parquet.write_table(pa.table(label_columns(placed)), path)
    count = partial(np.bincount, placed.labels_, minlength=placed.memberships_.shape[1])
    return name, count(), count(placed.confidence_), views.sample_ids[:3]
