"""Complete each kernel by writing its missing samples as combinations of its observed ones.

In feature space that fills the missing rows of the kernel's factor. So a completed kernel is
positive semidefinite, keeps its observed block, and is never held as an n x n matrix.
"""

from collections.abc import Sequence

import numpy as np

from imvc import Completion, Context, Count, DataError, Kind, NonNegative, View, Views
from imvc.numerics.kernels import FactoredKernel, kernel_factor
from imvc.numerics.linalg import TINY, row_squares, scatter_rows
from imvc.numerics.types import Array

_PROBED_SAMPLES = 256


def mean_filled_factor(view: View, n_samples: int) -> Array:
    """Return a kernel's factor with the observed mean in its missing rows."""
    factor = kernel_factor(view.values)
    filled = np.tile(factor.mean(axis=0), (n_samples, 1))
    filled[view.rows] = factor
    return filled


def harmonic_rows(factor: Array, observed: Array, guide: Array) -> Array:
    """Return the missing rows of `factor` that are smoothest on the graph ``guide @ guide.T``.

    A trace of weight on the observed mean settles the samples that the graph does not reach.
    """
    known, asking = factor[observed], guide[~observed]
    degrees = np.maximum(asking @ guide.sum(axis=0), row_squares(asking))
    slack = 1e-9 * degrees.max() + TINY
    degrees += slack
    pull = asking @ (guide[observed].T @ known) + slack * known.mean(axis=0)
    if len(asking) <= guide.shape[1]:
        return np.linalg.solve(np.diag(degrees) - asking @ asking.T, pull)
    # The Woodbury identity leaves a system of the guide's rank.
    scaled = asking / degrees[:, None]
    inner = np.eye(guide.shape[1]) - asking.T @ scaled
    return pull / degrees[:, None] + scaled @ np.linalg.solve(inner, scaled.T @ pull)


def graph_factor(factor: Array) -> Array:
    """Add to a kernel the constant that makes it non-negative, so that it has a Laplacian.

    A constant changes no distance in feature space. The smallest entry is sought in the rows of
    the longest samples.
    """
    longest = np.argsort(-row_squares(factor))[:_PROBED_SAMPLES]
    lowest = min((factor[longest] @ factor.T).min(), 0)
    return np.hstack([factor, np.full((len(factor), 1), np.sqrt(-lowest))])


def _with_remainder(view: View, factor: Array) -> FactoredKernel:
    """Return the kernel of a filled factor, whose observed samples keep their whole length."""
    if not isinstance(view.values, FactoredKernel):
        return FactoredKernel(factor)
    return FactoredKernel(factor, scatter_rows(view.values.remainder, view.rows, len(factor)))


class KernelCompletion(Completion):
    """What the completions of kernels share. Complete views pass unchanged."""

    takes = (Kind.KERNELS,)

    def memory(self, views: Views, n_clusters: int) -> float:
        return 24.0 * views.n_samples * len(views) * min(max(128, 3 * n_clusters), views.n_samples)

    def fit(self, views: Views, context: Context) -> Views:
        if views.is_complete:
            return views
        return views.completed(
            view.values if view.n_observed == views.n_samples else _with_remainder(view, factor)
            for view, factor in zip(views, self.factors(views, context), strict=True)
        )

    def factors(self, views: Views, context: Context) -> Sequence[Array]:
        """Return each view's factor, with a row for every sample."""
        raise NotImplementedError


class ZeroKernelCompletion(KernelCompletion):
    """Give missing samples a similarity of 0 to every sample."""

    def factors(self, views: Views, context: Context) -> Sequence[Array]:
        return [scatter_rows(kernel_factor(v.values), v.rows, views.n_samples) for v in views]


class MeanKernelCompletion(KernelCompletion):
    """Put missing samples at the mean of the observed ones, in the kernel's feature space."""

    def factors(self, views: Views, context: Context) -> Sequence[Array]:
        return [mean_filled_factor(view, views.n_samples) for view in views]


class LaplacianKernelCompletion(KernelCompletion):
    """Complete kernels so that they are smooth on the graph of the complete views.

    Trivedi, Rai, Daumé III and DuVall, "Multiview Clustering with Incomplete Views", NIPS
    workshop, 2010. With L the Laplacian of the complete view's kernel, it solves in closed form

        min tr(L K)  subject to  K being positive semidefinite and equal to its observed block,

    which makes each missing sample a weighted mean of observed ones.

    Departures: the paper has two views. With several complete ones, L is the sum of their
    Laplacians. A kernel with negative entries is raised by a constant before it serves as a graph.
    """

    def factors(self, views: Views, context: Context) -> Sequence[Array]:
        complete = views.mask.all(axis=0)
        if not complete.any():
            fullest = max(views, key=lambda view: view.n_observed)
            raise DataError(
                "Laplacian kernel completion (the method 'mikc-ock') needs one view that every "
                f"sample has, and the fullest, {fullest.name!r}, has {fullest.n_observed:,} of "
                f"{views.n_samples:,}. Use the method 'cokl', or the stage "
                "'collective-kernel-completion', which takes any pattern."
            )
        factors = [mean_filled_factor(view, views.n_samples) for view in views]
        guide = np.hstack([graph_factor(factors[v]) for v in np.flatnonzero(complete)])
        for v in np.flatnonzero(~complete):
            observed = views.mask[:, v]
            factors[v][~observed] = harmonic_rows(factors[v], observed, guide)
        return factors


class CollectiveKernelCompletion(KernelCompletion):
    """Complete every kernel on the graph of the others, in rounds, until none changes.

    Shao, Shi and Yu, "Clustering on Multiple Incomplete Datasets via Collective Kernel Learning",
    ICDM 2013. From mean-filled kernels, each round solves for every view v

        min tr(L K_v)  subject to  K_v being positive semidefinite and equal to its observed block,

    where L is the Laplacian of the other view's kernel in the round before. This is a fixed-point
    iteration, so the history holds the change and no objective.

    Departures: the paper has two views; with more, L is the sum over the others. A kernel with
    negative entries is raised by a constant before it serves as a graph.

    Parameters
    ----------
    max_iter : int
        The most rounds.
    tol : float
        Stop once no view's filled samples move by more than this share of the view's spread.
    """

    max_iter: Count = 100
    tol: NonNegative = 1e-3

    def factors(self, views: Views, context: Context) -> Sequence[Array]:
        factors = [mean_filled_factor(view, views.n_samples) for view in views]
        spreads = [np.sqrt(factor.var(axis=0).sum()) or 1.0 for factor in factors]
        changes = [0.0]

        def step() -> float:
            graphs, moves = [graph_factor(factor) for factor in factors], []
            for v in np.flatnonzero(~views.mask.all(axis=0)):
                observed = views.mask[:, v]
                rows = harmonic_rows(factors[v], observed, np.hstack(graphs[:v] + graphs[v + 1 :]))
                moves.append(np.sqrt(row_squares(rows - factors[v][~observed]).mean()) / spreads[v])
                factors[v][~observed] = rows
            changes.append(max(moves))
            return changes[-1]

        context.iterate(
            step,
            max_iter=self.max_iter,
            tol=0,
            until=lambda: changes[-1] <= self.tol,
            name="change",
        )
        return factors
