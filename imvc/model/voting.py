"""Place new samples by their nearest training samples, for stages with no map of their own."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from imvc.core.data import Consensus, Views
from imvc.core.kinds import Kind
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix

N_VOTERS = 10


@dataclass(frozen=True, eq=False)
class Voters:
    """The training samples: each feature view's values and sample positions, and the results."""

    views: list[tuple[Matrix, Array] | None]
    memberships: Array
    embedding: Matrix

    @classmethod
    def of(cls, features: Views, memberships: Array, embedding: Matrix) -> Voters:
        """Keep the samples of a fit."""
        kept = [(v.values, v.rows) if v.kind is Kind.FEATURES else None for v in features]
        return cls(kept, memberships, embedding)

    def place(self, new: Views) -> Consensus:
        """Average the results of each new sample's neighbours.

        Every observed view casts one vote, shared by inverse distance, so a training sample finds
        itself.
        """
        votes = sparse.csr_array((new.n_samples, len(self.memberships)))
        for reference, view in zip(self.views, new, strict=True):
            if reference is None or not view.n_observed:
                continue
            values, rows = reference
            found, squared = nearest_neighbors(values, N_VOTERS, view.values)
            weights = 1 / (squared + 1e-4 * squared[:, -1:] + 1e-300)
            weights /= weights.sum(axis=1, keepdims=True) * new.counts[view.rows, None]
            cells = np.repeat(view.rows, found.shape[1]), rows[found].ravel()
            votes += sparse.csr_array((weights.ravel(), cells), votes.shape)
        return Consensus(votes @ self.embedding, memberships=votes @ self.memberships)
