"""The similarity that NEMO and SNF share."""

from typing import Annotated

import numpy as np

import imvc
from imvc.numerics.gaussian_kernel import pairwise_squares
from imvc.numerics.linalg import dense, each_row_block

Count = Annotated[int, imvc.Range(1)]


def neighborhood(
    n_neighbors: int | None, n_observed: int, context: imvc.Context, n_groups: int | None = None
) -> int:
    """Return the neighbours to use in a view: those asked for, or else one group's share."""
    share = n_neighbors or max(2, round(n_observed / (n_groups or max(6, context.n_clusters))))
    return min(share, n_observed)


def strongest(rows: np.ndarray, n_kept: int) -> np.ndarray:
    """Keep each row's `n_kept` largest entries, and any that tie, scaled to sum 1."""
    kept = rows * (rows >= np.partition(rows, -n_kept, axis=1)[:, -n_kept, None])
    totals = kept.sum(axis=1, keepdims=True)
    kept /= np.where(totals > 0, totals, 1)
    return kept


class ScaledExponential(imvc.Representation):
    """A dense similarity for each view, scaled by each sample's neighbourhood.

    With d_ij the squared distance and m_i its mean over the nearest neighbours of i, the weight is
    exp(-d_ij^2 / 2 s_ij^2) / s_ij, where s_ij = width (m_i + m_j + d_ij) / 3. This follows the
    programs of SNF's and NEMO's authors, which square a distance that is already squared. Their
    constant factor is left out: both methods normalise rows.

    Parameters
    ----------
    n_neighbors : int or None
        k. None for the view's samples divided by `n_groups`.
    n_groups : int or None
        None for 6, or the number of clusters if that is more.
    width : float
        mu.
    """

    takes = (imvc.Kind.FEATURES, imvc.Kind.DISTANCES)
    gives = imvc.Kind.GRAPHS
    shared_parameters = ("n_neighbors", "n_groups")

    n_neighbors: Count | None = None
    n_groups: Count | None = None
    width: Annotated[float, imvc.Range(0, strict=True)] = 0.5

    def memory(self, views: imvc.Views, n_clusters: int) -> float:
        return 8.0 * (len(views) + 1) * max(view.n_observed for view in views) ** 2

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Views:
        return views.with_values(self._similarity(view, context) for view in views)

    def _similarity(self, view: imvc.View, context: imvc.Context) -> np.ndarray:
        n = view.n_observed
        if view.kind is imvc.Kind.DISTANCES:
            squared = dense(view.values) ** 2
        else:
            squared = pairwise_squares(view.values, any_unit=True)
        np.fill_diagonal(squared, 0)
        k = min(neighborhood(self.n_neighbors, n, context, self.n_groups), n - 1)

        def nearest(rows: slice) -> np.ndarray:
            # The k + 1 smallest of a row include the sample's own 0.
            return np.partition(squared[rows], k, axis=1)[:, : k + 1].sum(axis=1)

        unit = float(squared.mean()) or 1.0
        local = np.concatenate(each_row_block(nearest, squared.shape)) / max(k, 1) + 1e-12 * unit

        def weigh(block: slice) -> None:
            rows = squared[block]
            inverse = rows + local
            inverse += local[block, None]
            np.divide(3 / self.width, inverse, out=inverse)
            rows *= inverse
            rows *= rows
            rows *= -0.5
            np.exp(rows, out=rows)
            rows *= inverse
            rows *= unit

        each_row_block(weigh, squared.shape)
        return squared
