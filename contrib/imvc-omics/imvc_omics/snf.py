"""Similarity network fusion."""

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.graphs import symmetrize
from imvc.numerics.linalg import dense, reciprocal
from imvc_omics.similarity import Count, neighborhood, row_blocks, strongest

_STRIP_ROWS = 64


def half_normalize(graph: np.ndarray) -> np.ndarray:
    """In place, scale a symmetric graph's rows to a diagonal of 1/2 and a sum of 1; symmetrise."""
    np.fill_diagonal(graph, 0)
    factors = reciprocal(4 * graph.sum(axis=1))
    for block in row_blocks(len(graph)):
        graph[block] *= factors[block, None] + factors
    np.fill_diagonal(graph, 0.5)
    return graph


def diffuse(local: sparse.csr_array, state: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write ``local @ state @ local.T`` to `out`, a strip at a time so that it stays in cache.

    The result is symmetric, so each strip stops at the diagonal and is mirrored.
    """
    for start in range(0, len(state), _STRIP_ROWS):
        stop = start + _STRIP_ROWS
        part = local[:stop] @ np.ascontiguousarray((local[start:stop] @ state).T)
        out[:stop, start:stop], out[start:stop, :stop] = part, part.T
    return out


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
        return (12.0 * len(views) + 32) * views.n_samples**2

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        k = neighborhood(self.n_neighbors, views.n_samples, context)
        # The rounds are bound by memory traffic, which single precision halves.
        states = [
            half_normalize(symmetrize(dense(view.values).astype(np.float32))) for view in views
        ]
        neighbors = [sparse.csr_array(strongest(state, k)) for state in states]
        total, others = np.empty_like(states[0]), np.empty_like(states[0])
        for done in range(self.n_rounds if len(views) > 1 else 0):
            total[:] = 0
            for state in states:
                total += state
            for local, state in zip(neighbors, states, strict=True):
                # Normalising removes the factor that would turn this sum into a mean.
                half_normalize(diffuse(local, np.subtract(total, state, out=others), out=state))
            context.record(done + 1, self.n_rounds)
        return imvc.Consensus(affinity=half_normalize(symmetrize(sum(states).astype(np.float64))))
