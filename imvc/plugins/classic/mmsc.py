"""Multi-modal spectral clustering."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
from scipy import sparse

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.graphs import normalized_affinity, symmetrize
from imvc.numerics.linalg import one_hot, polar, unit_rows
from imvc.numerics.types import Array, Matrix

_SOLVE_ERROR = 1e-4


class Mmsc(Fusion):
    """Find a non-negative indicator that lies near a smooth embedding of every graph.

    Cai, Nie, Huang and Kamangar, "Heterogeneous Image Feature Integration via Multi-modal Spectral
    Clustering", CVPR 2011. With L_v a view's normalised Laplacian, it minimises ::

        sum_v tr(G_v' L_v G_v) + alpha ||G - G_v||^2    with G' G = I and G >= 0

    Solving for the G_v leaves tr(G' M G) to maximise, with M = sum_v (L_v + alpha I)^-1. The
    leading eigenvectors of M are rotated to an indicator, which multiplicative updates refine.

    Departures: M is applied by an iterative solve on the sparse graphs and is never formed. The
    rotation starts from a pivoted QR decomposition rather than at random.

    Parameters
    ----------
    agreement : float
        alpha. Time grows as it falls, with its inverse square root.
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.MEMBERSHIPS
    needs_complete = True

    agreement: Positive = 1.0
    max_iter: Count = 100
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        k, alpha = context.n_clusters, self.agreement
        affinities = [normalized_affinity(symmetrize(view.values)) for view in views]
        smoother = Smoother(affinities, alpha)
        _, rough = top_eigen(sum(affinities), k, floor=-len(views), tol=1e-3)
        _, embedding = top_eigen(smoother, k, start=rough, floor=len(views) / (2 + alpha), tol=1e-3)
        indicator = unit_rows(_rotate_to_indicator(embedding).T + 0.2).T
        image = smoother @ indicator

        def step() -> float:
            nonlocal indicator, image
            gain = np.maximum(image, 0)
            ratio = (gain + 1e-12) / (indicator @ (indicator.T @ gain) + 1e-12)
            indicator = unit_rows((indicator * np.sqrt(ratio)).T).T
            image = smoother @ indicator
            return float(alpha * k * len(views) - alpha**2 * np.vdot(indicator, image))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol, min_iter=10)
        return Consensus(embedding=embedding, memberships=indicator)


class Smoother:
    """The operator ``sum_v ((1 + alpha) I - N_v)^-1`` of normalised affinities N_v.

    Their spectra lie in [-1, 1], where the inverse has a Chebyshev series with geometric terms.
    """

    def __init__(self, affinities: Sequence[Matrix], alpha: float) -> None:
        self.shape = affinities[0].shape
        self._doubled = [sparse.csr_array(2 * each, dtype=np.float32) for each in affinities]
        self._root = float(np.sqrt(alpha * (2 + alpha)))
        self._ratio = 1 / (1 + alpha + self._root)
        self._degree = int(np.ceil(np.log(_SOLVE_ERROR) / np.log(self._ratio)))

    def __matmul__(self, block: Array) -> Array:
        first = np.ascontiguousarray(block, dtype=np.float32)
        total = len(self._doubled) * first
        for doubled in self._doubled:
            previous, current = first, doubled @ first / 2
            total += 2 * self._ratio * current
            for order in range(2, self._degree + 1):
                following = doubled @ current
                following -= previous
                previous, current = current, following
                total += 2 * self._ratio**order * current
        return total.astype(float) / self._root


def _rotate_to_indicator(embedding: Array) -> Array:
    """Return the one-hot matrix nearest to a rotation of the embedding's unit rows."""
    k, rows = embedding.shape[1], unit_rows(embedding)
    pivots = scipy.linalg.qr(embedding.T, mode="r", pivoting=True)[1][:k]
    labels = (rows @ polar(rows[pivots].T)).argmax(axis=1)
    for _ in range(30):
        previous, labels = labels, (rows @ polar(rows.T @ one_hot(labels, k))).argmax(axis=1)
        if np.array_equal(previous, labels):
            break
    return one_hot(labels, k)
