"""The simplest fusion."""

from imvc.core.context import Context
from imvc.core.data import Consensus, Views
from imvc.core.stages import Fusion
from imvc.numerics.linalg import side_by_side


class Concatenate(Fusion):
    """Put complete views side by side. The embedding is sparse if most of the columns are."""

    needs_complete = True

    def fit(self, views: Views, context: Context) -> Consensus:
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        return Consensus(embedding=side_by_side([view.values for view in views]))
