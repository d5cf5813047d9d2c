"""A clustering's findings in plain words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from imvc.core.errors import examples
from imvc.evaluation.cluster_count import Choice
from imvc.model.pattern_check import describe_statistic
from imvc.model.pipeline import Pipeline

CONFIDENT, DOUBTFUL = 0.8, 0.6
_IDLE_AGREEMENT = 0.1
_LARGE_EFFECT = 0.8


class Finding(NamedTuple):
    """A short claim, the figures behind it, and whether it is a reason for caution."""

    claim: str
    detail: str
    caution: bool = False


def findings(
    model: Pipeline, contributions: pd.DataFrame, markers: pd.DataFrame, choice: Choice | None
) -> list[Finding]:
    """Return what a reader should know first, the reasons for caution at the top."""
    found = [_clusters(model, choice)]
    if choice is not None and not choice.has_structure:
        # Slices of noise are placed confidently and have markers too; saying so would mislead.
        found += [finding for finding in _pattern(model) if finding.caution]
    elif len(np.unique(model.labels_)) > 1:
        found += [_confidence(model), *_pattern(model), *_views(contributions), *_markers(markers)]
    return sorted(found, key=lambda finding: not finding.caution)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the plural if need be."""
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def percent(share: float) -> str:
    """Write a share as a whole percentage, but never round to none or to all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _clusters(model: Pipeline, choice: Choice | None) -> Finding:
    sizes = np.sort(np.bincount(model.labels_, minlength=model.memberships_.shape[1]))[::-1]
    if choice is not None and not choice.has_structure:
        return Finding("The data shows no cluster structure.", choice.reason, caution=True)
    filled = sizes[sizes > 0]
    claim = f"The {counted(sizes.sum(), 'sample')} were put in {counted(len(filled), 'cluster')}"
    if 1 < len(filled) <= 5 and filled[0] < 1_000:
        claim += f", of {', '.join(f'{size:,}' for size in filled[:-1])} and {filled[-1]:,}"
    elif len(filled) > 1:
        claim += f", of {filled[-1]:,} to {filled[0]:,} samples"
    detail = (
        "That number was given; whether the data has clusters at all was not tested."
        if choice is None
        else choice.reason
    )
    if len(filled) < len(sizes):
        detail = f"Of the {len(sizes):,} asked for, {len(sizes) - len(filled):,} stayed empty."
    return Finding(f"{claim}.", detail, caution=len(filled) < len(sizes))


def _confidence(model: Pipeline) -> Finding:
    confidence, counts = model.confidence_, model.mask_.sum(axis=1)
    sure, unsure = np.mean(confidence >= CONFIDENT), int(np.sum(confidence < DOUBTFUL))
    detail = f"That means {CONFIDENT} or more; {counted(unsure, 'sample')} fell below {DOUBTFUL}."
    if (fewest := counts.min()) < (most := counts.max()):
        detail += (
            f" The mean is {confidence[counts == most].mean():.2f} with {most} views and "
            f"{confidence[counts == fewest].mean():.2f} with {fewest}."
        )
    claim = f"{percent(float(sure))} of the samples are placed with confidence."
    return Finding(claim, detail, caution=2 * unsure > len(confidence))


def _pattern(model: Pipeline) -> list[Finding]:
    check = model.pattern_check_
    if check["view"] is None:
        return []
    if not check["follows"]:
        incomplete = percent(1 - model.mask_.all(axis=1).mean())
        detail = (
            f"{incomplete} of the samples lack a view, and no view's absence is strongly tied to "
            f"the clusters (the closest is {check['view']!r}: {describe_statistic(check)})."
        )
        return [Finding("The clusters do not follow the missing views.", detail)]
    has = model.mask_[:, model.view_names_.index(check["view"])]
    shares = pd.Series(has).groupby(model.labels_).mean()
    detail = (
        f"{percent(shares.max())} of cluster {shares.idxmax()} have {check['view']!r}, against "
        f"{percent(shares.min())} of cluster {shares.idxmin()} ({describe_statistic(check)}). "
        "See whether the clusters persist without that view, or among the samples that have it."
    )
    return [Finding("The clusters may reflect which views were measured.", detail, caution=True)]


def _views(contributions: pd.DataFrame) -> list[Finding]:
    idle = contributions.index[contributions["agreement"] < _IDLE_AGREEMENT]
    if len(idle) == len(contributions):
        detail = "Each view alone places samples little better than chance."
        return [Finding("No view backs the clusters.", detail, caution=True)]
    if len(contributions) == 1:
        return []
    shares = contributions["contribution"].sort_values(ascending=False, kind="stable")
    if shares.iloc[0] < 1.25 * shares.iloc[-1]:
        claim = "The views contribute about equally."
    elif shares.iloc[0] < 1.25 * shares.iloc[1]:
        claim = "No single view dominates."
    else:
        claim = f"The view {shares.index[0]!r} contributes most."
    listed = ", ".join(f"{name!r} {percent(share)}" for name, share in shares.head(4).items())
    detail = f"The {'largest ' * (len(shares) > 4)}shares: {listed}."
    if len(idle):
        detail += f" Next to nothing comes from {examples(idle)}."
    return [Finding(claim, detail)]


def _markers(markers: pd.DataFrame) -> list[Finding]:
    strongest = markers.groupby("cluster").head(1)
    if strongest.empty:
        return []
    marked = strongest[strongest["effect"].abs() >= _LARGE_EFFECT]
    if marked.empty:
        largest = strongest["effect"].abs().max()
        detail = f"The largest difference is {largest:.2f} standard deviations."
        return [Finding("No single feature sets a cluster apart.", detail)]
    which = "every cluster" if len(marked) == len(strongest) else counted(len(marked), "cluster")
    listed = "; ".join(
        f"cluster {row.cluster} is {'high' if row.effect > 0 else 'low'} in {row.feature!r} "
        f"({row.view}, {row.effect:+.1f})"
        for row in marked.head(3).itertuples()
    )
    return [Finding(f"Single features clearly mark {which}.", f"In standard deviations: {listed}.")]
