"""Similarity network fusion."""

from functools import reduce

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.linalg import dense, each_row_block, reciprocal
from imvc.numerics.threads import run_blocks
from imvc_omics.similarity import Count, strongest

_STRIP_ROWS = 64


def half_normalize(graph: np.ndarray) -> np.ndarray:
    """In place, scale a symmetric graph's rows to a diagonal of 1/2 and a sum of 1; symmetrise."""
    np.fill_diagonal(graph, 0)
    factors = reciprocal(4 * graph.sum(axis=1))

    def scale(rows: slice) -> None:
        graph[rows] *= factors[rows, None] + factors

    each_row_block(scale, graph.shape)
    np.fill_diagonal(graph, 0.5)
    return graph


def diffuse(local: sparse.csr_array, state: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write ``local @ state @ local.T`` to `out`, a strip at a time so that it stays in cache.

    The result is symmetric, so each strip stops at the diagonal and is mirrored.
    """

    def fill(strip: slice) -> None:
        part = local[: strip.stop] @ np.ascontiguousarray((local[strip] @ state).T)
        out[: strip.stop, strip], out[strip, : strip.stop] = part, part.T

    run_blocks(fill, len(state), _STRIP_ROWS)
    return out


def first_state(view: imvc.View) -> np.ndarray:
    """Return a view's symmetric, normalised graph. Single precision halves the memory traffic."""
    graph, total = dense(view.values), np.empty(view.values.shape, np.float32)

    def fill(rows: slice) -> None:
        total[rows] = graph[rows] + graph[:, rows].T

    each_row_block(fill, graph.shape)
    return half_normalize(total)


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
        k = min(self.n_neighbors, views.n_samples)
        states = list(map(first_state, views))
        neighbors = [sparse.csr_array(strongest(state, k)) for state in states]
        total, others = np.empty_like(states[0]), np.empty_like(states[0])

        def add_up(rows: slice) -> None:
            total[rows] = reduce(np.add, (state[rows] for state in states))

        for done in range(self.n_rounds if len(views) > 1 else 0):
            each_row_block(add_up, total.shape)
            for local, state in zip(neighbors, states, strict=True):
                # Normalising removes the factor that would turn this sum into a mean.
                half_normalize(diffuse(local, np.subtract(total, state, out=others), out=state))
            context.record(done + 1, self.n_rounds)
        each_row_block(add_up, total.shape)
        return imvc.Consensus(affinity=half_normalize(total))
