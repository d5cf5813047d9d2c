"""Weighted nearest neighbours: each sample has its own view weights."""

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.linalg import dense, reciprocal, row_squares, scatter_rows, softmax
from imvc.numerics.neighbors import nearest_neighbors, smallest
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**19
_MAX_RATIO = 200


class ViewKernel:
    """One view's neighbours, and its kernel θ. Arrays have a row for each of all the samples."""

    def __init__(self, view: imvc.View, n_samples: int, k: int, n_candidates: int) -> None:
        values = dense(view.values)
        values = values - values.mean(axis=0)
        values /= np.sqrt(row_squares(values).mean()) or 1
        found, squared = nearest_neighbors(values, max(k, n_candidates))

        def padded(rows: Array) -> Array:
            return scatter_rows(rows, view.rows, n_samples)

        self.observed = padded(np.ones(view.n_observed, dtype=bool))
        self.points = padded(values.astype(np.float32))
        self.lengths = row_squares(self.points)
        # A sample that lacks the view offers only itself.
        self.candidates = np.tile(np.arange(n_samples)[:, None], found.shape[1])
        self.candidates[view.rows] = view.rows[found]
        nearest = self.candidates[:, :k]
        self.graph = neighbor_graph(nearest, np.ones(nearest.shape) * self.observed[:, None])
        distances = np.sqrt(squared[:, :k]) if found.size else np.zeros((view.n_observed, 1))
        self.nearest = padded(distances[:, 0])
        self.bandwidths = np.maximum(padded(distances[:, -1]) - self.nearest, 1e-6)

    def predictability(self, graph: Matrix) -> tuple[Array, Array]:
        """Return θ from each sample to the mean of its neighbours in `graph`, and if it has any."""
        counts = graph @ self.observed
        predicted = graph @ self.points * reciprocal(counts)[:, None]
        distances = np.sqrt(row_squares(self.points - predicted))
        return self._kernel(distances[:, None], slice(None))[:, 0], counts > 0

    def similarities(self, samples: Array, others: Array) -> Array:
        """Return θ from each of `samples` to its row of `others`; 0 for those without the view."""
        products = self.points.take(others, axis=0) @ self.points[samples, :, None]
        squared = self.lengths[samples, None] + self.lengths[others] - 2 * products[:, :, 0]
        return self._kernel(np.sqrt(np.maximum(squared, 0)), samples) * self.observed[others]

    def _kernel(self, distances: Array, samples: Array | slice) -> Array:
        excess = np.maximum(distances - self.nearest[samples, None], 0)
        return np.exp(-excess / self.bandwidths[samples, None])


def sample_weights(kernels: list[ViewKernel], mask: Array) -> Array:
    """Weigh a sample's views by how much better their own neighbours predict it than others' do."""
    scores = np.where(mask, 0.0, -np.inf)
    for v, kernel in enumerate(kernels):
        own, total = kernel.predictability(kernel.graph)[0], np.full(len(mask), -np.inf)
        for other in (other for other in kernels if other is not kernel):
            crossed, is_known = kernel.predictability(other.graph)
            ratios = np.where(is_known, np.minimum(own / (crossed + 1e-4), _MAX_RATIO), 1)
            total = np.logaddexp(total, np.where(other.observed, ratios, -np.inf))
        scores[:, v] += np.maximum(total, 0)
    return softmax(scores)


def weighted_neighbors(kernels: list[ViewKernel], weights: Array, k: int) -> Matrix:
    """Return the binary graph from each sample to itself and its `k` most similar candidates."""
    n = len(weights)
    width = sum(kernel.candidates.shape[1] for kernel in kernels) + 1
    step = max(1, _BLOCK_CELLS // (width * max(kernel.points.shape[1] for kernel in kernels)))
    graphs = []
    for samples in np.split(np.arange(n), range(step, n, step)):
        others = np.sort(np.column_stack([samples, *(x.candidates[samples] for x in kernels)]))
        total, mass = np.zeros(others.shape), np.zeros(others.shape)
        for kernel, weight in zip(kernels, weights[samples].T, strict=True):
            has = np.flatnonzero(weight)
            total[has] += weight[has, None] * kernel.similarities(samples[has], others[has])
            mass[has] += weight[has, None] * kernel.observed[others[has]]
        costs = -total * reciprocal(mass)
        costs[others == samples[:, None]] = -2
        costs[:, 1:][others[:, 1:] == others[:, :-1]] = np.inf
        columns, costs = smallest(costs, min(k + 1, width))
        chosen = np.take_along_axis(others, columns, axis=1)
        graphs.append(neighbor_graph(chosen, np.isfinite(costs) * 1.0, n))
    graph = sparse.vstack(graphs, format="csr")
    graph.eliminate_zeros()
    return graph


class Wnn(imvc.Fusion):
    """Find each sample's neighbours under view weights of its own, and link by shared neighbours.

    Hao et al., "Integrated analysis of multimodal single-cell data", Cell 184, 2021. There is no
    objective. With ρ the distance to a sample's nearest neighbour, and σ that to its k-th less ρ,
    a view's kernel is θ = exp(-(distance - ρ)⁺ / σ). A view's weight grows exponentially with the
    ratio of θ at the mean of the sample's neighbours in that view to θ at the mean of its
    neighbours in another. An edge's weight is the Jaccard overlap of two samples' neighbours under
    the weighted kernels. The view weights are the samples' mean.

    `imvc_omics.results.sample_weights` returns each sample's weights. They are not saved.

    Departures: the authors need complete data. Here neighbours are sought among the samples that
    have a view, and a pair is compared in the views that it shares. σ is the simpler of the
    authors' two options. Labels come from spectral clustering, not from community detection.

    Parameters
    ----------
    n_neighbors : int
        k; at most half of the samples per cluster are used.
    n_candidates : int
        The nearest in each view, among which the neighbours are chosen.
    min_overlap : float
        Edges with a smaller Jaccard overlap are dropped.
    """

    gives = imvc.Kind.AFFINITY
    keeps_samples = True

    n_neighbors: imvc.Count = 20
    n_candidates: imvc.Count = 200
    min_overlap: imvc.Fraction = 1 / 15

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        n = views.n_samples
        k = min(self.n_neighbors, max(2, n // (2 * context.n_clusters)))
        cells = sum(view.n_features + self.n_candidates for view in views)
        context.require_memory(24.0 * n * (cells + k**2))
        kernels = [ViewKernel(view, n, k, self.n_candidates) for view in views]
        weights = sample_weights(kernels, views.mask)
        # No final underscore: a model file must not hold the samples' IDs.
        self.weighted_samples = views.sample_ids, weights
        neighbors = weighted_neighbors(kernels, weights, k)
        shared, sizes = (neighbors @ neighbors.T).tocoo(), neighbors.sum(axis=1)
        overlaps = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data)
        kept = overlaps >= self.min_overlap
        graph = sparse.csr_array((overlaps[kept], (shared.row[kept], shared.col[kept])), (n, n))
        return imvc.Consensus(affinity=graph, view_weights=weights.mean(axis=0))
