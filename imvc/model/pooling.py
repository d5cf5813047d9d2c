"""The samples in which a tree is sought, and the form in which they are searched."""

from collections.abc import Callable, Sequence
from itertools import compress
from operator import attrgetter, call
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.kinds import Kind
from imvc.core.recipes import build_stage
from imvc.core.stages import Stage
from imvc.inputs.schema import convert
from imvc.model import engine
from imvc.model.batches import adapted
from imvc.model.blocks import BLOCK_SAMPLES
from imvc.model.division import Pool
from imvc.model.engine import Run
from imvc.model.equal_rows import equalized
from imvc.model.keywords import parameter_routes
from imvc.model.separation import weighted_views
from imvc.model.training import Plan, Training
from imvc.numerics.linalg import as_sparse, column_moments, dense, reciprocal
from imvc.numerics.threads import threaded_map
from imvc.numerics.types import Array, Matrix
from imvc.numerics.valleys import has_few_levels

MAX_POOLED = 200_000
_MIN_POOLED = 10_000
_MAX_VALUES = 100_000_000
_N_PROBE_ROWS = 300
_NARROW_UP_TO = 200
_SPARSE_BELOW = 0.3


def pooled_samples(data: Views, root: Training, seed: int) -> Array:
    """Return the shuffled positions of the training samples, and of as many others as fit."""
    if root.landmarks is None:
        return root.samples
    stored = sum(
        view.values.size if sparse.issparse(view.values) else view.n_observed * view.n_features
        for view in data
    )
    count = np.clip(data.n_samples * _MAX_VALUES // max(stored, 1), _MIN_POOLED, MAX_POOLED)
    rng = np.random.default_rng(seed)
    return rng.permutation(np.union1d(rng.permutation(data.n_samples)[:count], root.landmarks))


def pool_of(plan: Plan, data: Views, samples: Array, root: Training, fused: Run) -> Pool:
    """Prepare `samples` for the search, with all their columns.

    Batches are corrected in the reduced features, and a precomputed view has no others. Then those
    are searched, but for a table with a discrete column, which can no longer be told from the rest.
    """
    discrete = {view.name: _discrete_columns(view) for view in root.views}
    if data.batch is None and all(view.kind is Kind.FEATURES for view in data):
        position, _ = parameter_routes(plan.stages).get("preparation", (None, None))
        setting = "auto" if position is None else plan.stages[position].get_params()["preparation"]
        prepare = build_stage({"prepare": {"preparation": setting}})
        run = engine.fit_stages([prepare], root.views, 1, [plan.seed])
        stages: Sequence[Stage] = run.stages
        first, keep_sparse = run.value, True
    else:
        first = fused.features
        stages = fused.stages[: fused.n_leading]
        keep_sparse = plan.stages[0].takes_any_storage
        discrete = {
            view.name: np.zeros(view.n_features, dtype=bool)
            for view in first
            if len(discrete[view.name]) > _NARROW_UP_TO or not discrete[view.name].any()
        }
    compactions = [_compaction(view.values) for view in first]

    def compact(views: Views) -> Views:
        return views.with_values(
            map(call, compactions, (view.values for view in views), strict=True)
        )

    if root.landmarks is None:
        blocks = [compact(first)]
    else:
        stages = adapted(stages, root.schema, data, plan.seed)
        blocks = _mapped(stages, root, data, samples, keep_sparse, compact)
    weights = fused.value.view_weights
    weighted = set(compress(data.names, weighted_views(fused.value)))
    return Pool(
        _stacked(blocks),
        np.ones(len(data)) if weights is None else weights,
        {name: columns for name, columns in discrete.items() if name in weighted},
    )


def labels_of(run: Run, root: Training, data: Views, samples: Array, seed: int) -> Array:
    """Return the clusters of `samples` by a finished run. Its training samples keep theirs."""
    labels = np.empty(data.n_samples, dtype=np.intp)
    if root.landmarks is not None:
        stages = adapted(run.stages, root.schema, data, seed)
        keep_sparse = stages[0].takes_any_storage
        blocks = _mapped(stages, root, data, samples, keep_sparse, attrgetter("memberships"))
        labels[samples] = np.vstack(blocks).argmax(axis=1)
    own = run.value if root.first is None else equalized(run.value, root.first)
    labels[root.samples] = own.memberships.argmax(axis=1)
    return labels[samples]


def _mapped[Result](
    stages: Sequence[Stage],
    training: Training,
    data: Views,
    samples: Array,
    keep_sparse: bool,
    keep: Callable[[Any], Result],
) -> list[Result]:
    def block(start: int) -> Result:
        part = data.take(samples[start : start + BLOCK_SAMPLES])
        return keep(engine.apply_stages(stages, convert(training.schema, part, keep_sparse)))

    return list(threaded_map(block, range(0, len(samples), BLOCK_SAMPLES)))


def _discrete_columns(view: View) -> Array:
    if view.kind is not Kind.FEATURES:
        return np.zeros(0, dtype=bool)
    return has_few_levels(dense(view.values[:_N_PROBE_ROWS]))


def _compaction(first: Matrix) -> Callable[[Matrix], Matrix]:
    """Return a map of rows like these to single precision, and to the storage that suits them."""
    means, deviations = column_moments(first)
    is_thin = np.mean(dense(first[:_N_PROBE_ROWS]) != 0) < _SPARSE_BELOW
    if is_thin and first.shape[1] > _NARROW_UP_TO:
        factor = 1 / (deviations.max() or 1)
        return lambda rows: (factor * as_sparse(rows)).astype(np.float32)
    factors = reciprocal(np.where(deviations > 0, deviations, abs(means) + deviations.max()))
    return lambda rows: ((dense(rows) - means) * factors).astype(np.float32)


def _stacked(blocks: list[Views]) -> Views:
    starts = np.cumsum([0] + [block.n_samples for block in blocks])

    def stack(parts: tuple[View, ...]) -> View:
        values = [part.values for part in parts]
        rows = np.concatenate(
            [part.rows + start for part, start in zip(parts, starts, strict=False)]
        )
        is_sparse = sparse.issparse(values[0])
        joined = sparse.vstack(values, format="csr") if is_sparse else np.vstack(values)
        return View(parts[0].name, joined, rows)

    return Views(tuple(threaded_map(stack, zip(*blocks, strict=True))), np.arange(starts[-1]))
