"""MONET: modules of samples that choose their own views."""

import numpy as np

import imvc
from imvc.numerics.joint import joint_labels
from imvc.numerics.linalg import TINY, dense, one_hot, row_squares, softmax, unit_rows
from imvc.numerics.types import Array

_N_PAIRED = 450  # Rows whose pairs, about 100,000, set a view's threshold.


class Modules:
    """A partition's sums of rows in each view, from which the weights of all its pairs follow.

    Attributes
    ----------
    chosen : bool array of shape (n_views, n_modules)
        The views that each module takes.
    weight : float
        The objective.
    """

    def __init__(self, views: imvc.Views, thresholds: Array, labels: Array, k: int) -> None:
        self.labels, members = labels, one_hot(labels, k)
        self.sums = [members[view.rows].T @ view.values for view in views]
        self.counts = views.mask.T @ members
        own = np.array([row_squares(view.values) @ members[view.rows] for view in views])
        products = np.array([row_squares(sums) for sums in self.sums]) - own
        scores = (products - thresholds[:, None] * self.counts * (self.counts - 1)) / 2
        self.chosen = (scores > 0) | (scores == scores.max(axis=0))
        self.weight = float(scores[self.chosen].sum())


class Monet(imvc.Fusion):
    """Find modules of similar samples, each of which counts only the views in which it holds.

    After Rappoport, Safra and Shamir, "MONET: Multi-omic module discovery by omic selection", PLoS
    Computational Biology 16, 2020. With z_iv the centred rows at unit length, a pair's weight in
    view v is z_iv · z_jv - θ_v, or 0 if either sample lacks the view. It maximises the sum of the
    weights over each module's pairs and views. A module takes the views in which its sum is
    positive, or else its best one.

    This is a simplification of the released search, for a given number of modules, and could not
    be checked against the paper's text.

    Departures: every sample joins a module. The weights are shifted cosines, not the log-odds of a
    Gaussian mixture, so that a sweep is linear in the samples. The start is k-means on all views.
    Samples move together, and half as many do if that would lower the objective. Memberships
    follow from each sample's weight to the final modules.

    Parameters
    ----------
    positive_share : float
        θ_v is the cosine that this share of the pairs, divided by the number of clusters, exceeds.
        It is at least 0.
    max_iter : int
        The most sweeps.

    Attributes
    ----------
    module_views_ : bool array of shape (n_views, n_clusters)
        The views that each module takes. The columns are in the stage's order, not the model's.
    """

    gives = imvc.Kind.MEMBERSHIPS

    positive_share: imvc.Positive = 1.5
    max_iter: imvc.Count = 30

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        k, rng = context.n_clusters, context.rng
        context.require_memory(24.0 * sum(view.n_observed * view.n_features for view in views))
        self.means_ = [view.values.sum(axis=0) / view.n_observed for view in views]
        views = self._directions(views)
        share = max(1 - self.positive_share / k, 0)
        self.thresholds_ = np.maximum([_cosine_quantile(v.values, share, rng) for v in views], 0)
        start = joint_labels([v.values for v in views], [v.rows for v in views], k, rng)
        modules, has_moved = self._keep(Modules(views, self.thresholds_, start, k)), True

        def sweep() -> float:
            nonlocal modules, has_moved
            moved = self._improved(views, modules, rng)
            modules, has_moved = self._keep(moved), moved is not modules
            return modules.weight

        context.iterate(
            sweep, max_iter=self.max_iter, tol=0, min_iter=1, until=lambda: not has_moved
        )
        return self._consensus(self._gains(views, modules.labels))

    def apply(self, views: imvc.Views) -> imvc.Consensus:
        return self._consensus(self._gains(self._directions(views)))

    def _directions(self, views: imvc.Views) -> imvc.Views:
        pairs = zip(views, self.means_, strict=True)
        return views.with_values(unit_rows(dense(view.values) - means) for view, means in pairs)

    def _keep(self, modules: Modules) -> Modules:
        self.sums_, self.counts_, self.module_views_ = modules.sums, modules.counts, modules.chosen
        return modules

    def _gains(self, views: imvc.Views, labels: Array | None = None) -> Array:
        """Return each sample's weight to each module, without itself if it has one of `labels`."""
        gains = np.zeros((views.n_samples, self.counts_.shape[1]))
        for v, (view, threshold) in enumerate(zip(views, self.thresholds_, strict=True)):
            part = view.values @ self.sums_[v].T - threshold * self.counts_[v]
            if labels is not None:
                own = np.arange(view.n_observed), labels[view.rows]
                part[own] -= row_squares(view.values) - threshold
            gains[view.rows] += part * self.module_views_[v]
        return gains

    def _improved(self, views: imvc.Views, modules: Modules, rng: np.random.Generator) -> Modules:
        labels, gains = modules.labels, self._gains(views, modules.labels)
        best, k = gains.argmax(axis=1), gains.shape[1]
        movers = np.flatnonzero(gains.max(axis=1) > gains[np.arange(len(labels)), labels])
        # The two best placed members of a module stay, so that it cannot vanish.
        members = np.where(one_hot(labels, k) > 0, gains, -np.inf)
        movers = rng.permutation(np.setdiff1d(movers, _two_largest(members)))
        while len(movers):
            proposal = labels.copy()
            proposal[movers] = best[movers]
            if (moved := Modules(views, self.thresholds_, proposal, k)).weight > modules.weight:
                return moved
            movers = movers[: len(movers) // 2]
        return modules

    def _consensus(self, gains: Array) -> imvc.Consensus:
        # A gain is a sum over a module's members, so this turns it into tenths of a cosine.
        scale = 0.1 * self.counts_.mean() + TINY
        return imvc.Consensus(
            memberships=softmax(gains / scale), view_weights=self.module_views_.mean(axis=1)
        )


def _two_largest(columns: Array) -> Array:
    return np.argpartition(-columns, min(1, len(columns) - 1), axis=0)[:2]


def _cosine_quantile(directions: Array, share: float, rng: np.random.Generator) -> float:
    some = directions[rng.permutation(len(directions))[:_N_PAIRED]]
    cosines = (some @ some.T)[~np.tri(len(some), dtype=bool)]
    return float(np.quantile(cosines, share)) if len(cosines) else 0.0
