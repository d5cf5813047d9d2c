"""IMG."""

import numpy as np

from imvc import Positive
from imvc.numerics.linalg import row_squares
from imvc.numerics.simplex import project_simplex
from imvc.numerics.types import Array
from imvc.plugins.factorization.learned_graph import GraphFactor, LearnedGraph


class Img(GraphFactor):
    """Factorise the observed rows, and learn a graph on which the shared factor is smooth.

    Zhao, Liu and Fu, "Incomplete Multi-Modal Visual Data Grouping", IJCAI 2016. Each row of A is
    non-negative and sums to 1, and L_A is the Laplacian of (A + A') / 2. Minimise

        sum_v (|X_v - P[rows_v] U_v|^2 + ridge |U_v|^2) + smoothness tr(P' L_A P) + spread |A|^2.

    Departures: any number of views and any missing pattern. A row of A has no loop and at most
    `n_neighbors` entries, so nothing of size n x n is stored. The solver is block descent, not
    an augmented Lagrangian; unlike the authors' program, it fits U_v to all observed rows and
    projects A exactly.

    Parameters
    ----------
    n_neighbors : int or None
        The most entries in a row of the graph. None is the mean cluster size, within 5 to 30.
    smoothness : float
        The paper's beta: how alike the factors of linked samples are made.
    spread : float
        The paper's gamma: larger values share a row's weight more evenly.
    ridge : float
        The paper's lambda: the penalty on the bases.
    init : {"shared", "random", "paper"}
        The start: the principal scores of all views together, or a random factor, which is the
        paper's.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    spread: Positive = 10.0

    def weigh(self, factor: Array, neighbors: Array, squared: Array) -> Array:
        return project_simplex(squared * (-self.smoothness / (4 * self.spread)))

    def row_costs(self, factor: Array, graph: LearnedGraph) -> Array:
        roughness = np.einsum("ij,ij->i", graph.weights, graph.squared_lengths(factor)) / 2
        return self.smoothness * roughness + self.spread * row_squares(graph.weights)
