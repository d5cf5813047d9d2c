"""CPSPAN's filling: a missing code is taken from a neighbour found in the observed views."""

import numpy as np
from scipy import sparse

from imvc import Completion, Context, Count, Views
from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.linalg import dense, scatter_rows, side_by_side, stochastic_rows, unit_rows
from imvc.numerics.neighbors import smallest
from imvc.numerics.types import Array, Matrix

_BLOCK_CELLS = 2**20


class CodeFill(Completion):
    """Fill a missing row from the most similar samples that have the view.

    Jin, Wang, Dong, Liu and Zhu, "Deep Incomplete Multi-view Clustering with Cross-view Partial
    Sample and Prototype Alignment", CVPR 2023.

    Similarity is the mean cosine over the views that both samples have, so only observed rows are
    compared or copied. A sample that shares no view with any donor is compared through its filled
    rows instead. The views may hold any features, of any widths; this stage needs no PyTorch.

    Parameters
    ----------
    n_neighbors : int
        How many donors are averaged. The paper copies one.
    max_donors : int
        The most donors for a view, drawn at random. It keeps the time linear in the samples.
    """

    keeps_samples = True

    n_neighbors: Count = 5
    max_donors: Count = 4000

    def fit(self, views: Views, context: Context) -> Views:
        # A sample with one view shares none with a sample that lacks it.
        useful = [view.rows[views.counts[view.rows] > 1] for view in views]
        priority = context.rng.permutation(views.n_samples)
        chosen = [rows[np.argsort(priority[rows])[: self.max_donors]] for rows in useful]
        kept = np.unique(np.concatenate(chosen))
        self.donors_ = [np.searchsorted(kept, np.sort(rows)) for rows in chosen]
        self.rows_ = _padded(views.take(kept))
        self.mask_ = views.mask[kept]
        self.means_ = [view.values.sum(axis=0) / view.n_observed for view in views]
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        filled, known = _padded(views), views.mask.copy()
        keys = _directions(self.rows_)
        while not known.all():
            queries, mask = _directions(filled), known.copy()
            for view, donors in enumerate(self.donors_):
                wanting = np.flatnonzero(~mask[:, view] & (mask @ self.mask_[donors].any(axis=0)))
                if len(wanting):
                    shares = self._shares(queries[wanting], mask[wanting], keys[donors], donors)
                    rows = shares @ self.rows_[view][donors]
                    filled[view] = filled[view] + scatter_rows(rows, wanting, len(mask))
                    known[wanting, view] = True
            if np.array_equal(known, mask):
                filled = list(map(_with_mean, filled, ~known.T, self.means_, strict=True))
                break
        return views.completed(filled)

    def _shares(self, queries: Matrix, mask: Array, keys: Matrix, donors: Array) -> Matrix:
        """Return each donor's share in each query's fill."""
        donor_mask = self.mask_[donors].T.astype(np.float32)
        step, k = max(1, _BLOCK_CELLS // len(donors)), min(self.n_neighbors, len(donors))
        blocks = []
        for start in range(0, len(mask), step):
            n_shared = mask[start : start + step].astype(np.float32) @ donor_mask
            costs = dense(queries[start : start + step] @ keys.T) / -np.maximum(n_shared, 1)
            costs[n_shared == 0] = np.inf
            nearest, found = smallest(costs, k)
            blocks.append(neighbor_graph(nearest, np.isfinite(found) * 1.0, len(donors)))
        return stochastic_rows(sparse.vstack(blocks, format="csr"))


def _padded(views: Views) -> list[Matrix]:
    return [scatter_rows(view.values, view.rows, views.n_samples) for view in views]


def _directions(matrices: list[Matrix]) -> Matrix:
    return side_by_side([unit_rows(matrix) for matrix in matrices])


def _with_mean(padded: Matrix, missing: Array, mean: Array) -> Matrix:
    return padded + sparse.csr_array(missing[:, None], dtype=float) @ sparse.csr_array(mean[None])
