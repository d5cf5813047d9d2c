"""What CRA and VIGAN share: networks that fill feature views, in the units that they came in."""

import numpy as np
from scipy import sparse
from torch import Tensor

from imvc import Completion, Context, Count, View, Views, require_memory
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import scatter_rows
from imvc.numerics.types import Array, Matrix
from imvc.plugins.deep.batches import Batch
from imvc.plugins.deep.stage import DeepStage, Networks, fill_along_links, linked_views


class DeepImputer(DeepStage, Completion):
    """A completion by networks. A subclass defines `train` and `predict`.

    Parameters
    ----------
    code_size : int
        The width of the narrowest layer.
    max_width : int or None
        A wider view is learned and filled through this many principal components.
    """

    code_size: Count = 64
    max_width: Count | None = 64

    def predict(self, networks: Networks, rows: Tensor, mask: Tensor) -> Tensor:
        """Estimate every view from the `rows` in `mask`; the other rows are zero."""
        raise NotImplementedError

    def infer(self, networks: Networks, batch: Batch) -> Tensor:
        return fill_along_links(
            batch.values, batch.mask, self.links_, lambda *known: self.predict(networks, *known)
        )

    def fit(self, views: Views, context: Context) -> Views:
        self.links_ = linked_views(views)
        self.projections_ = [self._projection(view.values) for view in views]
        self._learn(self._narrowed(views), context)
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        incomplete = np.flatnonzero(views.counts < len(views))
        if not len(incomplete):
            return views
        estimates = self._evaluate(self._narrowed(views.take(incomplete)))
        completed = []
        for position, (view, (means, factor)) in enumerate(zip(views, self.scales_, strict=True)):
            missing, projection = ~views.mask[incomplete, position], self.projections_[position]
            require_memory(
                32.0 * missing.sum() * view.n_features,
                f"Filling the view {view.name!r}",
                f"Put the stage 'pca' before {self.name!r}.",
            )
            width = view.n_features if projection is None else projection[1].shape[1]
            fills = estimates[position, missing, :width] / factor + means
            if projection is not None:
                fills = fills @ projection[1].T + projection[0]
            completed.append(_merged(view, fills, incomplete[missing], views.n_samples))
        return views.completed(completed)

    def _projection(self, values: Matrix) -> tuple[Array, Array] | None:
        if self.max_width is None or values.shape[1] <= self.max_width:
            return None
        centre = values.sum(axis=0) / values.shape[0]
        return centre, principal_axes(values, self.max_width, centre=centre)[1]

    def _narrowed(self, views: Views) -> Views:
        return views.with_values(
            view.values if found is None else view.values @ found[1] - found[0] @ found[1]
            for view, found in zip(views, self.projections_, strict=True)
        )


def _merged(view: View, fills: Array, rows: Array, n_samples: int) -> Matrix:
    stored_alike = sparse.csr_array(fills) if sparse.issparse(view.values) else fills
    return scatter_rows(view.values, view.rows, n_samples) + scatter_rows(
        stored_alike, rows, n_samples
    )
