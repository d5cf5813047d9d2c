"""Choose the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from imvc.core import progress
from imvc.core.data import Views
from imvc.core.errors import ParameterError
from imvc.core.kinds import Kind
from imvc.core.parameters import Count, check_value
from imvc.evaluation.structure import Structure, structure_behind
from imvc.inputs.intake import as_views
from imvc.inputs.schema import check_fittable, convert
from imvc.model.cuts import MIN_MEAN_SIZE
from imvc.model.engine import fit_stages
from imvc.model.equal_rows import distinct_rows
from imvc.model.landmarks import choose_landmarks
from imvc.model.pattern_check import warn_of_pattern
from imvc.model.pipeline import Pipeline, draw_seed
from imvc.model.separation import quality
from imvc.model.training import Plan
from imvc.model.tree_search import Winner, builds_tree, search_tree
from imvc.numerics.threads import own_threads

MAX_DEFAULT_COUNT = 15
SEARCH_SAMPLES = 3_000

_Outcome = tuple[Pipeline, pd.DataFrame, str]

_AGREEMENT = "Agreement is how well single views predict the clusters"
_CLARITY = "clarity the share of samples nearer their cluster's centre than its border"
_ENTROPY = "and entropy how finely the clusters divide the samples."
_RULE = (
    f"The highest score wins: agreement² × clarity × √entropy. {_AGREEMENT}, {_CLARITY}, "
    f"{_ENTROPY} With a single view, clarity is squared too."
)
_TREE_RULE = (
    f"The highest score wins: agreement × clarity × cohesion × √entropy. {_AGREEMENT}, {_CLARITY}, "
    f"cohesion how much less than chance the neighbour graph is cut, {_ENTROPY} With a single "
    "view, clarity is squared. Groups that density valleys separate, each found in its parent's "
    "own principal components, also win if they are no fewer and cut little more of the graph. "
    "Groups that enclose one another win whatever their score. With a discrete view, a cut scores "
    "0 if fewer clusters predict the values as well."
)


@dataclass(frozen=True, eq=False)
class Choice:
    """What `choose_k` found.

    Attributes
    ----------
    model : Pipeline
        The fit, on all the samples, with the chosen number of clusters.
    table : DataFrame, one row for each ``k``
        Its ``score``, and the factors that make it up.
    structure : Structure
        The outcome of `find_structure`, on the views that shape the clusters.
    reason : str
        The outcome in words.
    rule : str
        The rule in words.
    """

    model: Pipeline
    table: pd.DataFrame
    structure: Structure
    reason: str
    rule: str

    @property
    def n_clusters(self) -> int:
        """The chosen number."""
        return self.model.state_.n_clusters

    @property
    def has_structure(self) -> bool:
        """Whether the data shows clusters at all."""
        return self.structure.has_structure

    def record(self) -> dict[str, Any]:
        """Return the choice as plain data, ready for JSON."""
        scores = self.table.reset_index().to_dict("records")
        return {"has_structure": self.has_structure, "reason": self.reason, "scores": scores}

    def __repr__(self) -> str:
        return f"k = {self.n_clusters}. {self.reason}\n{self.table.round(3)}"

    def _repr_html_(self) -> str:
        heading = f"<p><strong>k = {self.n_clusters}.</strong> {escape(self.reason)}</p>"
        return heading + str(self.table.round(3).to_html())


@own_threads()
def choose_k(
    model: Pipeline,
    views: Any,
    counts: Iterable[int] | None = None,
    *,
    mask: Any = None,
    batch: Any = None,
) -> Choice:
    """Choose the number of clusters, by one rule that needs no labels.

    The default method builds a tree. Its best level is the groups that density valleys separate, or
    the cut with the highest ``agreement * clarity * cohesion * sqrt(entropy)``. Any other method is
    fitted with each number, and the highest ``agreement**2 * clarity * sqrt(entropy)`` wins. With a
    single view, ``clarity`` is squared in both. The smaller number wins a tie. In a tree, rings
    win whatever their score, and with a discrete view a cut scores 0 if fewer clusters
    predict the values as well.

    ``agreement`` is that of `view_contributions`, averaged by contribution. ``clarity`` is the
    share of samples that lie, towards every other cluster, nearer their own centre than the
    border. ``cohesion`` is how much less than chance the neighbour graph is cut. ``entropy`` is
    that of the cluster sizes.

    `find_structure` then tests for clusters. Without any there is an `ImvcWarning`, and the choice
    is 1 if that is among `counts`.

    Parameters
    ----------
    model : Pipeline
        Its `n_clusters` is ignored, and it is left unchanged.
    counts : iterable of int or None
        The numbers to try; by default any for a tree, and otherwise 2 to 15, but at most one for
        every five samples.
    mask, batch
        As in `as_views`.

    Examples
    --------
    >>> import imvc
    >>> views, mask, _ = imvc.make_blobs((60, 40, 30, 20))
    >>> choose_k(imvc.make(random_state=0), views, range(2, 9), mask=mask).n_clusters
    4
    """
    data = as_views(views, mask, batch=batch)
    seeded = clone(model).set_params(random_state=draw_seed(model.random_state))
    tried = None if counts is None else _checked_counts(counts, data)
    if builds_tree(seeded.build_stages()):
        rule, (chosen, table, reason) = _TREE_RULE, _best_level(seeded, data, tried)
    else:
        rule, (chosen, table, reason) = _RULE, _best_fit(seeded, data, tried or _usual_counts(data))
    structure = structure_behind(chosen, data)
    if structure.is_absent and 1 in (tried or ()):
        chosen = next(seeded.fit_each(data, [1]))
    structure.warn_if_absent(chosen.state_.n_clusters)
    warn_of_pattern(chosen.pattern_check_)
    reason = structure.reason if structure.is_absent else f"{reason} {structure.reason}"
    return Choice(chosen, table, structure, reason, rule)


def _best_level(model: Pipeline, data: Views, counts: list[int] | None) -> _Outcome:
    found = search_tree(
        Plan(model.build_stages(), model.landmarks, model.random_state), data, counts
    )
    best, levels = found.state.n_clusters, found.state.tree.counts
    match found.winner:
        case Winner.VALLEYS:
            reason = "Density valleys separate that many groups."
        case Winner.RINGS:
            reason = "The neighbour graph falls into that many groups, one within another."
        case Winner.CUT:
            reason = _reason(found.table["score"], best, is_bounded=counts is not None)
    if len(levels) > 1:
        reason += f" The tree has {len(levels)} levels, from {levels[0]} to {levels[-1]} clusters."
    return model.with_state(found.state).set_params(n_clusters=best), found.table, reason


def _best_fit(model: Pipeline, data: Views, counts: list[int]) -> _Outcome:
    """Stages that do not depend on the number are fitted once, and large data is sampled."""
    searched, n_searched = data, max(SEARCH_SAMPLES, 30 * counts[-1])
    if data.n_samples > 1.3 * n_searched:
        rng = np.random.default_rng(model.random_state)
        searched = data.take(choose_landmarks(data, n_searched, rng))
    fits = {}
    for count, fitted in zip(counts, model.fit_each(searched, counts), strict=True):
        fits[count] = fitted
        progress.report("numbers of clusters", len(fits), len(counts))
    features = _features(fits[counts[-1]], searched)
    scores = [quality(features, fitted.labels_, count) for count, fitted in fits.items()]
    table = pd.DataFrame(scores, index=pd.Index(counts, name="k"))
    best = int(table["score"].round(9).idxmax())
    reason = _reason(table["score"], best, is_bounded=True)
    if searched is data:
        return fits[best], table, reason
    reason += f" The numbers were tried on {searched.n_samples:,} of the samples."
    return next(model.fit_each(data, [best])), table, reason


def _usual_counts(data: Views) -> list[int]:
    highest = min(MAX_DEFAULT_COUNT, max(data.n_samples // MIN_MEAN_SIZE, 2))
    # Nearly always, the first samples already differ enough.
    if len(distinct_rows(data.between(0, min(data.n_samples, 1_000)))) < highest:
        highest = min(highest, max(len(distinct_rows(data)), 2))
    return _checked_counts(range(2, highest + 1), data)


def _checked_counts(counts: Iterable[int], data: Views) -> list[int]:
    # More numbers than samples cannot all fit, so an endless range need not be read to its end.
    listed = list(islice(counts, data.n_samples + 1)) if isinstance(counts, Iterable) else []
    if not listed:
        raise ParameterError(f"counts must list numbers to try, as range(2, 13); got {counts!r}.")
    for count in listed:
        check_value("Each of counts", Count, count)
    check_fittable(data, max(listed))
    return sorted(set(map(int, listed)))


def _features(model: Pipeline, data: Views) -> Views:
    """Return the views as the model scales and reduces them."""
    state, converted = model.state_, convert(model.schema_, data)
    if all(view.kind is Kind.FEATURES for view in data):
        return state.features(converted)
    # A precomputed view has no map for given rows, so its features are learned again.
    leading = state.stages[: state.n_leading]
    return fit_stages(leading, converted, state.n_clusters, [state.seed]).features


def _reason(scores: pd.Series, best: int, *, is_bounded: bool) -> str:
    low, high = int(scores.index[0]), int(scores.index[-1])
    rivals = scores[scores.index != best]
    close = f", with {rivals.idxmax()} close behind" if rivals.max() >= 0.95 * scores.max() else ""
    advice = " It is the largest that was tried, so try larger ones." * (
        is_bounded and best == high > low
    )
    return f"That number scored best from {low} to {high}{close}.{advice}"
