"""After PMSC."""

import numpy as np
from scipy import sparse

from imvc import NonNegative, Positive
from imvc.numerics.linalg import TINY, row_squares
from imvc.numerics.simplex import project_simplex
from imvc.numerics.types import Array, Matrix
from imvc.plugins.factorization.learned_graph import GraphFactor, LearnedGraph

_GRADIENT_STEPS = 5


class Pmsc(GraphFactor):
    """Factorise the observed rows, and express each row of the shared factor by its neighbours.

    After Xu, Guo, Zheng, Wang and Luo, "Partial Multi-view Subspace Clustering", ACM Multimedia
    2018. Each row of Z is non-negative, sums to 1 and has no loop. Minimise

        sum_v (|X_v - P[rows_v] U_v|^2 + ridge |U_v|^2)
            + self_expression |P - Z P|^2 + smoothness / 2 sum_ij Z_ij |p_i - p_j|^2.

    The fit, the self-expression and spectral clustering of Z are the paper's; the other terms and
    the constraints have not been checked against it. Departures: any number of views and any
    missing pattern. A row of Z has at most `n_neighbors` entries, so nothing of size n x n is
    stored. The solver is block descent, in which Z takes a few projected gradient steps from even
    weights: solved exactly, it is so sparse that the graph falls apart.

    Parameters
    ----------
    n_neighbors : int or None
        The most entries in a row of the graph. None is the mean cluster size, within 5 to 30.
    self_expression : float
        The weight of rebuilding each row of the factor from the others.
    smoothness : float
        The penalty on weights that link distant samples.
    ridge : float
        The penalty on the bases.
    init : {"shared", "random", "paper"}
        The start: the principal scores of all views together, or a random factor. The paper's is
        not known, and is taken to be random.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    self_expression: Positive = 1.0
    smoothness: NonNegative = 0.2

    def weigh(self, factor: Array, neighbors: Array, squared: Array) -> Array:
        edges = factor[neighbors]
        edges -= factor[:, None]
        # The trace bounds the largest eigenvalue of each row's Hessian.
        steps = 1 / (2 * np.einsum("ijk,ijk->i", edges, edges)[:, None] + TINY)
        linear = squared * (self.smoothness / (2 * self.self_expression))
        linear -= linear.min(axis=1, keepdims=True)
        weights = np.full(neighbors.shape, 1 / neighbors.shape[1])
        for _ in range(_GRADIENT_STEPS):
            residuals = np.einsum("ij,ijk->ik", weights, edges)
            slopes = 2 * np.einsum("ik,ijk->ij", residuals, edges) + linear
            weights = project_simplex(weights - steps * slopes)
        return weights

    def row_costs(self, factor: Array, graph: LearnedGraph) -> Array:
        roughness = np.einsum("ij,ij->i", graph.weights, graph.squared_lengths(factor)) / 2
        residuals = row_squares(factor - graph.matrix() @ factor)
        return self.self_expression * residuals + self.smoothness * roughness

    def coupling(self, graph: Matrix) -> tuple[Matrix, Matrix]:
        residual = sparse.eye_array(graph.shape[0], format="csr") - graph
        return super().coupling(graph)[0], np.sqrt(self.self_expression) * residual
