"""Fusion of similarity data by NMF."""

import numpy as np
from scipy.special import xlogy

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.edges import Edges
from imvc.numerics.graphs import scatter_graphs, spectral_embedding, symmetrize
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, softmax, stochastic_rows, unit_rows

# A view of no weight would leave the samples that have no other view without memberships.
_LEAST_WEIGHT = 1e-6
_LEAST_PROBABILITY = 1e-200


class SimilarityNmf(Fusion):
    """Explain a weighted mixture of the views' graphs as edges drawn within clusters.

    After Lange and Buhmann, "Fusion of Similarity Data in Clustering", NIPS 2005. The abstract
    gives NMF of a mixture with entropy weights; the rest is as recalled, and could not be checked.
    Each graph P_v sums to 1. G ≥ 0 is a joint distribution of samples and clusters, π holds its
    column sums, and q_ij = Σ_k G_ik G_jk / π_k.

        min  -Σ_v w_v Σ_ij P_v,ij log q_ij + η Σ_v w_v log w_v   with w on the simplex.

    The solver is expectation-maximisation on the edges. Memberships are the rows of G.

    Departures: the two factors are tied, and start from spectral clustering. A graph covers only
    the samples that have its view. η is given, not chosen by stability under resampling.

    Parameters
    ----------
    view_evenness : float
        η, in nats. Small values put the weight on few views.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.MEMBERSHIPS

    view_evenness: Positive = 1.0
    max_iter: Count = 100
    tol: NonNegative = 1e-5

    def fit(self, views: Views, context: Context) -> Consensus:
        n, k = views.n_samples, context.n_clusters
        graphs = [scatter_graphs([symmetrize(view.values)], [view.rows], n) for view in views]
        for graph in graphs:
            graph.eliminate_zeros()
        edges = Edges(sum(graphs[1:], graphs[0]))
        distributions = stochastic_rows(np.array([edges.weights_of(graph) for graph in graphs]))
        # A graph without edges costs nothing, and would take all the weight.
        barred = np.where(distributions.any(axis=1) | (len(edges) == 0), 0, -np.inf)
        weights = softmax(barred)
        mixture = edges.graph(weights @ distributions)
        labels = kmeans(unit_rows(spectral_embedding(mixture, k)), k, context.rng).labels
        joint = (one_hot(labels, k) + 0.2 / k) / 1.2 * mixture.sum(axis=1)[:, None]

        def model() -> tuple[np.ndarray, np.ndarray]:
            given_cluster = stochastic_rows(joint.T).T
            return given_cluster, edges.products(joint, given_cluster) + _LEAST_PROBABILITY

        given_cluster, probabilities = model()

        def step() -> float:
            nonlocal joint, given_cluster, probabilities, weights
            joint = joint * (edges.graph(weights @ distributions / probabilities) @ given_cluster)
            given_cluster, probabilities = model()
            losses = -distributions @ np.log(probabilities)
            weights = np.maximum(softmax(barred - losses / self.view_evenness), _LEAST_WEIGHT)
            weights /= weights.sum()
            return float(weights @ losses + self.view_evenness * xlogy(weights, weights).sum())

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(memberships=stochastic_rows(joint), view_weights=weights)
