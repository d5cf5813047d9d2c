"""Refine labels with a mixture model of every view and the neighbours' opinions."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from imvc import Assignment, Consensus, Context, Count, Fraction, Kind, Positive, View, Views
from imvc.numerics.linalg import dense, stochastic_rows
from imvc.numerics.text import is_counts
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.mixture import count_rule, gaussian_rule, probabilities

_COUNT_WEIGHT = 8.0
_SETTLED_BELOW = 0.002

Rule = dict[str, Array]


@dataclass(frozen=True)
class Refined:
    """A refined partition, with each view's rules, and the share relabelled in each round."""

    memberships: Array
    rules: list[Rule]
    changes: list[float]

    @property
    def labels(self) -> Array:
        """Each sample's cluster."""
        return self.memberships.argmax(axis=1)


class Refine(Assignment):
    """Improve labels by letting every view, and the neighbours, judge each sample again.

    Each round fits Gaussians with a shared covariance to the labels in each view, and a multinomial
    too where ``views.unreduced`` has sparse counts. A sample is scored as if it were left out of
    that fit. Its views' log-likelihoods are added, tempered by the root of their number, and mixed
    with its neighbours' results if the consensus has a graph. No cluster is allowed to vanish. New
    samples are scored by the final mixture, at the cost of one matrix product per view. The stage
    is meant for reduced views: it takes a square matrix of each view's width.

    Parameters
    ----------
    ridge : float
        Added to each covariance, as a share of its mean variance. It grows with the view's
        columns per row.
    neighbor_share : float
        How much of a membership comes from the neighbours.
    max_iter : int
        The most rounds.
    """

    takes: ClassVar[tuple[Kind, ...]] = (Kind.LABELS,)
    also_reads = Kind.FEATURES
    reads_unreduced = True

    ridge: Positive = 0.15
    neighbor_share: Fraction = 0.6
    max_iter: Count = 20

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        return self._finish(consensus, consensus.memberships.argmax(axis=1), context)

    def apply(self, consensus: Consensus) -> Consensus:
        views = consensus.views
        evidence = []
        for position, (view, rule) in enumerate(zip(views, self.rules_, strict=True)):
            evidence.append(rule["slopes"] @ view.values.T + rule["offsets"][:, None])
            if "count_slopes" in rule:
                assert views.unreduced is not None
                counts = views.unreduced[position].values
                evidence[-1][:, _measured(view)] += rule["count_slopes"] @ counts.T
        return consensus.replace(memberships=_pooled(views, evidence, self.weights_))

    def extend(self, consensus: Consensus, context: Context) -> None:
        """Sharpen the mixture on more samples than the graph could hold."""
        refine = _Refiner(self, consensus, context.n_clusters)
        labels = consensus.memberships.argmax(axis=1)
        if len(np.unique(labels)) == context.n_clusters:
            self.rules_ = refine(labels, self.max_iter).rules

    def _finish(self, consensus: Consensus, labels: Array, context: Context) -> Consensus:
        refined = self._refiner(consensus, context)(labels, self.max_iter)
        for done, share in enumerate(refined.changes, start=1):
            context.record(done, self.max_iter, relabelled=share)
        self.rules_ = refined.rules
        return consensus.replace(memberships=stochastic_rows(refined.memberships + 1e-12))

    def _refiner(self, consensus: Consensus, context: Context) -> "_Refiner":
        views, weights = consensus.views, consensus.view_weights
        context.require_memory(40.0 * max(view.n_features for view in views) ** 2)
        weights = np.ones(len(views)) if weights is None else weights / np.max(weights)
        self.weights_ = np.maximum(weights, 1e-6).astype(np.float32)
        return _Refiner(self, consensus, context.n_clusters)


class _Refiner:
    """The rounds of `Refine` on one consensus, ready for any number of starting labels."""

    def __init__(self, stage: Refine, consensus: Consensus, k: int) -> None:
        self.stage, self.views, self.k = stage, consensus.views, k
        self.values = [_single_precision(view.values) for view in self.views]
        self.counts: list[Matrix | None] = [None] * len(self.views)
        for position, view in enumerate(self.views.unreduced or ()):
            if view.kind is Kind.FEATURES and is_counts(view.values) and view.values.size:
                self.counts[position] = view.values
        self.walk = None if consensus.affinity is None else stochastic_rows(consensus.affinity)

    def __call__(self, labels: Array, max_rounds: int) -> Refined:
        changes: list[float] = []
        earlier = labels
        while True:
            rules, evidence = zip(
                *(self._judge(p, labels) for p in range(len(self.views))), strict=True
            )
            memberships = _pooled(self.views, evidence, self.stage.weights_)
            if self.walk is not None:
                share = self.stage.neighbor_share
                memberships = (1 - share) * memberships + share * (self.walk @ memberships)
            following = _keep_every_cluster(memberships, labels)
            changes.append(float(np.mean(following != labels)))
            # Held-out scores can swap a few samples back and forth for ever.
            moving = min(changes[-1], float(np.mean(following != earlier)))
            if moving < _SETTLED_BELOW or len(changes) == max_rounds:
                return Refined(memberships, list(rules), changes)
            earlier, labels = labels, following

    def _judge(self, position: int, labels: Array) -> tuple[Rule, Array]:
        local = labels[self.views[position].rows]
        values, unit = self.values[position]
        ridge = self.stage.ridge + 0.4 * values.shape[1] / len(values)
        slopes, offsets, scores = gaussian_rule(values, local, self.k, ridge)
        rule = {"slopes": slopes / unit, "offsets": offsets}
        if self.counts[position] is not None:
            measured = _measured(self.views[position])
            count_slopes, count_scores = count_rule(self.counts[position], local[measured], self.k)
            rule["count_slopes"] = _COUNT_WEIGHT * count_slopes
            scores[:, measured] += _COUNT_WEIGHT * count_scores
        return rule, scores


def _measured(view: View) -> Array | slice:
    return slice(None) if view.filled is None else ~view.filled


def _single_precision(values: Matrix) -> tuple[Array, float]:
    unit = float(abs(values).max()) or 1.0
    return (dense(values) / unit).astype(np.float32), unit


def _pooled(views: Views, evidence: Any, weights: Array) -> Array:
    """Return memberships from each view's (n_clusters, n_observed) log-likelihoods."""
    total = np.zeros((len(evidence[0]), views.n_samples), dtype=np.float32)
    for observed, scores, weight in zip(views.mask.T, evidence, weights, strict=True):
        if scores.size:
            # Gathering is several times faster than scattering along the last axis.
            total += scores.take(observed.cumsum() - 1, axis=1) * (weight * observed)
    total /= np.sqrt(views.mask @ weights)
    return np.ascontiguousarray(probabilities(total).T)


def _keep_every_cluster(memberships: Array, labels: Array) -> Array:
    """Hand each cluster that would vanish its members back, in place; return the new labels."""
    k = memberships.shape[1]
    while True:
        following = memberships.argmax(axis=1)
        stranded = np.flatnonzero(np.bincount(following, minlength=k)[labels] == 0)
        if not stranded.size:
            return following
        memberships[stranded] *= 0.49
        memberships[stranded, labels[stranded]] += 0.51
