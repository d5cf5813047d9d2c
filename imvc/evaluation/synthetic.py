"""Synthetic multi-view data with known clusters."""

from collections.abc import Sequence

import numpy as np

from imvc.numerics.types import Array


def make_blobs(
    sizes: Sequence[int] = (50, 50, 50),
    widths: Sequence[int] = (12, 20, 16),
    *,
    separation: float = 10.0,
    missing: float = 0.3,
    seed: int = 0,
) -> tuple[list[Array], Array, Array]:
    """Return complete views, a mask that hides some of their rows, and the true labels.

    In each view the clusters have unit variance, and their centres lie about `separation` apart.
    Each row is hidden with probability `missing`, and a sample left with no view gets one back.
    """
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    views = []
    for width in widths:
        centres = rng.standard_normal((len(sizes), width)) * separation / np.sqrt(2 * width)
        views.append(rng.standard_normal((len(labels), width)))
        views[-1] += centres[labels]
    mask = rng.random((len(labels), len(widths))) >= missing
    bare = np.flatnonzero(~mask.any(axis=1))
    mask[bare, rng.integers(len(widths), size=len(bare))] = True
    return views, mask, labels
