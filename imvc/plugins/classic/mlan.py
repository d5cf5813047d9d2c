"""Multi-view learning with adaptive neighbours."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, Views
from imvc.numerics.edges import Edges
from imvc.numerics.graphs import neighbor_graph, symmetrize
from imvc.numerics.linalg import side_by_side
from imvc.numerics.neighbor_weights import adaptive_weights
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.rank import RankConstraint


class Mlan(Fusion):
    """Learn one neighbour graph from all views' distances, with one component per cluster.

    Nie, Cai and Li, "Multi-View Clustering and Semi-Supervised Classification with Adaptive
    Neighbours", AAAI 2017. With e_vij a squared distance in view v, it minimises ::

        sum_v sqrt(sum_ij e_vij s_ij) + alpha ||S||^2

    with rows of S on the simplex and rank L(S) = n - c. Each row keeps to its nearest samples by
    the mean of the e_v, and alpha is the mean of the values that would give each row that many.

    Departures: the view weights are scaled to sum 1, for which alpha is set, and the rank penalty
    starts at alpha rather than at random. So the result does not depend on the data's unit.
    `mlan` first keeps 50 principal components, in rows of length 1.

    Parameters
    ----------
    n_neighbors : int
        k, which sets alpha.
    max_iter : int
    """

    gives = Kind.AFFINITY
    needs_complete = True

    n_neighbors: Count = 9
    max_iter: Count = 30

    def fit(self, views: Views, context: Context) -> Consensus:
        joined = side_by_side([view.values for view in views])
        neighbors, squared = nearest_neighbors(joined, self.n_neighbors + 1)
        first, ridges = adaptive_weights(squared / len(views), self.n_neighbors)
        start = neighbor_graph(neighbors[:, : first.shape[1]], first)
        edges, ridge = Edges(start), float(ridges.mean()) or 1.0
        distances = np.array([edges.squared_lengths(view.values) for view in views])
        weights, view_weights = edges.weights_of(start), np.ones(len(views))
        rank = RankConstraint(edges, weights, context.n_clusters, strength=ridge)
        # A constant view has no distances, and would take all the weight.
        varied = distances.any(axis=1) | ~distances.any()

        def step() -> float:
            nonlocal weights, view_weights
            view_weights = varied / np.sqrt(distances @ weights + 1e-12 * ridge)
            costs = view_weights @ distances / view_weights.sum() + rank.costs
            weights = edges.project(-costs / (2 * ridge))
            rank.update(weights)
            return float(np.sqrt(distances @ weights).sum() + ridge * weights @ weights)

        context.iterate(step, max_iter=self.max_iter, tol=0, until=lambda: rank.settled)
        return Consensus(
            rank.embedding, symmetrize(edges.graph(weights)), view_weights=view_weights
        )
