"""Refine labels with a Gaussian mixture per view."""

import numpy as np

from imvc.core.context import Context
from imvc.core.data import Consensus
from imvc.core.kinds import Kind
from imvc.core.stages import Assignment
from imvc.numerics.linalg import dense, one_hot, softmax, stochastic_rows


class Refine(Assignment):
    """Alternate between per-view Gaussians with a shared covariance and the neighbours' votes."""

    takes = (Kind.LABELS,)
    also_reads = Kind.FEATURES

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        memberships = one_hot(consensus.memberships.argmax(axis=1), context.n_clusters)
        for _ in range(10):
            self.rules_ = []
            for view in consensus.views:
                values, shares = dense(view.values), memberships[view.rows]
                sizes = shares.sum(axis=0) + 1e-6
                means = shares.T @ values / sizes[:, None]
                within = (values.T @ values - (means.T * sizes) @ means) / len(values)
                within += (0.3 * within.trace() / len(within) + 1e-9) * np.eye(len(within))
                slopes = np.linalg.solve(within, means.T)
                self.rules_.append((slopes, -(means.T * slopes).sum(axis=0) / 2))
            memberships = self.apply(consensus).memberships
            if consensus.affinity is not None:
                votes = stochastic_rows(consensus.affinity) @ memberships
                memberships = stochastic_rows(memberships + votes)
        return consensus.replace(memberships=memberships)

    def apply(self, consensus: Consensus) -> Consensus:
        views = consensus.views
        scores = np.zeros(consensus.memberships.shape)
        for view, (slopes, offsets) in zip(views, self.rules_, strict=True):
            scores[view.rows] += view.values @ slopes + offsets
        return consensus.replace(memberships=softmax(scores / np.sqrt(views.counts)[:, None]))
