"""Choose the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from imvc.core import progress
from imvc.core.data import Views
from imvc.core.errors import ParameterError
from imvc.core.kinds import Kind
from imvc.core.parameters import Count, check_value
from imvc.evaluation.separation import quality
from imvc.evaluation.structure import Structure, structure_behind
from imvc.inputs.intake import as_views
from imvc.inputs.schema import check_fittable, convert
from imvc.model.engine import fit_stages
from imvc.model.equal_rows import distinct_rows
from imvc.model.landmarks import choose_landmarks
from imvc.model.pattern_check import warn_of_pattern
from imvc.model.pipeline import Pipeline, draw_seed

MAX_DEFAULT_COUNT = 15
SEARCH_SAMPLES = 3_000

_MIN_MEAN_SIZE = 5


@dataclass(frozen=True, eq=False)
class Choice:
    """What `choose_k` found.

    Attributes
    ----------
    model : Pipeline
        The fit, on all the samples, with the chosen number of clusters.
    table : DataFrame, one row for each ``k``
        Its ``score``, and the ``agreement``, ``clarity`` and ``entropy`` that make it up.
    structure : Structure
        The outcome of `find_structure`, on the views that shape the clusters.
    reason : str
        The outcome in words.
    """

    rule: ClassVar[str] = (
        "The highest score wins: agreement² × clarity × √entropy. Agreement is how well single "
        "views predict the clusters, clarity the share of samples nearer their cluster's centre "
        "than its border, and entropy how finely the clusters divide the samples. With a single "
        "view, clarity is squared too."
    )

    model: Pipeline
    table: pd.DataFrame
    structure: Structure
    reason: str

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


def choose_k(
    model: Pipeline,
    views: Any,
    counts: Iterable[int] | None = None,
    *,
    mask: Any = None,
    batch: Any = None,
) -> Choice:
    """Fit each number of clusters, and keep the best by one rule that needs no labels.

    The highest ``agreement**2 * clarity * sqrt(entropy)`` wins, and the smaller number wins a tie.
    ``agreement`` is that of `view_contributions`, averaged by contribution. ``clarity`` is the
    share of samples that lie, towards every other cluster, nearer their own centre than the
    border. ``entropy`` is that of the cluster sizes. With a single view, ``clarity`` is squared
    too. `find_structure` then tests for clusters. Without any there is an `ImvcWarning`, and the
    choice is 1 if that is among `counts`.

    Stages that do not depend on the number are fitted once. Large data is searched on a sample,
    and only the winner is fitted on all of it.

    Parameters
    ----------
    model : Pipeline
        Its `n_clusters` is ignored, and it is left unchanged.
    counts : iterable of int or None
        The numbers to try; by default 2 to 15, but at most one for every five samples, and no
        more than there are distinct rows.
    mask, batch
        As in `as_views`.

    Examples
    --------
    >>> import imvc
    >>> views, mask, _ = imvc.make_blobs((60, 40, 30, 20))
    >>> choose_k(imvc.make(random_state=0), views, range(2, 9), mask=mask).n_clusters
    4
    """
    data = searched = as_views(views, mask, batch=batch)
    tried = _checked_counts(counts, data)
    seed = draw_seed(model.random_state)
    rng, n_searched = np.random.default_rng(seed), max(SEARCH_SAMPLES, 30 * tried[-1])
    seeded = clone(model).set_params(random_state=seed)
    if data.n_samples > 1.3 * n_searched:
        searched = data.take(choose_landmarks(data, n_searched, rng))
    fits = {}
    for count, fitted in zip(tried, seeded.fit_each(searched, tried), strict=True):
        fits[count] = fitted
        progress.report("numbers of clusters", len(fits), len(tried))
    features = _features(fits[tried[-1]], searched)
    scores = [quality(features, fitted.labels_, count) for count, fitted in fits.items()]
    table = pd.DataFrame(scores, index=pd.Index(tried, name="k"))
    best = int(table["score"].round(9).idxmax())
    structure = structure_behind(fits[best], data)
    if structure.is_absent and tried[0] == 1:
        best = 1
    chosen = fits[best] if searched is data else next(seeded.fit_each(data, [best]))
    reason = structure.reason
    if not structure.is_absent:
        reason = f"{_reason(table['score'], best)} {reason}"
    if searched is not data:
        reason += f" The numbers were tried on {searched.n_samples:,} of the samples."
    structure.warn_if_absent(best)
    warn_of_pattern(chosen.pattern_check_)
    return Choice(chosen, table, structure, reason)


def _checked_counts(counts: Iterable[int] | None, data: Views) -> list[int]:
    if counts is None:
        highest = min(MAX_DEFAULT_COUNT, max(data.n_samples // _MIN_MEAN_SIZE, 2))
        # Nearly always, the first samples already differ enough.
        if len(distinct_rows(data.between(0, min(data.n_samples, 1_000)))) < highest:
            highest = min(highest, max(len(distinct_rows(data)), 2))
        counts = range(2, highest + 1)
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


def _reason(scores: pd.Series, best: int) -> str:
    low, high = int(scores.index[0]), int(scores.index[-1])
    rivals = scores.drop(best)
    close = f", with {rivals.idxmax()} close behind" if rivals.max() >= 0.95 * scores[best] else ""
    advice = " It is the largest that was tried, so try larger ones." * (best == high > low)
    return f"That number scored best from {low} to {high}{close}.{advice}"
