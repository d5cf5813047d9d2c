"""Run several methods on the same data, and see where they agree."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from imvc.core.data import Views
from imvc.core.errors import DataError, FitError, ImvcError, ParameterError, examples
from imvc.core.parameters import Count, NonNegativeInt, check_value
from imvc.distributed.pools import map_tasks
from imvc.evaluation.cluster_count import choose_k
from imvc.evaluation.refits import Disturbance, Runs, mean_agreement, plan, refit, stays
from imvc.evaluation.scores import score
from imvc.inputs.intake import as_views
from imvc.inputs.schema import check_fittable
from imvc.model.pipeline import Pipeline, make
from imvc.numerics.kmeans import kmeans
from imvc.numerics.types import Array

Method = str | Path | Pipeline


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several methods' clusterings of one data set.

    Attributes
    ----------
    table : DataFrame, one row for each method and one for the ``consensus``
        ``stability`` is the mean ARI of its refits and ``agreement`` its mean ARI with the other
        methods. ``seconds`` is one fit's wall time, and ``follows_pattern`` the verdict of the
        missing-pattern check. With true labels, the scores follow.
    agreement : DataFrame
        The adjusted Rand index of each pair of methods.
    labels : DataFrame, one row for each sample
        Its cluster by each method.
    consensus : DataFrame, one row for each sample
        Its consensus ``cluster``, and the share of the methods that ``support`` it.
    failures : dict
        Why each method that is absent from the tables gave no result.
    n_clusters : int
    """

    table: pd.DataFrame
    agreement: pd.DataFrame
    labels: pd.DataFrame
    consensus: pd.DataFrame
    failures: dict[str, str]
    n_clusters: int

    def _repr_html_(self) -> str:
        failed = pd.DataFrame({"failure": self.failures})
        tables = (table for table in (self.table, self.agreement, failed) if len(table))
        return "".join(table.round(3).to_html(na_rep="") for table in tables)


class _Fit(NamedTuple):
    labels: Array
    seconds: float
    follows_pattern: bool


def compare(
    methods: Sequence[Method] | Mapping[str, Method],
    views: Any,
    n_clusters: int | Sequence[int] | None = None,
    *,
    labels: Any = None,
    runs: int = 5,
    random_state: int = 0,
    mask: Any = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Comparison:
    """Fit each method; return their stability, agreement, time and consensus partition.

    Parameters
    ----------
    methods : list or dict
        Method names, recipe paths or models. A dict's keys name them in the tables.
    n_clusters : int, range or None
        Unless it is one number, `choose_k` chooses with the first method, for all of them.
    labels : array, Series or dict, optional
        True classes, in sample order or by sample ID. They are used only for the scores.
    runs : int
        Refits of each of the two kinds in `stability`. All methods meet the same disturbances.
    jobs, scheduler
        As in `stability`.
    """
    check_value("runs", Runs, runs)
    check_value("random_state", NonNegativeInt, random_state)
    models = named_models(methods, random_state)
    data = as_views(views, mask)
    truth = None if labels is None else _truth(labels, data.sample_ids)
    count: Any = n_clusters
    if count is None or np.iterable(count):
        count = choose_k(next(iter(models.values())), data, count).n_clusters
    check_value("n_clusters", Count, count)
    check_fittable(data, count)
    for model in models.values():
        model.set_params(n_clusters=count)
    steps = [None, *plan(data, runs, random_state)]
    tasks = [(name, step) for name in models for step in steps]
    done = iter(
        map_tasks(_run, tasks, (models, data), jobs=jobs, scheduler=scheduler, label="fits")
    )
    fits, refits, failures = {}, {}, {}
    for name in models:
        first, *rest = (next(done) for _ in steps)
        if isinstance(first, str):
            failures[name] = first
        else:
            # A refit that fails has recovered nothing.
            lost = np.arange(data.n_samples)
            fits[name], refits[name] = first, [lost if isinstance(r, str) else r for r in rest]
    if not fits:
        reasons = "".join(f"\n{name}: {reason}" for name, reason in failures.items())
        raise FitError(f"No method gave a result.{reasons}")

    samples = pd.Index(data.sample_ids, name="sample")
    found = pd.DataFrame({name: fit.labels for name, fit in fits.items()}, index=samples)
    stable = {name: mean_agreement(fit.labels, refits[name]) for name, fit in fits.items()}
    consensus = _consensus(found, np.array(list(stable.values())), count, random_state)
    agreement = _agreement(found)
    rows = {
        name: {
            "stability": stable[name],
            "agreement": agreement[name].drop(name).mean(),
            "seconds": fit.seconds,
            "follows_pattern": fit.follows_pattern,
        }
        for name, fit in fits.items()
    }
    shared = consensus["cluster"].to_numpy()
    rows["consensus"] = {"agreement": mean_agreement(shared, [f.labels for f in fits.values()])}
    if truth is not None:
        for name, column in found.assign(consensus=shared).items():
            rows[name] |= score(truth[truth >= 0], column.to_numpy()[truth >= 0])
    table = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="method"))
    return Comparison(table, agreement, found, consensus, failures, int(count))


def named_models(
    methods: Sequence[Method] | Mapping[str, Method], random_state: int, preset: str | None = None
) -> dict[str, Pipeline]:
    """Build an unfitted model for each method, under the name that the tables give it."""
    if isinstance(methods, Mapping):
        named = list(methods.items())
    else:
        listed = [methods] if isinstance(methods, Method) else methods
        named = [(each.name if isinstance(each, Pipeline) else str(each), each) for each in listed]
    names = [name for name, _ in named]
    if len(names) < 2:
        raise ParameterError("A comparison needs at least two methods, such as auto and concat.")
    if clashes := {name for name in names if [*names, "consensus", "sample"].count(name) > 1}:
        raise ParameterError(
            f"Each method needs a name of its own, and {examples(sorted(clashes))} is taken. "
            "List each method once or, in Python, name them with a dict."
        )
    built = {n: clone(m) if isinstance(m, Pipeline) else make(m, preset=preset) for n, m in named}
    return {name: model.set_params(random_state=random_state) for name, model in built.items()}


def _run(shared: tuple[dict[str, Pipeline], Views], task: tuple[str, Disturbance | None]) -> Any:
    """Return a fit or a refit, or the reason why there is none."""
    (models, data), (name, disturbance) = shared, task
    model: Any = models[name]
    try:
        if disturbance is not None:
            return refit((model, data), disturbance)
        start = time.perf_counter()
        fitted = next(model.fit_each(data, [model.n_clusters]))
    except ImvcError as error:
        return str(error)
    return _Fit(fitted.labels_, time.perf_counter() - start, fitted.pattern_check_["follows"])


def _truth(labels: Any, sample_ids: Array) -> Array:
    """Return each sample's class as a number, and -1 where it is unknown."""
    if isinstance(labels, Mapping | pd.Series):
        known = {str(sample): label for sample, label in labels.items()}
        labels = [known.get(str(sample)) for sample in sample_ids]
    if np.shape(labels) != sample_ids.shape:
        raise DataError(
            f"The labels have the shape {np.shape(labels)}, and there are {len(sample_ids):,} "
            "samples. Give one label for each, or a Series or dict by sample ID."
        )
    codes, _ = pd.factorize(np.asarray(labels, dtype=object))
    if codes.max() < 0:
        raise DataError(
            f"No sample has a label. The samples' IDs are {examples(sample_ids)}; "
            "write them the same way in the labels."
        )
    return codes


def _agreement(found: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(1.0, pd.Index(found.columns, name="method"), found.columns)
    for one, other in combinations(found.columns, 2):
        table.loc[one, other] = table.loc[other, one] = adjusted_rand_score(
            found[one], found[other]
        )
    return table


def _consensus(found: pd.DataFrame, stabilities: Array, n_clusters: int, seed: int) -> pd.DataFrame:
    """Run k-means on the methods' cluster indicators, in which stabler methods weigh more."""
    n, n_methods = found.shape
    slots = (found.to_numpy() + n_clusters * np.arange(n_methods)).ravel()
    parts = (np.tile(np.maximum(stabilities, 0.1), n), slots, np.arange(n + 1) * n_methods)
    votes = sparse.csr_array(parts, shape=(n, n_clusters * n_methods))
    labels = kmeans(votes, n_clusters, np.random.default_rng(seed)).labels
    by_size = np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
    labels = np.argsort(by_size)[labels]
    support = np.mean([stays(labels, each, n_clusters) for each in found.to_numpy().T], axis=0)
    return pd.DataFrame({"cluster": labels, "support": support}, index=found.index)
