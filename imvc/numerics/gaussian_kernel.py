"""Gaussian kernels: exact ones, and landmark approximations whose cost is linear in the samples."""

import numpy as np
import scipy.linalg
from scipy import sparse

from imvc.numerics.eigen import principal_axes
from imvc.numerics.kernels import FactoredKernel
from imvc.numerics.linalg import dense, each_row_block, one_hot, row_squares
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Array, Matrix

_MEDIAN_ROWS = 128
_DOUBLE_UP_TO = 512
_BLOCK_CELLS = 2**16


def pairwise_squares(points: Matrix, *, any_unit: bool = False) -> Array:
    """Return all squared distances between rows, with exact zeros between equal rows.

    With `any_unit`, those of over 512 rows are rescaled and in single precision, which is quicker.
    """
    if not sparse.issparse(points):
        points = points - points.mean(axis=0)
    if any_unit and points.shape[0] > _DOUBLE_UP_TO:
        points = (points * (row_squares(points).mean() or 1) ** -0.5).astype(np.float32)
    squared = dense(points @ points.T)
    lengths = squared.diagonal().copy()
    rounding = np.finfo(squared.dtype).eps ** 0.8 * lengths

    def finish(rows: slice) -> None:
        block = squared[rows]
        block *= -2
        block += lengths
        block += lengths[rows, None]
        block *= block > rounding

    each_row_block(finish, squared.shape)
    return squared


def median_square(squared: Array) -> float:
    """Return the median of the positive squared distances, from evenly spaced rows if many."""
    some = squared[:: max(1, len(squared) // _MEDIAN_ROWS)]
    positive = some[(some > 0) & (some < np.inf)]
    return float(np.median(positive)) if positive.size else 1.0


def exact_gaussian(squared: Array, bandwidth: float) -> Array:
    """Turn squared distances into a kernel of width `bandwidth` times the median distance.

    `squared` is (n, n), as from `pairwise_squares`. Entries are ``exp(-squared / (2 width**2))``.
    """
    rate, kernel = -0.5 / (bandwidth**2 * median_square(squared)), np.empty_like(squared)
    each_row_block(lambda rows: np.exp(squared[rows] * rate, out=kernel[rows]), kernel.shape)
    return kernel


def landmark_gaussian(
    points: Matrix, bandwidth: float, rank: int, rng: np.random.Generator
) -> FactoredKernel:
    """Approximate the Gaussian kernel of `points` by the Nyström method on `rank` landmarks.

    Landmarks are the centres after one step of k-means. They cannot span a wide view, so that is
    first cut to its leading principal components, and what each sample loses there counts as
    orthogonal to every other sample. The diagonal is exact, or else scaling it to 1 would magnify
    the samples that are approximated worst.

    `bandwidth` is as in `exact_gaussian`. At equal rank, this is slower than scikit-learn's
    ``Nystroem`` on wide views, and closer to the exact kernel.
    """
    n, d = points.shape
    some = rng.choice(n, min(n, _MEDIAN_ROWS), replace=False)
    rate = 0.5 / (bandwidth**2 * median_square(pairwise_squares(points[some])))
    means = np.asarray(points.sum(axis=0)) / n
    if d > 2 * rank:
        points, lost = _leading_components(points, means, rate**-0.5, max(1, rank // 2))
    else:
        points, lost = dense(points) - means, np.zeros(n)
    landmarks = _landmarks(points, rank, rng)
    among = np.exp(-rate * squared_distances(landmarks, landmarks))
    root = np.linalg.cholesky(among + 1e-8 * np.eye(len(among)))
    whitening = scipy.linalg.solve_triangular(root, np.eye(len(root)), lower=True).T
    exponents = points @ (2 * rate * landmarks.T)
    exponents -= rate * row_squares(landmarks)
    exponents -= rate * (row_squares(points) + lost)[:, None]
    factor = np.exp(exponents, out=exponents) @ whitening
    return FactoredKernel(factor, np.maximum(1 - row_squares(factor), 0))


def _leading_components(points: Matrix, means: Array, unit: float, k: int) -> tuple[Array, Array]:
    """Return the principal scores, and the squared length of what they leave of each row.

    They are found in single precision, on values measured in `unit`.
    """
    if sparse.issparse(points):
        compact, centre = (points / unit).astype(np.float32), (means / unit).astype(np.float32)
        lengths = row_squares(compact) - 2 * (compact @ centre) + centre @ centre
    else:
        compact, centre = np.empty(points.shape, dtype=np.float32), None
        step = max(1, _BLOCK_CELLS // points.shape[1])
        for start in range(0, len(points), step):
            compact[start : start + step] = (points[start : start + step] - means) * (1 / unit)
        lengths = row_squares(compact)
    _, axes = principal_axes(compact, k, centre=centre, n_power=1)
    scores = compact @ axes if centre is None else compact @ axes - centre @ axes
    lost = np.maximum(lengths - row_squares(scores), 0)
    return scores.astype(np.float64) * unit, lost.astype(np.float64) * unit**2


def _landmarks(points: Array, count: int, rng: np.random.Generator) -> Array:
    pool = points[rng.choice(len(points), min(len(points), 8 * count), replace=False)]
    seeds = pool[:count]
    members = one_hot((pool @ seeds.T - row_squares(seeds) / 2).argmax(axis=1), len(seeds))
    sizes = members.sum(axis=0)
    return (members.T @ pool)[sizes > 0] / sizes[sizes > 0, None]
