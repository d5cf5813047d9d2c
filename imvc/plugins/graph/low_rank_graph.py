"""The graph that IMSC_AGL learns for one view, by the alternating direction method."""

from abc import ABC, abstractmethod

import numpy as np

from imvc.numerics.edges import Edges
from imvc.numerics.linalg import (
    dense,
    reciprocal,
    row_squares,
    shrink_singular_values,
    soft_threshold,
)
from imvc.numerics.metric import Metric
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.self_expression import Dictionaries, times
from imvc.numerics.simplex import project_simplex
from imvc.numerics.types import Array, Matrix


class LowRankGraph(ABC):
    """Coefficients Z that rebuild the samples X, tied to a low-rank and a stochastic copy.

    Subclasses say which entries of Z exist. In the paper's symbols, `low_rank` is S, `stochastic`
    is P, `errors` is E, the three prices are C1, C2 and C3, and `stiffness` is mu.
    """

    def __init__(self, points: Array, start: Array) -> None:
        self.points = points
        self.low_rank = self.stochastic = start
        self.errors, self.fit_price = np.zeros_like(points), np.zeros_like(points)
        self.rank_price, self.simplex_price = np.zeros_like(start), np.zeros_like(start)

    def step(self, embedding: Array, error_penalty: float, stiffness: float) -> float:
        """Update every variable once; return the norms of S and E plus the squared residuals.

        An edge costs the squared distance between its ends in `embedding`.
        """
        fit_slack, rank_slack = self.fit_price / stiffness, self.rank_price / stiffness
        simplex_slack = self.simplex_price / stiffness
        anchor = self.low_rank - rank_slack + self.stochastic - simplex_slack
        coefficients = self.regress(self.points - self.errors + fit_slack, anchor)
        costs = self.edge_costs(embedding) / stiffness
        self.stochastic = self.project(coefficients + simplex_slack - costs)
        self.low_rank, total = self.shrink(coefficients + rank_slack, 1 / stiffness)
        misfit = self.points - self.rebuild(coefficients)
        fit_slack += misfit
        if max(fit_slack.max(), -fit_slack.min()) > error_penalty / stiffness or self.errors.any():
            self.errors = soft_threshold(fit_slack, error_penalty / stiffness)
            misfit -= self.errors
            total += error_penalty * np.abs(self.errors).sum()
        for price, gap in (
            (self.fit_price, misfit),
            (self.rank_price, coefficients - self.low_rank),
            (self.simplex_price, coefficients - self.stochastic),
        ):
            price += stiffness * gap
            total += np.vdot(gap, gap)
        return float(total)

    @abstractmethod
    def regress(self, targets: Array, anchor: Array) -> Array:
        """Minimise ``||targets - rebuild(Z)||^2 + 2 ||Z - anchor / 2||^2``."""

    @abstractmethod
    def rebuild(self, coefficients: Array) -> Array:
        """Return the samples as the coefficients rebuild them."""

    @abstractmethod
    def edge_costs(self, embedding: Array) -> Array:
        """Return the squared distance between the two samples of each coefficient."""

    @abstractmethod
    def project(self, coefficients: Array) -> Array:
        """Return the nearest coefficients whose rows are on the simplex, without loops."""

    @abstractmethod
    def shrink(self, coefficients: Array, threshold: float) -> tuple[Array, float]:
        """Apply the proximal map of the rank penalty; also return the result's penalty."""

    @abstractmethod
    def graph(self) -> Matrix:
        """Return the stochastic copy as a square matrix."""


class FullGraph(LowRankGraph):
    """The paper's form: any sample may help to rebuild any other."""

    def __init__(self, points: Array, start: Matrix) -> None:
        super().__init__(points, dense(start))
        self._inverse = np.linalg.inv(points @ points.T + 2 * np.eye(len(points)))

    def regress(self, targets: Array, anchor: Array) -> Array:
        return self._inverse @ (self.points @ targets.T + anchor)

    def rebuild(self, coefficients: Array) -> Array:
        return coefficients.T @ self.points

    def edge_costs(self, embedding: Array) -> Array:
        return squared_distances(embedding, embedding)

    def project(self, coefficients: Array) -> Array:
        if len(coefficients) == 1:
            return np.zeros((1, 1))
        np.fill_diagonal(coefficients, -np.inf)
        return project_simplex(coefficients)

    def shrink(self, coefficients: Array, threshold: float) -> tuple[Array, float]:
        return shrink_singular_values(coefficients, threshold)

    def graph(self) -> Matrix:
        return self.stochastic


class LocalGraph(LowRankGraph):
    """The form that is linear in the samples: each is rebuilt from its nearest neighbours.

    A row holds the coefficients of one sample, and the sum of the rows' lengths, which bounds the
    nuclear norm from above, stands in for it.
    """

    def __init__(self, values: Matrix, start: Matrix, n_candidates: int) -> None:
        candidates = np.sort(Metric(values).neighbors(n_candidates)[0], axis=1)
        self._atoms = Dictionaries(values, candidates)
        self._edges = Edges(self._atoms.graph(np.ones(candidates.shape)))
        first = dense(start[self._edges.starts, self._edges.ends]).reshape(candidates.shape)
        super().__init__(self._atoms.points, first.astype(np.float32))
        grams = self._atoms.grams() + 2 * np.eye(candidates.shape[1])
        self._inverse = np.linalg.inv(grams).astype(np.float32)

    def regress(self, targets: Array, anchor: Array) -> Array:
        return times(self._inverse, self._atoms.correlate(targets) + anchor.astype(np.float32))

    def rebuild(self, coefficients: Array) -> Array:
        return self._atoms.rebuild(coefficients)

    def edge_costs(self, embedding: Array) -> Array:
        return self._edges.squared_lengths(embedding).reshape(self.stochastic.shape)

    def project(self, coefficients: Array) -> Array:
        return project_simplex(coefficients)

    def shrink(self, coefficients: Array, threshold: float) -> tuple[Array, float]:
        lengths = np.sqrt(row_squares(coefficients))
        shrunk = np.maximum(lengths - threshold, 0)
        return coefficients * (shrunk * reciprocal(lengths))[:, None], float(shrunk.sum())

    def graph(self) -> Matrix:
        return self._atoms.graph(self.stochastic)
