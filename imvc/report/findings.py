"""A clustering's findings in plain words."""

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from imvc.core.errors import examples
from imvc.evaluation.drivers import IDLE_AGREEMENT
from imvc.evaluation.fitted import count_batches
from imvc.evaluation.structure import ABSENT, slices_advice
from imvc.model.confidence import CONFIDENT
from imvc.model.pattern_check import describe_statistic
from imvc.model.pipeline import Pipeline
from imvc.report.analysis import Analysis
from imvc.report.basis_findings import basis_findings
from imvc.report.study_findings import study_findings
from imvc.report.wording import Finding, counted, joined, percent

DOUBTFUL = 0.6
_LARGE_EFFECT = 0.8
_FOLLOWS_BATCH_FROM = 0.25


def findings(analysis: Analysis, contributions: pd.DataFrame) -> list[Finding]:
    """Return what a reader should know first, the reasons for caution at the top."""
    model, basis = analysis.model, analysis.basis
    found = [_clusters(analysis), *study_findings(analysis)]
    evidence = [*(basis_findings(basis) if basis else ()), *_pattern(model), *_batches(model)]
    if _lacks_structure(analysis):
        # Slices of a continuum are stable and have markers too; saying so would mislead.
        found += [finding for finding in evidence if finding.caution]
    elif len(np.unique(model.labels_)) > 1:
        found += [_confidence(model), *evidence]
        if not analysis.is_second_cohort:
            found += [*_views(contributions), *_markers(analysis.digest.markers)]
    return sorted(found, key=lambda finding: not finding.caution)


def _lacks_structure(analysis: Analysis) -> bool:
    if analysis.basis:
        return analysis.basis.structure.is_absent
    return analysis.choice is not None and not analysis.choice["has_structure"]


def _clusters(analysis: Analysis) -> Finding:
    model, choice = analysis.model, analysis.choice
    sizes = np.sort(np.bincount(model.labels_, minlength=model.memberships_.shape[1]))[::-1]
    filled, tested = sizes[sizes > 0], analysis.basis.structure.reason if analysis.basis else ""
    if _lacks_structure(analysis):
        detail = (choice["reason"] if choice else tested) + slices_advice(len(filled))
        return Finding(ABSENT, detail, caution=True)
    claim = (
        f"The {counted(len(model.labels_), 'sample')} were put in {counted(len(filled), 'cluster')}"
    )
    if 1 < len(filled) <= 5 and filled[0] < 1_000:
        claim += f", of {', '.join(f'{size:,}' for size in filled[:-1])} and {filled[-1]:,}"
    elif len(filled) > 1:
        claim += f", of {filled[-1]:,} to {filled[0]:,} samples"
    origin = "They are a level of a tree." if model.state_.hierarchy else "That number was given."
    detail = choice["reason"] if choice else f"{origin} {tested}"
    if analysis.is_second_cohort:
        detail = "The clusters are the first cohort's: nothing was refitted."
    if len(filled) < len(sizes):
        detail = f"Of the model's {len(sizes):,}, {len(sizes) - len(filled):,} stayed empty."
    return Finding(f"{claim}.", detail, caution=len(filled) < len(sizes))


def _confidence(model: Pipeline) -> Finding:
    confidence, counts = model.confidence_, model.mask_.sum(axis=1)
    sure, unsure = np.mean(confidence >= CONFIDENT), int(np.sum(confidence < DOUBTFUL))
    detail = (
        f"That means an estimated chance of {CONFIDENT} or more of keeping their cluster in a "
        f"refit; {counted(unsure, 'sample') if unsure else 'none'} fell below {DOUBTFUL}."
    )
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
            f"{incomplete} of the samples lack a view, and the closest link is with "
            f"{check['view']!r} ({describe_statistic(check)})."
        )
        return [Finding("The clusters are not strongly associated with missingness.", detail)]
    has = model.mask_[:, model.view_names_.index(check["view"])]
    shares = pd.Series(has).groupby(model.labels_).mean()
    detail = (
        f"{percent(shares.max())} of cluster {shares.idxmax()} have {check['view']!r}, against "
        f"{percent(shares.min())} of cluster {shares.idxmin()} ({describe_statistic(check)}). "
        "See whether the clusters persist without that view, or among the samples that have it."
    )
    return [Finding("The clusters may reflect which views were measured.", detail, caution=True)]


def _batches(model: Pipeline) -> list[Finding]:
    if (n_batches := count_batches(model)) < 2:
        return []
    shared = normalized_mutual_info_score(pd.factorize(model.batch_)[0], model.labels_)
    detail = f"The clusters have a normalised mutual information of {shared:.2f} with the batch."
    if shared < _FOLLOWS_BATCH_FROM:
        return [Finding(f"Differences between the {n_batches:,} batches were removed.", detail)]
    detail += " Either the batches hold different types, or some of their differences remain."
    claim = f"The clusters still follow the {n_batches:,} batches after their correction."
    return [Finding(claim, detail, caution=True)]


def _views(contributions: pd.DataFrame) -> list[Finding]:
    idle = contributions.index[contributions["agreement"] < IDLE_AGREEMENT]
    if len(idle) == len(contributions):
        detail = "Each view alone places samples little better than chance."
        return [Finding("No view backs the clusters.", detail, caution=True)]
    if len(contributions) == 1:
        return []
    shares = contributions["contribution"].sort_values(ascending=False, kind="stable")
    # Predicting the clusters is not deciding them, which only leaving a view out can show.
    leading = shares.index[1.25 * shares > shares.iloc[0]]
    if len(leading) == len(shares):
        claim = "Each view alone predicts the clusters about equally well."
    else:
        claim = f"The clusters are best predicted by {joined(map(repr, leading), 4)}."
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
