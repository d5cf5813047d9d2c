"""What the annotations and a second cohort say of the clusters, in plain words."""

from collections.abc import Iterator

import pandas as pd

from imvc.evaluation.associations import EVENT_RATIO, by_strength
from imvc.evaluation.recurrence import NO, UNCLEAR, YES, Recurrence
from imvc.evaluation.significance import LEVEL
from imvc.evaluation.survival import Survival
from imvc.report.analysis import Analysis
from imvc.report.wording import Finding, counted, joined, probability, stated_p

_MAX_NAMED = 5


def study_findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each of recurrence, survival and the other annotations that applies."""
    if analysis.n_shared:
        detail = (
            f"{analysis.n_shared:,} of the {len(analysis.model.labels_):,} IDs are in both. If "
            "those are the same samples, what recurs in them confirms nothing."
        )
        yield Finding("This cohort overlaps the first.", detail, caution=True)
    if analysis.recurrence:
        yield from _recurrence(analysis.recurrence)
        if analysis.annotations and analysis.recurrence.outcomes.empty:
            detail = "None of these annotations, by name, set a cluster apart in the first result."
            yield Finding("There was no outcome to confirm.", detail)
    elif analysis.is_second_cohort:
        detail = "That needs the first result's markers.csv and traits.csv beside its model.imvc."
        yield Finding("Nothing was compared with the first cohort.", detail)
    if (table := analysis.associations) is None:
        return
    if repeated := analysis.clustered_annotations:
        detail = (
            f"A view has a column named like {joined(map(repr, repeated), _MAX_NAMED)}. If it is "
            "the same, it shaped the clusters, and its test is no evidence for them."
        )
        yield Finding("An annotation may also be a feature.", detail, caution=True)
    is_survival = table["test"] == "log-rank"
    if analysis.survival:
        yield _survival(analysis.survival, table[is_survival], len(table))
    if not is_survival.all():
        yield _associations(table[~is_survival])
    elif not analysis.survival:
        yield Finding("No annotation could be tested.", "None varies across two clusters or more.")


def untested(analysis: Analysis) -> str:
    """List the annotations that were not tested, with the reasons."""
    if analysis.annotations is None or analysis.associations is None:
        return ""
    tested = set(analysis.associations["annotation"])
    lopsided = [name for name in analysis.annotations.table.columns if name not in tested]
    reasons = analysis.annotations.skipped | {"values in only one cluster": lopsided}
    listed = [f"{joined(map(repr, names))} ({why})" for why, names in reasons.items() if names]
    return f"Not tested as annotations: {'; '.join(listed)}." if listed else ""


def _survival(found: Survival, row: pd.DataFrame, n_tests: int) -> Finding:
    clusters = found.clusters
    events, samples = clusters[["events", "samples"]].sum()
    counts = f"{counted(events, 'event')} in {counted(samples, 'sample')}"
    if found.test is None:
        return Finding("Survival could not be compared.", f"There were {counts}.")
    q_value = float(row["q_value"].iloc[0])
    corrected = f" (q = {probability(q_value)})" * (n_tests > 1 and q_value >= 1e-16)
    detail = (
        f"Log-rank {stated_p(found.test.p_value, found.is_permuted)}{corrected}, from {counts}."
    )
    if found.test.p_value >= LEVEL:
        return Finding("There is no clear difference in survival.", detail)
    if q_value >= LEVEL:
        return Finding("Survival may differ, but not once all the tests are counted.", detail)
    ratios = (clusters["events"] / clusters["expected"]).dropna()
    detail += (
        f" For the time at risk, events are commonest in cluster {ratios.idxmax()} and rarest in "
        f"cluster {ratios.idxmin()}."
    )
    return Finding("Survival differs between the clusters.", detail)


def _associations(table: pd.DataFrame) -> Finding:
    linked = by_strength(table[table["q_value"] < LEVEL])
    rate = f"a false discovery rate of {LEVEL:.0%}"
    if not linked:
        closest = table.iloc[0]
        detail = (
            f"That is, at {rate}, of {len(table):,} tested. The closest is "
            f"{closest['annotation']!r} (q = {probability(closest['q_value'])})."
        )
        return Finding("No annotation is clearly associated with the clusters.", detail)
    order = ", the strongest first" * (len(linked) > 1)
    claim = (
        f"The clusters are associated with {len(linked):,} of {counted(len(table), 'annotation')}."
    )
    return Finding(claim, f"At {rate}{order}: {joined(map(repr, linked), _MAX_NAMED)}.")


def _recurrence(found: Recurrence) -> Iterator[Finding]:
    verdicts = found.markers["recurs"]
    detail = " ".join(
        f"{words} cluster{'s' * (len(which) > 1)} {joined(which, 2 * _MAX_NAMED)}."
        for verdict, words in ((NO, "They do not recur in"), (UNCLEAR, "It is unclear for"))
        if len(which := verdicts.index[verdicts == verdict])
    )
    share = f"{(verdicts == YES).sum():,} of {counted(len(verdicts), 'cluster')}"
    yield Finding(
        f"The first cohort's markers recur in {share}.",
        detail or "Each cluster retains more of them than shuffled data would.",
        caution=bool((verdicts == NO).any()),
    )
    is_survival = found.outcomes["summary"] == EVENT_RATIO
    for rows, what in ((is_survival, "in survival"), (~is_survival, "in annotations")):
        if len(verdicts := found.outcomes.loc[rows, "recurs"]):
            yes, unclear, no = ((verdicts == each).sum() for each in (YES, UNCLEAR, NO))
            claim = f"Differences {what} that recur: {yes:,} of {len(verdicts):,}."
            detail = f"Unclear: {unclear:,}. Reversed: {no:,}." if unclear or no else ""
            yield Finding(claim, detail, caution=bool(no > yes))
