"""The shared factor with a graph learned on it, which IMG and PMSC have in common."""

from dataclasses import dataclass

import numpy as np

from imvc import Consensus, Context, Count, Kind, NonNegative, Positive, Views
from imvc.numerics.conjugate import conjugate_gradients
from imvc.numerics.graphs import laplacian, neighbor_graph, symmetrize
from imvc.numerics.linalg import row_squares
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix
from imvc.plugins.factorization.shared import FactorProblem, SharedFactor, SharedState
from imvc.plugins.factorization.start import first_scores


@dataclass
class LearnedGraph:
    """A directed graph whose row i puts `weights[i]` on the samples `neighbors[i]`."""

    neighbors: Array
    weights: Array

    def matrix(self) -> Matrix:
        """Return the graph as a sparse array."""
        return neighbor_graph(self.neighbors, self.weights)

    def squared_lengths(self, factor: Array) -> Array:
        """Return the squared length of each edge, among the rows of `factor`."""
        lengths = np.empty(self.weights.shape)
        for column, ends in enumerate(self.neighbors.T):
            lengths[:, column] = row_squares(factor - factor[ends])
        return lengths


class GraphFactor(SharedFactor):
    """`SharedFactor` with a ridge on the bases, and a graph whose rows lie on the simplex.

    A method weighs each sample's candidate neighbours and prices the result.
    """

    gives = Kind.AFFINITY

    n_neighbors: Count | None = None
    smoothness: NonNegative = 1.0
    ridge: Positive = 0.01
    max_iter: Count = 10
    tol: NonNegative = 1e-3

    def weigh(self, factor: Array, neighbors: Array, squared: Array) -> Array:
        """Return each sample's weights on its `neighbors`, at the distances `squared`."""
        raise NotImplementedError

    def row_costs(self, factor: Array, graph: LearnedGraph) -> Array:
        """Return each row's part of the objective's graph terms."""
        raise NotImplementedError

    def coupling(self, graph: Matrix) -> tuple[Matrix, Matrix | None]:
        """Return K and R such that the graph terms are ``tr(P' K P) + |R P|^2`` and a constant."""
        return self.smoothness * laplacian(symmetrize(graph)), None

    def start(self, views: Views, context: Context) -> SharedState:
        scores = first_scores(views, context, self.init)
        state = SharedState.of(views, scores / (np.sqrt(row_squares(scores).mean()) or 1))
        self.solve_auxiliary(state)
        return state

    def solve_basis(self, state: SharedState, view: int, gram: Array, cross: Array) -> Array:
        return np.linalg.inv(gram + self.ridge * np.eye(len(gram))) @ cross

    def solve_factor(self, state: SharedState, problem: FactorProblem) -> Array:
        direct, root = self.coupling(state.auxiliary.matrix())
        diagonal = direct.diagonal() + (0 if root is None else row_squares(root.T))

        def times(factor: Array) -> Array:
            product = problem.times(factor) + direct @ factor
            return product if root is None else product + root.T @ (root @ factor)

        diagonals = problem.diagonals() + diagonal[:, None]
        return conjugate_gradients(times, problem.cross, diagonals, state.factor, max_iter=15)

    def solve_auxiliary(self, state: SharedState) -> None:
        factor, old = state.factor, state.auxiliary
        n_neighbors = self.n_neighbors or int(np.clip(len(factor) / factor.shape[1], 5, 30))
        neighbors, squared = nearest_neighbors(factor, n_neighbors)
        weights = self.weigh(factor, neighbors, squared) if neighbors.size else squared
        new = state.auxiliary = LearnedGraph(neighbors, weights)
        if old is not None:
            # A row changes only for the better, so the objective never rises.
            kept = self.row_costs(factor, old) < self.row_costs(factor, new)
            new.neighbors[kept], new.weights[kept] = old.neighbors[kept], old.weights[kept]

    def penalty(self, state: SharedState) -> float:
        ridges = self.ridge * sum(np.vdot(basis, basis) for basis in state.bases)
        return float(ridges + self.row_costs(state.factor, state.auxiliary).sum())

    def fit(self, views: Views, context: Context) -> Consensus:
        state = self.solve(self.start(views, context), context)
        return Consensus(embedding=state.factor, affinity=symmetrize(state.auxiliary.matrix()))
