"""Each view's own spectral embedding, and their late fusion."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, Representation, View, Views
from imvc.numerics.eigen import principal_axes, top_eigen
from imvc.numerics.graphs import normalized_affinity, symmetrize
from imvc.numerics.kernels import kernel_eigen
from imvc.numerics.linalg import polar, reciprocal, scatter_rows
from imvc.numerics.subspaces import Operator, shared_basis
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array, Matrix
from imvc.plugins.kernel.imputed import ImputedKernel, weighted_sum

EMBEDDABLE = (Kind.KERNELS, Kind.GRAPHS, Kind.FEATURES)


def similarity(view: View) -> Matrix | Operator:
    """Return a kernel, a graph's normalised affinity, or the inner products of features."""
    values = view.values
    if view.kind is Kind.FEATURES:
        return Operator(view.n_observed, lambda block: values @ (values.T @ block))
    return normalized_affinity(symmetrize(values)) if view.kind is Kind.GRAPHS else values


def leading_vectors(view: View, k: int) -> Array:
    """Return the `k` leading eigenvectors of a view's `similarity`; zeros beyond its rank."""
    if view.kind is not Kind.FEATURES:
        return kernel_eigen(similarity(view), k)[1]
    sizes, axes = principal_axes(view.values, k)
    return np.pad(view.values @ (axes * reciprocal(sizes)), ((0, 0), (0, k - len(sizes))))


def base_partitions(views: Views, k: int) -> list[Array]:
    """Return each view's `leading_vectors`, with zero rows for the samples that lack it."""

    def partition(view: View) -> Array:
        return scatter_rows(leading_vectors(view, k), view.rows, views.n_samples)

    return list(threaded_map(partition, views, when=views.n_samples >= THREADS_FROM))


def aligned_with(partitions: list[Array], target: Array) -> list[Array]:
    """Rotate each partition to agree best with `target`."""
    return [partition @ polar(partition.T @ target) for partition in partitions]


def average_partition(views: Views, k: int, start: Array) -> Array:
    """Return the `k` leading eigenvectors of the views' zero-filled average `similarity`."""
    weights = np.full(len(views), len(views) ** -0.5)
    filled = [ImputedKernel(similarity(view), view.rows, views.n_samples) for view in views]
    # Only a graph can have negative eigenvalues, and none below -1.
    floor = -weights @ [view.kind is Kind.GRAPHS for view in views]
    return top_eigen(weighted_sum(filled, weights), k, start=start, floor=floor, tol=1e-2)[1]


class SpectralEmbedding(Representation):
    """Describe each view's samples by the leading eigenvectors of its kernel or graph.

    A kernel is used as it is, and a graph through its normalised affinity. The columns are
    orthonormal, except that those beyond the view's rank are zero.

    Parameters
    ----------
    n_components : int or None
        Eigenvectors per view; None is the number of clusters.
    """

    takes = (Kind.KERNELS, Kind.GRAPHS)
    gives = Kind.FEATURES

    n_components: Count | None = None

    def fit(self, views: Views, context: Context) -> Views:
        width = self.n_components or context.n_clusters
        return views.with_values(leading_vectors(view, width) for view in views)


class LateFusion(Fusion):
    """Find the subspace that agrees best with every view's own, in closed form.

    With H_v the leading eigenvectors of view v, zero where it is missing, this maximises
    Σ_v ‖H_vᵀ H‖² over orthonormal H. Features stand for their linear kernel.

    Parameters
    ----------
    n_view_components : int or None
        Eigenvectors taken from each view; None is the number of clusters.
    """

    takes = EMBEDDABLE

    n_view_components: Count | None = None

    def fit(self, views: Views, context: Context) -> Consensus:
        bases = base_partitions(views, self.n_view_components or context.n_clusters)
        return Consensus(embedding=shared_basis(bases, context.n_clusters))
