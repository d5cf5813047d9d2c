"""Build each view's kernel from its observed rows, and centre it."""

from typing import Literal

import numpy as np
from scipy import sparse

from imvc import Context, Count, Kind, Positive, Representation, View, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.gaussian_kernel import exact_gaussian, landmark_gaussian, pairwise_squares
from imvc.numerics.kernels import FactoredKernel, center_kernel, unit_diagonal
from imvc.numerics.linalg import dense, row_squares
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Matrix

Rank = Count | Literal["auto", "full"]


def _rank_for(rank: Rank, view: View, n_clusters: int, narrowing: float = 1) -> int | None:
    """Return the rank at which to hold a view's kernel, or None to hold it exactly."""
    if rank == "auto":
        rank = int(min(max(128, 3 * n_clusters) * narrowing, view.n_observed))
        return rank if view.n_observed > 2 * rank + 256 else None
    return None if rank == "full" or rank >= view.n_observed else rank


def _bytes(view: View, rank: int | None) -> float:
    return 8.0 * view.n_observed * (rank or view.n_observed)


class GaussianKernel(Representation):
    """The Gaussian kernel exp(-d² / 2σ²) of each view, from features or precomputed distances.

    In a sparse matrix of distances, a pair that is not stored has a similarity of 0.

    Parameters
    ----------
    bandwidth : float
        σ, as a multiple of the median distance between the view's observed samples.
    rank : int, "auto" or "full"
        A number approximates the kernel on that many landmarks (the Nyström method), at a cost
        that is linear in the samples. "full" is the exact n x n kernel. "auto" takes r = 128, or
        three per cluster if that is more, times 1 / bandwidth² for a narrow kernel; it is exact
        for views of up to 2r + 256 samples. Distances always give the exact kernel.
    """

    takes = (Kind.FEATURES, Kind.DISTANCES)
    gives = Kind.KERNELS

    bandwidth: Positive = 1.0
    rank: Rank = "auto"

    def fit(self, views: Views, context: Context) -> Views:
        jobs = zip(views, context.rng.spawn(len(views)), strict=True)
        return views.with_values(
            threaded_map(
                lambda job: self._kernel(*job, context), jobs, when=views.n_samples >= THREADS_FROM
            )
        )

    def memory(self, views: Views, n_clusters: int) -> float:
        sizes = [_bytes(view, self._rank(view, n_clusters)) for view in views]
        return sum(sizes) + 2 * max(sizes)

    def _rank(self, view: View, n_clusters: int) -> int | None:
        if view.kind is not Kind.FEATURES:
            return None
        return _rank_for(self.rank, view, n_clusters, float(np.clip(self.bandwidth, 1e-3, 1)) ** -2)

    def _kernel(self, view: View, rng: np.random.Generator, context: Context) -> Matrix:
        if view.kind is Kind.DISTANCES:
            squared = dense(view.values) ** 2
            if sparse.issparse(view.values):
                squared[squared == 0] = np.inf
                np.fill_diagonal(squared, 0)
            return exact_gaussian(squared, self.bandwidth)
        if rank := self._rank(view, context.n_clusters):
            return landmark_gaussian(view.values, self.bandwidth, rank, rng)
        return exact_gaussian(pairwise_squares(view.values, any_unit=True), self.bandwidth)


class LinearKernel(Representation):
    """The inner products between each view's samples.

    Parameters
    ----------
    rank : int, "auto" or "full"
        A number keeps that many leading eigenpairs. "full" is exact. "auto" takes r = 128, or
        three per cluster if that is more; it is exact for views of up to 2r + 256 samples or
        4r columns.
    """

    gives = Kind.KERNELS

    rank: Rank = "auto"

    def fit(self, views: Views, context: Context) -> Views:
        return views.with_values(self._kernel(view, context.n_clusters) for view in views)

    def memory(self, views: Views, n_clusters: int) -> float:
        widths = [self._rank(v, n_clusters) or min(v.values.shape) for v in views]
        return 2 * sum(map(_bytes, views, widths, strict=True))

    def _rank(self, view: View, n_clusters: int) -> int | None:
        rank = _rank_for(self.rank, view, n_clusters)
        if rank is None or view.n_features <= rank * (4 if self.rank == "auto" else 1):
            return None
        return rank

    def _kernel(self, view: View, n_clusters: int) -> Matrix:
        values = view.values
        if rank := self._rank(view, n_clusters):
            scores = values @ principal_axes(values, rank, n_power=2)[1]
            return FactoredKernel(scores, np.maximum(row_squares(values) - row_squares(scores), 0))
        if view.n_features < view.n_observed:
            return FactoredKernel(dense(values))
        return dense(values @ values.T)


class CenterKernel(Representation):
    """Centre each kernel in its feature space, on the observed samples alone.

    Parameters
    ----------
    unit_diagonal : bool
        Then scale every sample to length 1, so that views weigh alike.
    """

    takes = (Kind.KERNELS,)

    unit_diagonal: bool = True

    def fit(self, views: Views, context: Context) -> Views:
        centred = (center_kernel(view.values) for view in views)
        return views.with_values(map(unit_diagonal, centred) if self.unit_diagonal else centred)

    def memory(self, views: Views, n_clusters: int) -> float:
        sizes = [_bytes(view, None) for view in views if view.kind is not Kind.FEATURES]
        return sum(sizes) + 2 * max(sizes, default=0)
