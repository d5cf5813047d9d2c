"""SUMO: symmetric NMF of all views' graphs, and a consensus over resamples."""

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.eigen import principal_axes
from imvc.numerics.graphs import scatter_graphs, spectral_embedding, symmetrize
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, column_moments, one_hot, reciprocal, unit_rows
from imvc.numerics.types import Array, Matrix


class Factorizations:
    """Several runs, advanced together. `factors` holds each one's H, as (runs, samples, clusters).

    A run's rows of zeros stay zero, which leaves those samples out. `links` holds the S_v.
    """

    def __init__(self, graphs: list[Matrix], rows: list[Array], factors: Array) -> None:
        self.graphs, self.rows, self.factors = graphs, rows, factors
        n_runs, _, k = factors.shape
        self.links = [np.tile(np.eye(k, dtype=factors.dtype) + 0.01, (n_runs, 1, 1)) for _ in rows]
        kept = factors.any(axis=2).T
        # Entries that decay into the subnormal numbers would multiply very slowly.
        self.floors = (1e-8 * kept.T[:, :, None]).astype(factors.dtype)
        squares = [
            ((g * g) @ kept[r] * kept[r]).sum(axis=0) for g, r in zip(graphs, rows, strict=True)
        ]
        self.weights = reciprocal(np.array(squares))

    def step(self) -> Array:
        """Update every S_v and then H; return each run's objective between the two."""
        gains, costs = np.zeros_like(self.factors), np.zeros_like(self.factors)
        errors = np.count_nonzero(self.weights, axis=0).astype(float)
        for graph, rows, links, weight in zip(
            self.graphs, self.rows, self.links, self.weights, strict=True
        ):
            own = self.factors.take(rows, axis=1)
            image = (graph @ np.hstack(own)).reshape(len(rows), len(own), -1).swapaxes(0, 1)
            gram, cross = own.mT @ own, own.mT @ image
            links *= (cross + cross.mT) / (_doubled(gram @ links @ gram) + TINY)
            np.maximum(links, 1e-8 * links.max(), out=links)
            rebuilt = links @ gram @ links
            errors += weight * (gram * rebuilt - 2 * cross * links).sum(axis=(1, 2))
            scale = weight.astype(own.dtype)[:, None, None]
            gains[:, rows] += image @ (scale * links)
            costs[:, rows] += own @ (scale * rebuilt)
        # With the fourth root, the step is sure to descend.
        self.factors *= np.sqrt(np.sqrt(gains) / np.sqrt(costs + TINY))
        np.maximum(self.factors, self.floors, out=self.factors)
        return errors


def _doubled(matrices: Array) -> Array:
    """Add the transposes, so that rounding cannot break the symmetry."""
    return matrices + matrices.mT


class Sumo(imvc.Fusion):
    """Factorise all views' graphs with one non-negative factor, on several subsets of the samples.

    Sienkiewicz et al., "Detecting molecular subtypes from multi-omics datasets using SUMO", Cell
    Reports Methods 2, 2022. With H_v the rows of H that have view v, each run minimises

        Σ_v ‖A_v - H_v S_v H_vᵀ‖² / ‖A_v‖²   over H ≥ 0 and symmetric S_v ≥ 0.

    A run's label is the largest of a row's standardised entries, and its weight falls linearly
    from the best run's error to the worst's. The objective is that of the authors' program.

    Departures: the graphs are sparse, and weighted by their norms. The penalty on H is dropped,
    since scale can move into S_v. Runs start from spectral clustering of the summed graphs, and
    leave out disjoint sets. The embedding is the leading singular vectors of all runs' weighted
    one-hot labels, which stand for the n x n consensus matrix without its threshold.

    Parameters
    ----------
    n_runs : int
        The authors use 60.
    left_out : float
        The share of the samples that each run leaves out.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the runs' mean objective.
    """

    takes = (imvc.Kind.GRAPHS,)

    n_runs: imvc.Count = 10
    left_out: imvc.Fraction = 0.05
    max_iter: imvc.Count = 50
    tol: imvc.NonNegative = 1e-4

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        n, k = views.n_samples, context.n_clusters
        context.require_memory(64.0 * self.n_runs * n * k)
        graphs = [symmetrize(view.values).astype(np.float32) for view in views]
        rows = [view.rows for view in views]
        points = unit_rows(spectral_embedding(scatter_graphs(graphs, rows, n).astype(float), k))
        n_left_out = min(int(self.left_out * n), n // self.n_runs, n - k) * (self.n_runs > 1)
        order, starts = context.rng.permutation(n), np.zeros((self.n_runs, n, k), np.float32)
        for run, start in enumerate(starts):
            kept = np.roll(order, -run * n_left_out)[n_left_out:]
            start[kept] = one_hot(kmeans(points[kept], k, context.rng, n_init=1).labels, k) + 0.2
        runs, errors = Factorizations(graphs, rows, starts), np.zeros(self.n_runs)

        def step() -> float:
            errors[:] = runs.step()
            return float(errors.mean())

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        # The worst run keeps a trace of weight, for the samples that all others leave out.
        weights = (errors.max() - errors) / (np.ptp(errors) or 1) + 1e-3
        votes = sparse.hstack(list(map(_votes, runs.factors, weights, strict=True)), format="csr")
        sizes, axes = principal_axes(votes, k)
        return imvc.Consensus(embedding=votes @ (axes * reciprocal(sizes)))


def _votes(factor: Array, weight: float) -> Matrix:
    kept = np.flatnonzero(factor.any(axis=1))
    means, deviations = column_moments(factor[kept] if len(kept) else factor)
    labels = ((factor[kept] - means) * reciprocal(deviations)).argmax(axis=1)
    return sparse.csr_array((np.full(len(kept), np.sqrt(weight)), (kept, labels)), factor.shape)
