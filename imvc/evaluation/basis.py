"""What a clustering rests on: a few refits, each view left out, and technical covariates."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from imvc.core import progress
from imvc.core.data import View, Views
from imvc.core.errors import ImvcError, ImvcWarning
from imvc.core.kinds import Kind
from imvc.evaluation.drivers import shaping_views
from imvc.evaluation.fitted import count_clusters, was_divided
from imvc.evaluation.null_model import are_counts
from imvc.evaluation.refits import Disturbance, best_jaccard, mean_agreement, refit
from imvc.evaluation.structure import Structure
from imvc.inputs.schema import check_fittable, convert
from imvc.model.dependence import seems_shuffled
from imvc.model.engine import apply_stages, fit_stages
from imvc.model.fitting import state_of
from imvc.model.ordering import canonical_order
from imvc.model.pipeline import Pipeline
from imvc.model.state import FittedState, largest_first
from imvc.numerics.linalg import dense, with_entries
from imvc.numerics.partitions import overlaps
from imvc.numerics.types import Array

MAX_LEFT_OUT = 6
_MAX_SAMPLES = 2_000
_MAX_OMISSION_ROWS = 4_000
_MIN_CLUSTER_SIZE, _MIN_LEAF_SIZE = 30, 120
# Leaving out a view costs about half a fit, and the whole should cost at most five.
_RUNS_BY_LEFT_OUT = (4, 3, 3, 2, 2, 2, 2)
_FOLLOWS_FROM, _FOLLOWS_P = 0.3, 1e-3


@dataclass(frozen=True)
class Omission:
    """A refit without one view, on the samples that have another.

    `ari` compares it with the model, and `confidence` is its own mean. `table` counts the samples
    of each of the model's clusters (rows) in each of its own.
    """

    view: str
    ari: float
    confidence: float
    table: list[list[int]]


@dataclass(frozen=True)
class Covariate:
    """A view's ``depth`` or ``share of empty cells``, which the clusters follow.

    `explained` is the share of the variance in its ranks that lies between clusters. `lowest` and
    `highest` are a cluster and its median.
    """

    view: str
    name: str
    explained: float
    lowest: tuple[int, float]
    highest: tuple[int, float]


@dataclass(frozen=True)
class Basis:
    """What a clustering rests on.

    Attributes
    ----------
    structure : Structure
    covariates : list of Covariate
    n_samples : int
        How many samples the rest was measured on, at most.
    n_refits : int
        The number of refits on 80% of those.
    stability : list of float or None
        Each cluster's mean Jaccard index with the most similar cluster of a refit.
    overall : float or None
        The mean adjusted Rand index of the refits with the model.
    omissions : list of Omission
    """

    structure: Structure
    covariates: list[Covariate]
    n_samples: int
    n_refits: int
    stability: list[float | None]
    overall: float | None
    omissions: list[Omission]

    def record(self) -> dict[str, Any]:
        """Return this as plain data, ready for JSON."""
        return asdict(self)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Basis:
        """Undo `record`."""
        parts: dict[str, Any] = {
            "structure": Structure(**record["structure"]),
            "covariates": [Covariate(**each) for each in record["covariates"]],
            "omissions": [Omission(**each) for each in record["omissions"]],
        }
        return cls(**(record | parts))


def find_basis(model: Pipeline, data: Views, structure: Structure, refits: bool) -> Basis:
    """Gather the evidence on a model and the views behind it. A refit that fails is left out."""
    k = count_clusters(model)
    samples = _some_samples(model.labels_, _MAX_SAMPLES, model.seed_, was_divided(model))
    part = data if len(samples) == data.n_samples else data.take(samples)
    labels, found, omissions = model.labels_[samples], [], []
    # A model that placed these samples, or met them in a stream, was not fitted on them.
    if refits and model.n_samples_seen_ == data.n_samples and len(np.unique(labels)) > 1:
        names = (shaping_views(model) or data.names)[:MAX_LEFT_OUT] if len(data) > 1 else []
        shared, n_runs = (
            (clone(model).set_params(n_clusters=k), part),
            _RUNS_BY_LEFT_OUT[len(names)],
        )
        with warnings.catch_warnings(action="ignore", category=ImvcWarning):
            for run in range(n_runs):
                progress.report("refits", run, n_runs)
                with suppress(ImvcError):
                    found.append(refit(shared, Disturbance("subsampled", model.seed_, run)))
            if names:
                # Where views are many, the others stand in for one, which fewer samples show.
                n_few = _MAX_OMISSION_ROWS // max(len(names), 2)
                few = _some_samples(labels, n_few, model.seed_, was_divided(model))
                omissions = list(_omissions(names, model.state_, part.take(few), labels[few]))
    jaccard = np.ma.masked_invalid([best_jaccard(labels, each, k) for each in found])
    return Basis(
        structure,
        [each for view in part for each in _covariates(view, labels)],
        len(samples),
        len(found),
        jaccard.mean(axis=0).tolist() if found else [],
        mean_agreement(labels, found) if found else None,
        omissions,
    )


def _some_samples(labels: Array, count: int, seed: int, evenly: bool) -> Array:
    """Return all samples, or a uniform draw of about `count` in which no cluster is too small.

    A plain refit finds the rare leaves of a tree only if they are drawn `evenly` with the others.
    """
    if len(labels) <= 1.25 * count:
        return np.arange(len(labels))
    sizes = np.bincount(labels)
    wanted = max(count // len(sizes), _MIN_LEAF_SIZE) if evenly else sizes * count // len(labels)
    quotas = np.clip(wanted, _MIN_CLUSTER_SIZE, sizes)
    rng = np.random.default_rng(seed)
    drawn = [rng.choice(np.flatnonzero(labels == c), n, False) for c, n in enumerate(quotas) if n]
    return np.sort(np.concatenate(drawn))


def _omissions(
    names: list[str], state: FittedState, data: Views, labels: Array
) -> Iterator[Omission]:
    """Refit without each view. A first stage that scales or reduces them is not fitted again."""
    views = convert(state.schema, data)
    order, k = canonical_order(views), state.n_clusters
    views, labels = views.take(order), labels[order]
    n_shared = min(state.n_leading, 1) * all(view.kind is Kind.FEATURES for view in data)
    reduced = apply_stages(state.stages[:n_shared], views)
    for name in names:
        kept = np.flatnonzero(views.counts > views.mask[:, views.names.index(name)])
        given, rest = (_without(each, name, kept) for each in (views, reduced))
        with suppress(ImvcError):
            check_fittable(given, k)
            run = fit_stages(state.stages[n_shared:], rest, k, [state.seed])
            schema = [each for each in state.schema if each.name != name]
            ranked = largest_first(run.value.memberships)
            after = run.value.memberships[:, ranked].argmax(axis=1)
            is_noise = seems_shuffled(given, after)
            fitted = state_of(run, schema, None, ranked, state.seed, len(kept), is_noise=is_noise)
            confidence = float(fitted.outcomes(run.features, run.value)[2].mean())
            table = overlaps(labels[kept], after, k).tolist()
            yield Omission(name, adjusted_rand_score(labels[kept], after), confidence, table)


def _without(views: Views, name: str, samples: Array) -> Views:
    others = replace(views, views=tuple(view for view in views if view.name != name))
    unreduced = views.unreduced and _without(views.unreduced, name, samples)
    return replace(others.take(samples), unreduced=unreduced)


def _covariates(view: View, labels: Array) -> list[Covariate]:
    if view.kind is not Kind.FEATURES or not view.n_observed:
        return []
    values, own = view.values, labels[view.rows]
    if sparse.issparse(values):
        empty = with_entries(values, np.isnan(values.data))
        values = with_entries(values, np.nan_to_num(values.data))
    else:
        empty, values = np.isnan(values), np.nan_to_num(values)
    measures = {"share of empty cells": empty.sum(axis=1) / view.n_features}
    if are_counts(dense(values[:: 1 + view.n_observed // 100])):
        measures["depth"] = values.sum(axis=1)
    found = (_followed(view.name, name, measure, own) for name, measure in measures.items())
    return [each for each in found if each]


def _followed(view: str, name: str, measure: Array, labels: Array) -> Covariate | None:
    groups = {int(cluster): measure[labels == cluster] for cluster in np.unique(labels)}
    if not 1 < len(groups) < len(measure) or not np.ptp(measure):
        return None
    statistic, p_value = stats.kruskal(*groups.values())
    explained = float(statistic - len(groups) + 1) / (len(measure) - len(groups))
    if explained < _FOLLOWS_FROM or p_value > _FOLLOWS_P:
        return None
    medians = sorted(
        ((c, float(np.median(g))) for c, g in groups.items()), key=lambda pair: pair[1]
    )
    return Covariate(view, name, explained, medians[0], medians[-1])
