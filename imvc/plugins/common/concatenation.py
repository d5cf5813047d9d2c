"""The simplest fusion."""

from imvc import Consensus, Context, Count, Fusion, Views
from imvc.numerics.linalg import dense, side_by_side
from imvc.plugins.common.reduction import Compress


class Concatenate(Fusion):
    """Put complete views side by side, as one dense embedding.

    Parameters
    ----------
    max_columns : int
        With more columns than this in all, the embedding is their leading principal components.
    n_kept : int
        How many of those components to keep.
    """

    needs_complete = True

    max_columns: Count = 2000
    n_kept: Count = 200

    def fit(self, views: Views, context: Context) -> Consensus:
        joined = side_by_side([view.values for view in views])
        reducer = Compress(n_components=self.n_kept, max_width=self.max_columns)
        self.reduction_ = reducer.learn(joined, context)
        return Consensus(embedding=dense(reducer.map(joined, self.reduction_)))

    def apply(self, views: Views) -> Consensus:
        joined = side_by_side([view.values for view in views])
        return Consensus(embedding=dense(Compress().map(joined, self.reduction_)))
