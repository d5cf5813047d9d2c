"""Fill the missing rows of feature views with a constant row."""

import numpy as np
from scipy import sparse

from imvc import Completion, Context, Views, require_memory
from imvc.numerics.linalg import scatter_rows
from imvc.numerics.types import Array, Matrix


class ZeroFill(Completion):
    """Fill missing rows with zeros."""

    def fit(self, views: Views, context: Context) -> Views:
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        return views.completed(scatter_rows(v.values, v.rows, views.n_samples) for v in views)


class MeanFill(Completion):
    """Fill missing rows with the mean of the view's observed rows."""

    def fit(self, views: Views, context: Context) -> Views:
        self.means_ = [view.values.sum(axis=0) / view.n_observed for view in views]
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        return views.completed(
            _fill(scatter_rows(view.values, view.rows, views.n_samples), ~observed, mean)
            for view, observed, mean in zip(views, views.mask.T, self.means_, strict=True)
        )


def _fill(padded: Matrix, missing: Array, row: Array) -> Matrix:
    if not sparse.issparse(padded):
        padded[missing] = row
        return padded
    require_memory(
        24.0 * missing.sum() * np.count_nonzero(row),
        "Filling a sparse view with its mean",
        "Put the stage 'compress' before 'mean-fill', or use 'zero-fill'.",
    )
    return padded + sparse.csr_array(missing[:, None], dtype=float) @ sparse.csr_array(row[None])
