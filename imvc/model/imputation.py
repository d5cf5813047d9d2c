"""Complete feature views in their own units, and measure the fill on rows held out for it."""

import warnings
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.errors import DataError, ImvcWarning, ParameterError
from imvc.core.kinds import Kind, Role
from imvc.core.parameters import Range, check_value
from imvc.core.recipes import build_stage
from imvc.core.stages import Stage
from imvc.inputs.categories import level_names
from imvc.inputs.intake import as_views
from imvc.inputs.schema import ViewSchema, check_fittable, convert
from imvc.model.engine import fit_stages
from imvc.model.ordering import canonical_order
from imvc.model.pipeline import draw_seed
from imvc.numerics.linalg import column_moments, dense, scale_columns, scatter_rows, with_entries
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array, Matrix, Sparse

SHORT_NAMES = {
    "mean": "mean-fill",
    "zero": "zero-fill",
    "neighbors": "neighbor-fill",
    "neighbours": "neighbor-fill",
    "gaussian": "gaussian-fill",
}
_SCORED_CELLS = 2**22


class HeldOut(NamedTuple):
    """One view's root mean squared errors on its held-out rows, in standard deviations."""

    view: str
    n_rows: int
    error: float
    mean_fill_error: float


@dataclass(frozen=True, eq=False)
class Imputation:
    """What `impute` returns.

    Attributes
    ----------
    views : Views
        Every view, with a row for each of ``views.sample_ids``.
    filled : bool array of shape (n_samples, n_views)
        True where the row is an estimate.
    filled_cells : list of sparse bool arrays of shape (n_samples, n_features)
        For each view, true where a single cell of an observed row was empty, and is an estimate.
    held_out : list of HeldOut
        The errors of each view that could spare rows.
    """

    views: Views
    filled: Array
    held_out: list[HeldOut]
    filled_cells: list[Sparse]


@own_threads()
def impute(
    views: Any,
    method: str | Stage = "gaussian",
    *,
    mask: Any = None,
    holdout: float = 0.2,
    random_state: Any = 0,
    **params: Any,
) -> Imputation:
    """Estimate the missing views. Observed values are returned as they came.

    Parameters
    ----------
    views, mask
        As for `Pipeline.fit`.
    method : str or Stage
        "mean", "neighbors", "gaussian", "cra", "vigan", or any stage that completes features.
    holdout : float
        In a trial fit, this share of the samples with several views lose one, which measures the
        error. The result comes from a second fit on everything. 0 skips the trial.
    **params
        The stage's parameters.

    Examples
    --------
    >>> from imvc import make_blobs
    >>> views, mask, _ = make_blobs()
    >>> result = impute(views, "neighbors", mask=mask)
    >>> result.views[0].values.shape
    (150, 12)
    >>> all(each.error < each.mean_fill_error for each in result.held_out)
    True
    """
    stage, seed = completion_stage(method, params), draw_seed(random_state)
    check_value("holdout", Annotated[float, Range(0, 0.5)], holdout)
    data = as_views(views, mask)
    for view in data:
        if view.kind is not Kind.FEATURES:
            raise DataError(
                f"View {view.name!r} holds precomputed {view.kind}, and only features can be "
                "imputed. Leave it out."
            )
    check_fittable(data, 1)
    cells = [_empty_cells(view, data.n_samples) for view in data]
    for view, empty in zip(data, cells, strict=True):
        if n_empty := len(listed_cells(view, empty)[0]):
            warnings.warn(
                f"View {view.name!r} has {n_empty:,} empty cells in rows that are observed. "
                "They take their columns' means, and are flagged as filled cells.",
                ImvcWarning,
                stacklevel=2,
            )
    held_out = _trial(stage, data, holdout, seed)
    return Imputation(_complete(stage, data, seed), ~data.mask, held_out, cells)


def completion_stage(method: str | Stage, params: dict[str, Any]) -> Stage:
    """Build the stage that `method` names, refusing one that does not complete features."""
    stage = build_stage(SHORT_NAMES.get(method, method) if isinstance(method, str) else method)
    if stage.role is not Role.COMPLETION or Kind.FEATURES not in stage.takes or stage.also_reads:
        raise ParameterError(
            f"The stage {stage.name!r} does not complete feature views. "
            "Use one that does, such as mean, neighbors, gaussian, cra or vigan."
        )
    stage.set_params(**params).check_params()
    return stage


def listed_cells(view: View, cells: Sparse) -> tuple[Array, Array]:
    """Return the marked cells' samples and column names, a categorical column's only once."""
    if view.feature_names is None:
        names = np.array([f"feature{n + 1}" for n in range(view.n_features)], dtype=object)
    else:
        names = view.feature_names.astype(object)
    is_listed = np.ones(view.n_features, dtype=bool)
    for column, levels in view.categories.items():
        positions = np.flatnonzero(np.isin(names, level_names(column, levels)))
        names[positions[0]], is_listed[positions[1:]] = column, False
    samples, columns = cells.nonzero()
    return samples[is_listed[columns]], names[columns[is_listed[columns]]]


def _empty_cells(view: View, n_samples: int) -> Sparse:
    rows, columns = (view.values != view.values).nonzero()
    marks = np.ones(len(rows), dtype=bool)
    return sparse.csr_array((marks, (view.rows[rows], columns)), (n_samples, view.n_features))


def _complete(stage: Stage, data: Views, seed: int) -> Views:
    schema = [ViewSchema.of(view) for view in data]
    estimates = prepared = convert(schema, data)
    spreads = [_spreads(view.values) for view in prepared]
    if not data.is_complete:
        # Without a common scale, the columns with the largest units would decide every fill.
        scaled = prepared.with_values(
            scale_columns(view.values, 1 / each)
            for view, each in zip(prepared, spreads, strict=True)
        )
        order = canonical_order(scaled)
        run = fit_stages([stage], scaled.take(order), 1, [seed])
        if run.depends_on_k:
            raise ParameterError(
                f"The stage {stage.name!r} needs a number of clusters, so it works only inside "
                "a clustering method. Impute with another, such as gaussian."
            )
        estimates = run.value.take(np.argsort(order))
    completed = []
    for position, view in enumerate(data):
        missing = np.flatnonzero(~data.mask[:, position])
        fills = scale_columns(estimates[position].values[missing], spreads[position])
        completed.append(_merged(view, prepared[position].values, fills, missing))
    return replace(data, views=tuple(completed))


def _spreads(values: Matrix) -> Array:
    """Return each column's deviation; sparse columns share one, or rare words would dominate."""
    deviations = column_moments(values)[1]
    if sparse.issparse(values):
        deviations = np.full_like(deviations, np.sqrt(np.mean(deviations**2)))
    return np.where(deviations > 0, deviations, 1)


def _merged(view: View, observed: Matrix, fills: Matrix, missing: Array) -> View:
    """Join observed and filled rows, stored as `view` is. No column gains a negative sign."""
    n_samples = view.n_observed + len(missing)
    floors = np.where(dense(observed.min(axis=0)).ravel() >= 0, 0, -np.inf)
    if sparse.issparse(view.values):
        observed, fills = sparse.csr_array(observed), sparse.csr_array(fills)
        fills = with_entries(fills, np.maximum(fills.data, floors[fills.indices]))
    else:
        observed, fills = dense(observed), np.maximum(dense(fills), floors)
    values = scatter_rows(observed, view.rows, n_samples) + scatter_rows(fills, missing, n_samples)
    return replace(view, values=values.astype(view.values.dtype), rows=np.arange(n_samples))


def _trial(stage: Stage, data: Views, share: float, seed: int) -> list[HeldOut]:
    hidden = _choose_hidden(data.mask, share, np.random.default_rng(seed))
    if not hidden.any():
        return []
    shown = data.hide(~hidden)
    completed, scores = _complete(stage, shown, seed), []
    for view, known, filled, rows in zip(data, shown, completed, hidden.T, strict=True):
        # A random part of the rows is enough, and keeps a wide sparse view from filling memory.
        limit = max(1, _SCORED_CELLS // view.n_features)
        scored = np.random.default_rng(seed).permutation(np.flatnonzero(rows))[:limit]
        if len(scored):
            truth = dense(view.values[np.searchsorted(view.rows, scored)])
            spreads = _spreads(ViewSchema.of(view).convert(view).values)
            errors = (
                float(np.sqrt(np.nanmean(((estimate - truth) / spreads) ** 2)))
                for estimate in (dense(filled.values[scored]), ViewSchema.of(known).means)
            )
            scores.append(HeldOut(view.name, len(scored), *errors))
    return scores


def _choose_hidden(mask: Array, share: float, rng: np.random.Generator) -> Array:
    """Pick one view each from a share of the samples that have several."""
    candidates = np.flatnonzero(mask.sum(axis=1) > 1)
    samples = rng.choice(candidates, round(share * len(candidates)), replace=False)
    hidden = np.zeros_like(mask)
    hidden[samples, (mask[samples] + rng.random(mask[samples].shape)).argmax(axis=1)] = True
    return hidden & (hidden.sum(axis=0) < mask.sum(axis=0))
