"""IntegrAO's first step: similarity network fusion of graphs that only partly overlap."""

from itertools import permutations

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.linalg import reciprocal
from imvc.numerics.types import Array
from imvc_omics.similarity import neighborhood, strongest
from imvc_omics.snf import diffuse, first_state, half_normalize


class PartialFusion(imvc.Representation):
    """Diffuse each view's graph through what the others know of its samples. Each keeps its own.

    The first step of Ma et al., "Moving towards genome-wide data integration for patient
    stratification with Integrate Any Omics", Nature Machine Intelligence 7, 2025. There is no
    objective. With ρ the share of view v's samples that view u has, Q_vu holds P_u among those,
    with off-diagonal rows scaled to sum ρ/2 and a diagonal of 1 - ρ/2. With T_v the fixed neighbour
    graph, a round sets P_v to T_v (the mean of the Q_vu) T_vᵀ, normalised and symmetrised.

    Departures: the authors diffuse and normalise each Q_vu before they take the mean, at V - 1
    times the cost; for two views that is the same. A single view is only normalised.

    Parameters
    ----------
    n_neighbors : int
        The neighbours in T_v; at most a sixth of the view's samples are used.
    n_rounds : int
    """

    takes = (imvc.Kind.GRAPHS,)
    shared_parameters = ("n_neighbors",)

    n_neighbors: imvc.Count = 20
    n_rounds: imvc.Count = 20

    def memory(self, views: imvc.Views, n_clusters: int) -> float:
        squares = [view.n_observed**2 for view in views]
        return 24.0 * sum(squares) + 8 * views.n_samples**2

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Views:
        states = [first_state(v) for v in views]
        neighbors = []
        for state in states:
            k = min(self.n_neighbors, neighborhood(None, len(state), context) + 1, len(state))
            neighbors.append(sparse.csr_array(strongest(state, k)))
        for done in range(self.n_rounds if len(views) > 1 else 0):
            totals = [np.zeros_like(state) for state in states]
            for v, u in permutations(range(len(views)), 2):
                totals[v] += _as_seen_from(views[v].rows, views[u].rows, states[u])
            for local, total, state in zip(neighbors, totals, states, strict=True):
                # Normalising removes the factor that would turn this sum into a mean.
                half_normalize(diffuse(local, total, out=state))
            context.record(done + 1, self.n_rounds)
        return views.with_values(states)


def _as_seen_from(rows: Array, other_rows: Array, other: Array) -> Array:
    """Return Q_vu, for the samples `rows` and the graph `other` among `other_rows`."""
    places = np.minimum(other_rows.searchsorted(rows), len(other_rows) - 1)
    is_shared = (other_rows[places] == rows).astype(other.dtype)
    graph, share = other.take(places, axis=0).take(places, axis=1), is_shared.mean()
    graph *= is_shared
    np.fill_diagonal(graph, 0)
    factors = is_shared * share / 4 * reciprocal(graph.sum(axis=1))
    graph *= factors[:, None] + is_shared[:, None] * factors
    np.fill_diagonal(graph, 1 - share / 2)
    return graph
