"""Refit a model on disturbed data, and measure how well its clusters come back."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from imvc.core.data import Views
from imvc.core.errors import DataError
from imvc.core.parameters import Range, check_value
from imvc.distributed.pools import map_tasks
from imvc.evaluation.fitted import count_clusters, views_behind, was_divided
from imvc.inputs.intake import as_views
from imvc.inputs.schema import check_fittable
from imvc.model.equal_rows import distinct_rows
from imvc.model.fitting import fit_states
from imvc.model.pipeline import Pipeline, draw_seed
from imvc.model.training import Plan
from imvc.model.tree_search import search_tree
from imvc.numerics.partitions import overlaps, partners
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array

KEPT_SHARE = 0.8
HIDDEN_SHARE = 0.25
# Hennig's guide for the mean Jaccard index: stable from 0.75, and dissolved below 0.5.
STABLE, DISSOLVED = 0.75, 0.5
Runs = Annotated[int, Range(2)]

_KINDS = ("subsampled", "hidden")
_MAX_DRAWS = 50


@dataclass(frozen=True, eq=False)
class Stability:
    """How well a model's clusters come back when it is refitted.

    In both tables, ``subsampled`` is the mean over the refits on subsamples, ``hidden`` over those
    with further views hidden, and ``stability`` over all of them.

    Attributes
    ----------
    model : Pipeline
        The fit on all the data.
    clusters : DataFrame, one row for each cluster
        Its Jaccard index with the most similar cluster of a refit.
    samples : DataFrame, one row for each sample
        The share of its refits in which it stayed with its cluster.
    overall : float
        The mean adjusted Rand index between the refits and the model.
    n_refits : int
    """

    model: Pipeline
    clusters: pd.DataFrame
    samples: pd.DataFrame
    overall: float
    n_refits: int

    def _repr_html_(self) -> str:
        title = f"Mean ARI of {self.n_refits} refits: {self.overall:.2f}"
        return f"<p>{title}</p>{self.clusters.round(2).to_html()}"


class Disturbance(NamedTuple):
    """One refit: what is done to the data, and the numbers that seed it."""

    kind: Literal["subsampled", "hidden"]
    seed: int
    run: int


def stability(
    model: Pipeline,
    views: Any,
    *,
    runs: int = 20,
    mask: Any = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Stability:
    """Refit on subsamples and with further views hidden; return a figure per cluster and sample.

    A subsample has 80% of the samples. Hiding spares one view of each sample and removes each
    other with probability 0.25. Every refit has a seed of its own, derived from the model's.
    If valleys support every split of the model's tree, each refit builds a tree too.
    The figure per cluster follows Hennig, "Cluster-wise assessment of cluster stability", 2007.

    Parameters
    ----------
    model : Pipeline
        Fitted on `views`; or not yet fitted, and then a copy is.
    runs : int
        The number of refits of each of the two kinds.
    jobs : int
        Worker processes; -1 for one on each core.
    scheduler : str or None
        The address of a Dask scheduler to run the refits on.
    """
    check_value("runs", Runs, runs)
    if not hasattr(model, "state_"):
        views, mask = as_views(views, mask), None
        model = clone(model).fit(views)
    data = views_behind(model, views, mask)
    planned = plan(data, runs, model.seed_)
    shared = clone(model).set_params(n_clusters=count_clusters(model)), data
    task = partial(refit, as_tree=was_divided(model))
    found = map_tasks(task, planned, shared, jobs=jobs, scheduler=scheduler, label="refits")
    return _summarize(model, np.array([each.kind for each in planned]), found)


def plan(data: Views, runs: int, seed: int) -> list[Disturbance]:
    """List the refits. Where no sample has a second view, there is nothing to hide."""
    kinds: Any = _KINDS if data.counts.max() > 1 else _KINDS[:1]
    return [Disturbance(kind, seed, run) for kind in kinds for run in range(runs)]


@own_threads()
def refit(shared: tuple[Pipeline, Views], disturbance: Disturbance, as_tree: bool = False) -> Array:
    """Return every sample's label in one refit, and -1 for those left out.

    A refit `as_tree` gives the level whose number of clusters is nearest the model's.
    """
    model, data = shared
    count: Any = model.n_clusters
    samples, disturbed = _disturb(data, disturbance, count)
    entropy = [disturbance.seed, _KINDS.index(disturbance.kind), disturbance.run]
    seed = draw_seed(np.random.default_rng(entropy))
    again = Plan(model.build_stages(), model.landmarks, seed, labels_only=not as_tree)
    if as_tree:
        state = search_tree(again, disturbed).state
        state = state.at_level(min(state.tree.counts, key=lambda level: abs(level - count)))
    else:
        (state,) = fit_states(again, disturbed, [count])
    labels = np.full(data.n_samples, -1, dtype=np.min_scalar_type(-state.n_clusters))
    labels[samples] = state.results.labels
    return labels


def mean_agreement(labels: Array, refits: list[Array]) -> float:
    """Return the mean adjusted Rand index of the refits with `labels`."""
    return float(np.mean([adjusted_rand_score(labels[r >= 0], r[r >= 0]) for r in refits]))


def best_jaccard(labels: Array, found: Array, n_clusters: int) -> Array:
    """Return each cluster's Jaccard index with the most similar of a refit; NaN if not drawn."""
    n_either = max(n_clusters, int(found.max()) + 1)
    shared = overlaps(labels[found >= 0], found[found >= 0], n_either)[:n_clusters]
    sizes = shared.sum(axis=1)
    unions = np.maximum(sizes[:, None] + shared.sum(axis=0) - shared, 1)
    return np.where(sizes > 0, (shared / unions).max(axis=1), np.nan)


def stays(labels: Array, others: Array, n_clusters: int) -> Array:
    """Tell for each sample whether two labellings agree, under their best matching."""
    return partners(labels, others, max(n_clusters, int(others.max()) + 1))[labels] == others


def _disturb(data: Views, disturbance: Disturbance, n_clusters: int) -> tuple[Array, Views]:
    kind, seed, run = disturbance
    everyone = samples = np.arange(data.n_samples)
    # Two runs take opposite ends of one shuffle, so that every sample is in some subsample.
    rng = np.random.default_rng([seed, 2, run // 2] if kind == "subsampled" else [seed, 3, run])
    for _ in range(_MAX_DRAWS):
        if kind == "subsampled":
            shuffled = rng.permutation(everyone)[:: -1 if run % 2 else 1]
            samples = np.sort(shuffled[: max(n_clusters, round(KEPT_SHARE * data.n_samples))])
            disturbed = data.take(samples)
        else:
            shown = rng.random(data.mask.shape) >= HIDDEN_SHARE
            shown[everyone, (data.mask * (1 + rng.random(shown.shape))).argmax(axis=1)] = True
            disturbed = data.hide(shown)
        try:
            check_fittable(disturbed, n_clusters)
        except DataError:
            continue
        if len(distinct_rows(disturbed)) >= n_clusters:
            return samples, disturbed
    raise DataError(
        "So few samples link the views, or differ, that they cannot be refitted on less data. "
        "Leave out the views that only a few samples have, or ask for fewer clusters."
    )


def _summarize(model: Pipeline, kinds: Array, refits: list[Array]) -> Stability:
    labels, n_clusters = model.labels_, count_clusters(model)
    jaccard = np.array([best_jaccard(labels, found, n_clusters) for found in refits])
    stayed = np.full((len(refits), len(labels)), np.nan, dtype=np.float32)
    for run, found in enumerate(refits):
        drawn = found >= 0
        stayed[run, drawn] = stays(labels[drawn], found[drawn], n_clusters)

    def means(figures: Array) -> dict[str, Array]:
        parts = {kind: figures[kinds == kind] for kind in _KINDS} | {"stability": figures}
        with np.errstate(invalid="ignore"):
            return {
                name: np.nansum(part, axis=0) / np.isfinite(part).sum(axis=0)
                for name, part in parts.items()
            }

    sizes = np.bincount(labels, minlength=n_clusters)
    clusters = pd.DataFrame({"samples": sizes, **means(jaccard)}).rename_axis("cluster")
    samples = pd.DataFrame(
        {"cluster": labels, **means(stayed)}, index=pd.Index(model.sample_ids_, name="sample")
    )
    return Stability(model, clusters, samples, mean_agreement(labels, refits), len(refits))
