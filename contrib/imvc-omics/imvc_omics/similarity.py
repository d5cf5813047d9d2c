"""The similarity that NEMO and SNF share."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

import imvc
from imvc.numerics.linalg import dense
from imvc.numerics.neighbors import squared_distances

Count = Annotated[int, imvc.Range(1)]

_BLOCK_CELLS = 2**16


def row_blocks(n_rows: int) -> Iterator[slice]:
    """Split a square array's rows into blocks that stay in the processor's cache."""
    step = max(1, _BLOCK_CELLS // n_rows)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def neighborhood(asked: int | None, n_observed: int, context: imvc.Context) -> int:
    """Return the neighbours to use in a view: those asked for, or at most a sixth of it."""
    return min(asked or max(2, round(n_observed / max(6, context.n_clusters))), n_observed)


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
        k. None for the view's samples divided by 6, or by the number of clusters if that is more.
    width : float
        mu.
    """

    takes = (imvc.Kind.FEATURES, imvc.Kind.DISTANCES)
    gives = imvc.Kind.GRAPHS

    n_neighbors: Count | None = None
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
            values = view.values
            # Centring keeps a large offset from swamping the distances.
            values = values - values.mean(axis=0) if isinstance(values, np.ndarray) else values
            squared = squared_distances(values, values)
        np.fill_diagonal(squared, 0)
        k = min(neighborhood(self.n_neighbors, n, context), n - 1)
        # The k + 1 smallest of a row include the sample's own 0.
        sums = [np.partition(squared[b], k, axis=1)[:, : k + 1].sum(axis=1) for b in row_blocks(n)]
        local = np.concatenate(sums) / max(k, 1)
        unit = squared.mean() or 1.0
        local += 1e-12 * unit
        for block in row_blocks(n):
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
        return squared
