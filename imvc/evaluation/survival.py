"""Survival by cluster: Kaplan-Meier curves, the log-rank test and Cox's hazard ratios."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.linalg import orth
from scipy.sparse.csgraph import connected_components

from imvc.core.errors import ParameterError
from imvc.evaluation.annotated import annotated
from imvc.evaluation.fitted import count_clusters
from imvc.evaluation.significance import Test, permute_scores
from imvc.io.annotations.follow_up import FollowUp
from imvc.model.pipeline import Pipeline
from imvc.numerics.types import Array

MIN_EXPECTED_EVENTS = 3

_Z = stats.norm.ppf(0.975)
# A standard error this large, of a log hazard ratio, means that the estimate ran off to infinity.
_DIVERGED = 50
_RATIO_COLUMNS = ["hazard_ratio", "hazard_low", "hazard_high", "hazard_p"]


@dataclass(frozen=True, eq=False)
class Survival:
    """How the clusters differ in time to an event. Intervals have 95% confidence.

    Attributes
    ----------
    clusters : DataFrame, one row for each cluster
        Its ``samples`` with follow-up, their ``events``, and the events ``expected`` if all
        clusters were alike. The ``median`` time, from ``median_low`` to ``median_high``, is NaN if
        not reached. The ``hazard_ratio`` against `reference`, from ``hazard_low`` to
        ``hazard_high``, has Wald's ``hazard_p``. With covariates, ``adjusted_ratio``,
        ``adjusted_low``, ``adjusted_high`` and ``adjusted_p`` follow.
    curves : DataFrame, one row for each cluster and time at which a sample left it
        ``cluster``, ``time``, the number ``at_risk`` just before, the ``events`` and ``censored``
        at that time, and the ``survival`` after it.
    test : Test or None
        The log-rank test, with the largest hazard ratio between two clusters as its ``effect``.
        None if there are no events, or no two clusters at risk at one.
    is_permuted : bool
        Whether so few events are expected in some cluster that the p-value counts permutations.
    reference : int
        The largest cluster that has an event.
    covariates : tuple of str
    follow_up : FollowUp
    notes : tuple of str
        What could not be estimated, or was left out.
    """

    clusters: pd.DataFrame
    curves: pd.DataFrame
    test: Test | None
    is_permuted: bool
    reference: int
    covariates: tuple[str, ...]
    follow_up: FollowUp
    notes: tuple[str, ...]

    def _repr_html_(self) -> str:
        title = f"<p>Log-rank p = {self.test.p_value:.2g}</p>" if self.test else ""
        return title + str(self.clusters.to_html(float_format="{:.3g}".format, na_rep=""))


def survival(model: Pipeline, annotations: Any, columns: Any = None, **options: Any) -> Survival:
    """Compare the clusters' times to an event.

    Parameters
    ----------
    model : Pipeline
        Fitted, or what ``assign`` returned for new samples.
    annotations : Annotations, DataFrame or path
    columns : list of str, or str with commas
        ``TIME,EVENT``, unless `annotations` were read with them.
    **options
        Those of `read_annotations`, such as ``event`` and ``adjust``.
    """
    labels, read = annotated(model, annotations, survival=columns, **options)
    if (follow_up := read.follow_up) is None:
        raise ParameterError("Name the columns of survival, as in 'months,died'.")
    known = ~np.isnan(follow_up.time)
    time, event, labels = follow_up.time[known], follow_up.event[known], labels[known]
    k = count_clusters(model)
    table = pd.DataFrame(
        {
            "samples": np.bincount(labels, minlength=k),
            "events": np.bincount(labels[event], minlength=k),
            "expected": np.bincount(labels, cumulative_hazard(time, event), k),
        }
    ).rename_axis("cluster")
    curves, medians = _kaplan_meier(time, event, labels)
    reference = int((table["samples"] * (table["events"] > 0)).idxmax())
    ratios = _hazard_ratios(time, event, labels, reference, pd.DataFrame(index=range(len(time))))
    table = table.join(medians).join(ratios)
    notes = []
    if read.covariates:
        covariates = read.table.loc[known, list(read.covariates)]
        complete = covariates.notna().all(axis=1).to_numpy()
        cases = time[complete], event[complete], labels[complete]
        adjusted = _hazard_ratios(*cases, reference, covariates[complete])
        table = table.join(adjusted.rename(columns=lambda name: name.replace("hazard", "adjusted")))
        notes.append(f"The adjusted model has the {complete.sum():,} samples with every covariate.")
    test, is_permuted = _log_rank(time, event, labels, table)
    p_values = table[table["samples"] > 0].filter(regex="_p$").drop(reference, errors="ignore")
    if test is None:
        notes.append("Survival was not tested: no event happened with two clusters at risk.")
    elif p_values.isna().any(axis=None):
        notes.append(
            "A missing hazard ratio has no finite estimate: the cluster has no event, "
            "or its events do not overlap the others', or a covariate stands in for it."
        )
    return Survival(
        table, curves, test, is_permuted, reference, read.covariates, follow_up, tuple(notes)
    )


def cumulative_hazard(time: Array, event: Array) -> Array:
    """Return the Nelson-Aalen estimate at each sample's time: the events expected of it."""
    _, position, leaving = np.unique(time, return_inverse=True, return_counts=True)
    return (np.bincount(position, event) / leaving[::-1].cumsum()[::-1]).cumsum()[position]


def _kaplan_meier(time: Array, event: Array, labels: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    from statsmodels.duration.survfunc import SurvfuncRight

    samples = pd.DataFrame({"cluster": labels, "time": time, "events": event, "censored": ~event})
    curves, medians = [], {}
    for cluster, own in samples.groupby("cluster"):
        steps = own.groupby(["cluster", "time"], as_index=False).sum()
        steps.insert(2, "at_risk", (steps["events"] + steps["censored"])[::-1].cumsum())
        with np.errstate(divide="ignore", invalid="ignore"):
            fitted = SurvfuncRight(own["time"].to_numpy(), own["events"].to_numpy(int))
            # The median is reached at one half exactly, where the library waits to fall below it.
            medians[cluster] = fitted.quantile(0.5 - 1e-9), *fitted.quantile_ci(0.5)
        passed = fitted.surv_times.searchsorted(steps["time"], side="right")
        curves.append(steps.assign(survival=np.append(1.0, fitted.surv_prob)[passed]))
    names = ["median", "median_low", "median_high"]
    table = pd.DataFrame.from_dict(medians, "index", float, names).replace(np.inf, np.nan)
    return pd.concat(curves, ignore_index=True), table


def _log_rank(
    time: Array, event: Array, labels: Array, table: pd.DataFrame
) -> tuple[Test | None, bool]:
    from statsmodels.duration.survfunc import survdiff

    expected = table["expected"][table["expected"] > 0]
    # A cluster that has left before the first event says nothing.
    telling = np.isin(labels, expected.index)
    time, event, labels = time[telling], event[telling], labels[telling]
    if len(expected) < 2:
        return None, False
    try:
        statistic, _ = survdiff(time, event.astype(int), labels)
    except np.linalg.LinAlgError:  # Everyone at risk had the event at one time.
        return None, False
    # The library's 1 - cdf rounds a small p-value to 0.
    p_value = stats.chi2.sf(statistic, len(expected) - 1)
    if is_permuted := bool(expected.min() < MIN_EXPECTED_EVENTS):
        p_value = permute_scores(event - cumulative_hazard(time, event), labels)
    ratios = table["hazard_ratio"][table["hazard_ratio"] > 0]
    effect = ratios.max() / ratios.min() if len(ratios) > 1 else np.nan
    test = Test("log-rank", float(statistic), float(p_value), effect, int(table["samples"].sum()))
    return test, is_permuted


def _hazard_ratios(
    time: Array, event: Array, labels: Array, reference: int, covariates: pd.DataFrame
) -> pd.DataFrame:
    """Fit Cox's model, with Efron's handling of ties. A cluster with no estimate has no row."""
    kept = np.ones(len(time), dtype=bool)
    # A class without events has a hazard of 0, which is the same as leaving its samples out.
    for _, column in covariates.select_dtypes("category").items():
        kept &= column.isin(column[event]).to_numpy()
    kept &= np.isin(labels, _comparable(time[kept], event[kept], labels[kept], reference))
    table = pd.DataFrame(columns=_RATIO_COLUMNS, dtype=float)
    if reference not in labels[kept]:
        return table
    table.loc[reference, "hazard_ratio"] = 1.0
    others = np.setdiff1d(labels[kept], reference)
    if not len(others):
        return table
    terms = _independent_terms(covariates[kept])
    design = np.column_stack([labels[kept, None] == others, terms]).astype(float)
    design -= design.mean(axis=0)
    # Observed over expected events is near the answer, which saves most of the solver's steps.
    expected = np.bincount(labels, cumulative_hazard(time, event))
    rates = np.bincount(labels, event)[[reference, *others]] / expected[[reference, *others]]
    start = np.append(np.log(rates[1:] / rates[0]), np.zeros(terms.shape[1]))
    logs, errors = _cox(time[kept], event[kept], design, start, len(others))
    for cluster, log, error in zip(others, logs, errors, strict=True):
        if 0 < error < _DIVERGED:
            bounds = np.exp(log + _Z * error * np.array([0, -1, 1]))
            table.loc[cluster] = [*bounds, 2 * stats.norm.sf(abs(log / error))]
    return table


def _cox(time: Array, event: Array, design: Array, start: Array, n_wanted: int) -> Array:
    """Return the first coefficients and their standard errors, or NaN if they do not converge."""
    from statsmodels.duration.hazard_regression import PHReg

    cox = PHReg(time, design, event.astype(int), ties="efron")
    # Newton's steps are few, but can overshoot where hazards differ a thousandfold.
    for solver in ({"method": "newton"}, {"method": "bfgs", "gtol": 1e-9, "maxiter": 500}):
        # Whatever a solver would warn of shows as a remaining step, or as an endless error.
        with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError, ValueError):
            fitted = cox.fit(start_params=start, **solver)
            remaining = fitted.cov_params() @ cox.score(fitted.params)
            if np.abs(remaining[:n_wanted]).max() < 1e-4:
                return np.array([fitted.params, fitted.bse])[:, :n_wanted]
    return np.full((2, n_wanted), np.nan)


def _comparable(time: Array, event: Array, labels: Array, reference: int) -> Array:
    """Return the clusters whose hazard is neither 0 nor infinite beside that of `reference`.

    One cluster leads to another if it has an event while the other is at risk. The ratio of two
    is finite just if each leads to the other, perhaps through others.
    """
    size = max(labels.max(initial=0), reference) + 1
    first_event, last_seen = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(first_event, labels[event], time[event])
    np.maximum.at(last_seen, labels, time)
    _, groups = connected_components(first_event[:, None] <= last_seen, connection="strong")
    return np.flatnonzero(groups == groups[reference])


def _independent_terms(covariates: pd.DataFrame) -> Array:
    """Return an orthogonal basis of the encoded covariates, so that a repeated one does no harm."""
    if not covariates.shape[1]:
        return np.empty((len(covariates), 0))
    values = pd.get_dummies(covariates).to_numpy(float)
    values = (values - values.mean(axis=0))[:, np.ptp(values, axis=0) > 0]
    if not values.size:
        return values
    return orth(values / values.std(axis=0), rcond=1e-8) * np.sqrt(len(values))
