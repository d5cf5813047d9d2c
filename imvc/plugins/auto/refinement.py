"""Refine labels with a mixture model of every view and the neighbours' opinions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from imvc import Assignment, Consensus, Context, Count, Fraction, Kind, Positive, Views
from imvc.numerics.linalg import stochastic_rows
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array
from imvc.plugins.auto.mixing import Mixing, learn_mixing, mixed
from imvc.plugins.auto.mixture import Rule, ViewModel, scores_by

_SETTLED_BELOW = 0.002
# The views' log-likelihoods are tempered, so the sizes' are too.
_PRIOR_WEIGHT = 0.5


@dataclass(frozen=True)
class Refined:
    """A refined partition, the mixture that gave it, and the share relabelled in each round."""

    memberships: Array
    rules: list[Rule]
    priors: Array
    changes: list[float]

    @property
    def labels(self) -> Array:
        """Each sample's cluster."""
        return self.memberships.argmax(axis=1)


class Refine(Assignment):
    """Improve labels by letting every view, and the neighbours, score each sample again.

    Each round fits Gaussians with a shared covariance to the labels in each view, and a multinomial
    too where ``views.unreduced`` has sparse counts. In a view of up to ten columns, each cluster
    has its own spread. A sample is scored as if it were left out of that fit. Its views'
    log-likelihoods are added, tempered by the root of their number, and mixed with its
    neighbours' results or, with no graph, weighted by the clusters' sizes. No cluster is allowed to
    vanish. New samples are scored by the final mixture. The stage is meant for reduced views: it
    takes a square matrix of each view's width.

    Where the consensus has `coordinates`, samples with different views are then laid over one
    another in them, within each cluster. No label depends on that.

    Parameters
    ----------
    ridge : float
        Added to each covariance, as a share of its mean variance. It grows with the view's
        columns per row.
    neighbor_share : float
        How much of a membership comes from the neighbours.
    max_iter : int
        The most rounds.
    measured_only : bool
        Whether to pass over rows that a completion stage filled, which repeat the other views.
    """

    takes: ClassVar[tuple[Kind, ...]] = (Kind.LABELS,)
    also_reads = Kind.FEATURES
    reads_unreduced = True
    version = 3

    ridge: Positive = 0.15
    neighbor_share: Fraction = 0.6
    max_iter: Count = 20
    measured_only: bool = True

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        refiner = self._refiner(consensus, context)
        refined = refiner.refine(consensus.memberships.argmax(axis=1), self.max_iter)
        return self._finish(consensus, refined, context)

    def apply(self, consensus: Consensus) -> Consensus:
        views, evidence = self._views(consensus), []
        for position, (view, rule) in enumerate(zip(views, self.rules_, strict=True)):
            evidence.append(scores_by(rule, view.values))
            if "count_slopes" in rule and (views.unreduced or views)[position].n_observed:
                assert views.unreduced is not None
                counts = views.unreduced[position]
                places = view.rows.searchsorted(counts.rows)
                evidence[-1][:, places] += rule["count_slopes"] @ counts.values.T
        memberships = _pooled(views, evidence, self.weights_, self.priors_)
        consensus = consensus.replace(memberships=memberships)
        if not self.mixing_:
            return consensus
        coordinates = mixed(consensus.embedding, memberships, views.mask, self.mixing_)
        return consensus.replace(coordinates=coordinates)

    def extend(self, consensus: Consensus, context: Context) -> None:
        """Sharpen the mixture on more samples than the graph could hold."""
        labels = consensus.memberships.argmax(axis=1)
        is_curved = "starts" in self.rules_[0]
        if len(np.unique(labels)) == context.n_clusters and not is_curved:
            self._keep(Refiner(self, consensus, context.n_clusters).refine(labels, self.max_iter))

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        if learned and saved_version == 2:
            learned["mixing_"] = []
        elif learned:
            params["measured_only"] = False
            learned["priors_"] = np.zeros(len(learned["rules_"][0]["offsets"]), dtype=np.float32)

    def _views(self, consensus: Consensus) -> Views:
        return consensus.views.measured() if self.measured_only else consensus.views

    def _keep(self, refined: Refined) -> None:
        self.rules_: list[Rule] = refined.rules
        self.priors_: Array = refined.priors

    def _finish(self, consensus: Consensus, refined: Refined, context: Context) -> Consensus:
        for done, share in enumerate(refined.changes, start=1):
            context.record(done, self.max_iter, relabelled=share)
        self._keep(refined)
        memberships, points = stochastic_rows(refined.memberships + 1e-12), consensus.coordinates
        self.mixing_: Mixing = []
        if points is not None:
            mask = self._views(consensus).mask
            self.mixing_ = learn_mixing(points, memberships, mask)
            points = mixed(points, memberships, mask, self.mixing_)
        return consensus.replace(memberships=memberships, coordinates=points)

    def _refiner(self, consensus: Consensus, context: Context) -> Refiner:
        views, weights = consensus.views, consensus.view_weights
        context.require_memory(40.0 * max(view.n_features for view in views) ** 2)
        weights = np.ones(len(views)) if weights is None else weights / np.max(weights)
        self.weights_ = np.maximum(weights, 1e-6).astype(np.float32)
        return Refiner(self, consensus, context.n_clusters)


class Refiner:
    """The rounds of `Refine` on one consensus, ready for any number of starting labels."""

    def __init__(self, stage: Refine, consensus: Consensus, k: int) -> None:
        self.views, self.k = stage._views(consensus), k
        self.weights, self.share = stage.weights_, stage.neighbor_share
        self.walk = None if consensus.affinity is None else stochastic_rows(consensus.affinity)
        self.models = []
        for view, fuller in zip(self.views, self.views.unreduced or self.views, strict=True):
            is_usable = fuller.kind is Kind.FEATURES and fuller.n_observed == view.n_observed
            rows = (fuller if is_usable else view).values
            self.models.append(ViewModel(view.values, rows, stage.ridge))

    def refine(self, labels: Array, max_rounds: int, *, with_counts: bool = True) -> Refined:
        """Relabel the samples until few move."""
        changes: list[float] = []
        earlier = labels
        while True:
            refined = self._combine(self._fits(labels, with_counts), labels, changes)
            following = refined.labels
            changes.append(float(np.mean(following != labels)))
            # Held-out scores can swap a few samples back and forth for ever.
            moving = min(changes[-1], float(np.mean(following != earlier)))
            if moving < _SETTLED_BELOW or len(changes) == max_rounds:
                return refined
            earlier, labels = labels, following

    def follow(self, labels: Array, rng: np.random.Generator) -> Refined:
        """Relabel the samples once, with a mixture that follows the clusters' shapes."""
        pairs = zip(self.models, self.views, strict=True)
        fits = [model.fit_curved(labels[view.rows], self.k, rng) for model, view in pairs]
        refined = self._combine(fits, labels, [])
        refined.changes.append(float(np.mean(refined.labels != labels)))
        return refined

    def _fits(self, labels: Array, with_counts: bool) -> list[tuple[Rule, Array]]:
        def fit(position: int) -> tuple[Rule, Array]:
            own = labels[self.views[position].rows]
            return self.models[position].fit(own, self.k, with_counts=with_counts)

        return list(threaded_map(fit, range(len(self.views)), when=len(labels) > 5 * THREADS_FROM))

    def _combine(self, fits: list[tuple[Rule, Array]], labels: Array, changes: Any) -> Refined:
        rules, evidence = zip(*fits, strict=True)
        sizes = np.bincount(labels, minlength=self.k)
        priors = _PRIOR_WEIGHT * np.log1p(sizes, dtype=np.float32)
        if self.walk is None:
            memberships = _pooled(self.views, evidence, self.weights, priors)
        else:
            # Neighbours speak for the sizes already, and locally.
            memberships = _pooled(self.views, evidence, self.weights, 0 * priors)
            memberships = (1 - self.share) * memberships + self.share * (self.walk @ memberships)
        _keep_every_cluster(memberships, labels)
        return Refined(memberships, list(rules), priors, changes)


def _pooled(views: Views, evidence: Sequence[Array], weights: Array, priors: Array) -> Array:
    """Return memberships from each view's (n_clusters, n_observed) log-likelihoods."""
    total = np.zeros((len(priors), views.n_samples), dtype=np.float32)
    for observed, scores, weight in zip(views.mask.T, evidence, weights, strict=True):
        if scores.size:
            # Gathering is several times faster than scattering along the last axis.
            total += scores.take(observed.cumsum() - 1, axis=1) * (weight * observed)
    total /= np.sqrt(views.mask @ weights)
    total += priors[:, None]
    # Without the floor, tiny probabilities become subnormal numbers, which are very slow.
    return np.ascontiguousarray(softmax(np.maximum(total - total.max(axis=0), -40), axis=0).T)


def _keep_every_cluster(memberships: Array, labels: Array) -> None:
    """Hand each cluster that would vanish its members back, in place."""
    k = memberships.shape[1]
    while True:
        sizes = np.bincount(memberships.argmax(axis=1), minlength=k)
        stranded = np.flatnonzero(sizes[labels] == 0)
        if not stranded.size:
            return
        memberships[stranded] *= 0.49
        memberships[stranded, labels[stranded]] += 0.51
