"""Similarity network fusion."""

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.linalg import dense, reciprocal
from imvc_omics.similarity import Count, neighborhood, strongest


def half_normalize(graph: np.ndarray) -> np.ndarray:
    """Give each row a diagonal of 1/2 and other entries that sum to 1/2, then symmetrise.

    `graph` is overwritten.
    """
    np.fill_diagonal(graph, 0)
    graph *= reciprocal(4 * graph.sum(axis=1))[:, None]
    np.fill_diagonal(graph, 0.25)
    return graph + graph.T


class Snf(imvc.Fusion):
    """Diffuse each view's similarities through its neighbours, starting from the other views'.

    Wang et al., "Similarity network fusion for aggregating data types on a genomic scale", Nature
    Methods 11, 2014. There is no objective. With S_v the fixed neighbour graph of view v, each
    round sets P_v to S_v (the mean of the other views' P) S_v^T, normalised and symmetrised. The
    consensus is the mean of the P_v.

    Departures: a single view, which has no other to learn from, is returned as it is, and the
    method takes labels from the eigenvectors by k-means, not by rotation.

    Parameters
    ----------
    n_neighbors : int
        K.
    n_rounds : int
        t.
    """

    takes = (imvc.Kind.GRAPHS,)
    gives = imvc.Kind.AFFINITY
    needs_complete = True

    n_neighbors: Count = 20
    n_rounds: Count = 20

    def memory(self, views: imvc.Views, n_clusters: int) -> float:
        return (12.0 * len(views) + 24) * views.n_samples**2

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        k = neighborhood(self.n_neighbors, views.n_samples, context)
        # The rounds are bound by memory traffic, which single precision halves.
        states = [half_normalize(dense(view.values).astype(np.float32)) for view in views]
        neighbors = [sparse.csr_array(strongest(state, k)) for state in states]
        for done in range(self.n_rounds if len(views) > 1 else 0):
            total = sum(states)
            for position, local in enumerate(neighbors):
                # Normalising removes the factor that would turn this sum into a mean.
                spread = local @ (total - states[position])
                states[position] = half_normalize(local @ np.ascontiguousarray(spread.T))
            context.record(done + 1, self.n_rounds)
        return imvc.Consensus(affinity=half_normalize(sum(states).astype(np.float64)))
