"""SIMC-ADC: anchor graphs that complete each other through a consensus."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Positive, Views
from imvc.numerics.eigen import leading_left_vectors
from imvc.numerics.linalg import polar
from imvc.numerics.simplex import project_simplex
from imvc.numerics.types import Array
from imvc.plugins.factorization.start import Init, starting_indicator
from imvc.plugins.factorization.targets import Target


class AnchorGraph:
    """One view's variables: its `graph` Z_v, `anchors` A_v and `rotation` R_v."""

    def __init__(self, target: Target, start: Array) -> None:
        self.target, self.graph = target, start
        self.rotation, self.weight = np.eye(start.shape[1]), 1.0

    def update(self, consensus: Array, pull: float) -> float:
        """Set each variable to its best value in turn; return the view's term √(n_v J_v)."""
        target, rows = self.target, self.target.rows
        self.anchors = polar(target.correlate(self.graph[rows]).T).T
        projected, drawn = target.project(self.anchors), consensus @ self.rotation.T
        drawn[rows] = (self.weight * projected + pull * drawn[rows]) / (self.weight + pull)
        self.graph = project_simplex(drawn)
        self.rotation = polar(self.graph.T @ consensus)
        own = self.graph[rows]
        loss = max(target.squared_norm + np.vdot(own - 2 * projected, own), 1e-12)
        # The slope of the root, so that the weighted loss bounds the term from above.
        self.weight = np.sqrt(len(rows) / loss) / 2
        return float(np.sqrt(len(rows) * loss))


class SimcAdc(Fusion):
    """Link each view's samples to a few anchors, and align those graphs with a consensus.

    After He, Zhang and Wei, "Scalable Incomplete Multi-view Clustering with Adaptive Data
    Completion", Information Sciences 649, 2023. With J_v = ‖X_v - Z_v[rows_v] A_v‖²,

        min  Σ_v (√(n_v J_v) + γ ‖Z_v R_v - Z‖²) + ‖Z‖²

    over Z and Z_v with rows on the simplex, anchors A_v with orthonormal rows, and rotations R_v.
    The embedding is the leading left singular vectors of Z.

    The released program follows no single objective, so this one is reconstructed from its steps,
    and could not be checked against the paper's text.

    Departures: the shared anchors and each view's projection are merged into A_v. A missing row's
    best value is its own fit, so its term drops out. A view with fewer columns than anchors counts
    as padded with zeros.

    Parameters
    ----------
    n_anchors : int or None
        m. None, or fewer than the clusters, is the number of clusters.
    pull : float
        γ: how strongly each view's graph is drawn to the consensus.
    init : {"shared", "random", "paper"}
        The start: that of ``shared-start``, random graphs, or the paper's, in which all anchors are
        linked alike.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    n_anchors: Count | None = None
    pull: Positive = 1.0
    init: Init = "shared"
    max_iter: Count = 30
    tol: NonNegative = 1e-3

    def fit(self, views: Views, context: Context) -> Consensus:
        n_anchors = min(max(self.n_anchors or 0, context.n_clusters), views.n_samples)
        consensus = self._start(views, n_anchors, context)
        parts = [AnchorGraph(Target(view), consensus) for view in views]

        def step() -> float:
            nonlocal consensus
            fit = sum(part.update(consensus, self.pull) for part in parts)
            aligned = np.array([part.graph @ part.rotation for part in parts])
            consensus = project_simplex(aligned.sum(axis=0) / (len(parts) + 1 / self.pull))
            aligned -= consensus
            return float(
                fit + self.pull * np.vdot(aligned, aligned) + np.vdot(consensus, consensus)
            )

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(
            embedding=leading_left_vectors(consensus, context.n_clusters),
            view_weights=np.array([part.weight for part in parts]),
        )

    def _start(self, views: Views, n_anchors: int, context: Context) -> Array:
        if self.init == "shared":
            return starting_indicator(views, n_anchors, context.rng)
        shape = views.n_samples, n_anchors
        return project_simplex(
            np.zeros(shape) if self.init == "paper" else context.rng.random(shape)
        )
