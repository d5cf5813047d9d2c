"""Simulate missing views under named protocols."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from imvc.core.errors import DataError, ParameterError, suggest
from imvc.core.parameters import Count, Fraction, NonNegativeInt, check_value
from imvc.inputs.intake import as_views
from imvc.numerics.types import Array

PROTOCOLS = {
    "per-view": "share removed from each view",
    "paired": "share of samples that stay paired",
    "incomplete": "share of samples made incomplete",
    "one-complete": "share removed from each view but one",
    "by-cluster": "share removed from each view, mostly from half of the clusters",
}
"""Each protocol, and what its rate means."""

_CLUSTER_ODDS = 10


@dataclass(frozen=True, eq=False)
class Missingness:
    """A mask, samples x views and true where observed. It can be passed as `mask` itself."""

    mask: Array

    @property
    def incomplete_samples(self) -> float:
        """The share of samples that lack at least one view."""
        return float(np.mean(~self.mask.all(axis=1)))

    @property
    def absent_cells(self) -> float:
        """The share of all pairs of a sample and a view that are absent."""
        return float(np.mean(~self.mask))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.mask, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return (
            f"Missingness({self.incomplete_samples:.1%} of samples incomplete, "
            f"{self.absent_cells:.1%} of cells absent)"
        )


def simulate_missing(
    views: Any,
    rate: float,
    protocol: str = "per-view",
    *,
    labels: Any = None,
    keep: int | str | None = None,
    random_state: int | None = 0,
) -> Missingness:
    """Draw a mask in which every sample keeps a view.

    Gaps that the data already has stay, and the rate applies to what is there: to each view's
    observed rows, or to the complete samples. Counts are exact, up to rounding.

    Parameters
    ----------
    views : views, or the pair (n_samples, n_views)
    rate : float
        A share between 0 and 1, whose meaning the protocol sets.
    protocol : str
        ``"per-view"`` removes that share from each view. ``"paired"`` leaves that share of the
        samples with all views, and splits the rest evenly between single views. ``"incomplete"``
        takes a random subset of the views from that share of the samples. ``"one-complete"`` is
        ``"per-view"`` with one view spared. ``"by-cluster"`` is ``"per-view"`` in which, for each
        view, half of the clusters have ten times the odds of losing it.
    labels : array of shape (n_samples,)
        The true classes, which ``"by-cluster"`` needs.
    keep : int, str or None
        The view that ``"one-complete"`` spares; by default the first with the most samples.

    Examples
    --------
    >>> simulate_missing((100, 2), 0.3)
    Missingness(60.0% of samples incomplete, 30.0% of cells absent)
    """
    if not isinstance(protocol, str) or protocol not in PROTOCOLS:
        raise ParameterError(
            f"There is no protocol named {protocol!r}.{suggest(protocol, PROTOCOLS)} "
            f"The protocols: {', '.join(PROTOCOLS)}."
        )
    check_value("The rate", Fraction, rate)
    check_value("random_state", NonNegativeInt | None, random_state)
    if keep is not None and protocol != "one-complete":
        raise ParameterError(f"Only 'one-complete' keeps a view; {protocol!r} does not.")
    observed, names = _observed(views)
    rng = np.random.default_rng(random_state)
    if protocol == "paired":
        mask = _cut_complete(observed, 1 - rate, _single_views, rng)
    elif protocol == "incomplete":
        mask = _cut_complete(observed, rate, _proper_subsets, rng)
    else:
        removals = np.rint(rate * observed.sum(axis=0)).astype(int)
        if protocol == "one-complete":
            removals[_kept_view(keep, observed, names)] = 0
        by_cluster = protocol == "by-cluster"
        log_odds = _cluster_log_odds(labels, observed.shape, rng) if by_cluster else 0.0
        mask = _remove_rows(observed, removals, log_odds, rng)
    if mask is None:
        n_views = observed.shape[1]
        raise ParameterError(
            f"The rate {rate:g} is impossible under {protocol!r}: some sample would be left with "
            f"no view. From each of {n_views} complete views at most {1 - 1 / n_views:.3g} can be "
            "removed, and less where the data already has gaps."
        )
    if (emptied := np.flatnonzero(observed.any(axis=0) & ~mask.any(axis=0))).size:
        raise ParameterError(
            f"The rate {rate:g} is impossible under {protocol!r}: view {names[emptied[0]]!r} "
            "would be left with no sample."
        )
    return Missingness(mask)


def _observed(views: Any) -> tuple[Array, list[str]]:
    if isinstance(views, tuple) and len(views) == 2 and all(map(np.isscalar, views)):
        for size in views:
            check_value("Each of (n_samples, n_views)", Count, size)
        return np.ones(views, dtype=bool), [f"view_{position}" for position in range(views[1])]
    data = as_views(views)
    return data.mask, data.names


def _kept_view(keep: int | str | None, observed: Array, names: list[str]) -> int:
    if keep is None:
        return int(observed.sum(axis=0).argmax())
    if keep in names:
        return names.index(str(keep))
    if keep in range(len(names)):
        return int(keep)
    raise ParameterError(f"There is no view {keep!r} to keep. The views: {', '.join(names)}.")


def _cluster_log_odds(labels: Any, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    if labels is None or np.shape(labels) != shape[:1]:
        raise DataError(
            f"The protocol 'by-cluster' needs a true label for each of the {shape[0]:,} samples."
        )
    classes, codes = np.unique(labels, return_inverse=True)
    k, n_views = len(classes), shape[1]
    turns = rng.permutation(k)[codes][:, None] + np.arange(n_views) * max(1, k // n_views)
    return np.log(_CLUSTER_ODDS) * (turns % k < k // 2)


def _cut_complete(
    observed: Array, share: float, patterns: Any, rng: np.random.Generator
) -> Array | None:
    """Give a share of the complete samples new patterns; None if there is only one view."""
    complete = np.flatnonzero(observed.all(axis=1))
    if share and not len(complete):
        raise DataError(
            "No sample has every view, so this protocol does not apply. Use 'per-view'."
        )
    chosen = rng.choice(complete, round(share * len(complete)), replace=False)
    if len(chosen) and observed.shape[1] == 1:
        return None
    mask = observed.copy()
    mask[chosen] = patterns(len(chosen), observed.shape[1], rng)
    return mask


def _single_views(n: int, n_views: int, rng: np.random.Generator) -> Array:
    return np.resize(rng.permutation(n_views), n)[:, None] == np.arange(n_views)


def _proper_subsets(n: int, n_views: int, rng: np.random.Generator) -> Array:
    patterns = np.zeros((n, n_views), dtype=bool)
    while (again := patterns.all(axis=1) | ~patterns.any(axis=1)).any():
        patterns[again] = rng.random((again.sum(), n_views)) < 0.5
    return patterns


def _remove_rows(
    observed: Array, removals: Array, log_odds: Array | float, rng: np.random.Generator
) -> Array | None:
    """Remove so many rows from each view, sparing one view of each sample; None if impossible."""
    room = observed.sum(axis=0) - removals
    spared = np.where(observed, rng.gumbel(size=observed.shape) - log_odds, -np.inf).argmax(axis=1)
    # A sample that has a view from which nothing is removed needs no other protection.
    untouched = observed & (removals == 0)
    spared = np.where(untouched.any(axis=1), untouched.argmax(axis=1), spared)
    if (np.bincount(spared, minlength=len(room)) > room).any():
        if (within := _spare_within(observed, room, rng)) is None:
            return None
        spared = within
    urgency = np.where(observed, rng.gumbel(size=observed.shape) + log_odds, -np.inf)
    urgency[np.arange(len(spared)), spared] = -np.inf
    mask = observed.copy()
    for view, count in enumerate(removals):
        mask[np.argsort(-urgency[:, view])[:count], view] = False
    return mask


def _spare_within(observed: Array, room: Array, rng: np.random.Generator) -> Array | None:
    """Match each sample to one of its views, no view taking more than its room, if that exists."""
    n, n_views = observed.shape
    order = rng.permutation(n)
    samples, views = np.nonzero(observed[order])
    source, sink = n + n_views, n + n_views + 1
    tails = np.r_[np.full(n, source), samples, n + np.arange(n_views)].astype(np.int32)
    heads = np.r_[np.arange(n), n + views, np.full(n_views, sink)].astype(np.int32)
    capacities = np.r_[np.ones(n + len(samples)), room].astype(np.int32)
    network = sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    found = maximum_flow(network, source, sink)
    if found.flow_value < n:
        return None
    return found.flow[:n, n:source].toarray().argmax(axis=1)[np.argsort(order)]
