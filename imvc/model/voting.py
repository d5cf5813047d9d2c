"""Place new samples by their nearest training samples, for stages with no map of their own."""

import numpy as np
from scipy import sparse

from imvc.core.data import Views
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix

N_VOTERS = 10


def neighbor_votes(known: list[tuple[Matrix, Array] | None], n_known: int, new: Views) -> Matrix:
    """Return (n_new, n_known) weights whose rows sum to 1.

    `known` holds each view's training values and their sample positions. Every observed view of a
    new sample casts one vote, shared by inverse distance, so a training sample finds itself.
    """
    votes = sparse.csr_array((new.n_samples, n_known))
    for reference, view in zip(known, new, strict=True):
        if reference is None or not view.n_observed:
            continue
        values, rows = reference
        found, squared = nearest_neighbors(values, N_VOTERS, view.values)
        weights = 1 / (squared + 1e-4 * squared[:, -1:] + 1e-300)
        weights /= weights.sum(axis=1, keepdims=True) * new.counts[view.rows, None]
        voters = np.repeat(view.rows, found.shape[1])
        votes += sparse.csr_array((weights.ravel(), (voters, rows[found].ravel())), votes.shape)
    return votes
