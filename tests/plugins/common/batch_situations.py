"""Made-up batches whose right answer is known. Each returns (views, classes, batch)."""

import numpy as np
from scipy import sparse

EVEN = [[100, 100, 100, 100]] * 3
UNEVEN = [[240, 30, 20, 10], [20, 200, 60, 20], [15, 15, 70, 200]]
ONE_OWN = [[100, 100, 100, 120], [100, 100, 100, 0], [100, 100, 100, 0]]


def design(rng, table):
    """Return shuffled classes and batches, from the size of each class in each batch."""
    table = np.asarray(table)
    cells = rng.permutation(np.repeat(np.arange(table.size), table.ravel()))
    return cells % table.shape[1], cells // table.shape[1]


def blobs(rng, table, widths=(30, 15), apart=1.0, shift=1.5, own=0.0, missing=0.3):
    """Each batch is shifted as a whole, and each class within it by its `own` shift."""
    classes, batch = design(rng, table)
    n_batches, k = np.shape(table)
    mask = rng.random((len(batch), len(widths))) > missing
    mask[~mask.any(axis=1)] = True
    views = []
    for width, observed in zip(widths, mask.T, strict=True):
        centres = apart * rng.normal(size=(k, width)) + own * rng.normal(size=(n_batches, k, width))
        centres += shift * rng.normal(size=(n_batches, 1, width))
        values = centres[batch, classes] + rng.normal(size=(len(batch), width))
        views.append(np.where(observed[:, None], values, np.nan))
    return views, classes, batch


def counts(rng, table, effect=0.6, depths=(1, 0.4, 2), marked=0.1):
    """Sparse genes and dense proteins. A batch multiplies each feature, and the depth."""
    classes, batch = design(rng, table)
    n_batches, k = np.shape(table)
    views = []
    for width, depth in ((1_000, 120), (40, 400)):
        logs = rng.normal(0, 1.5, (k, width)) * (rng.random((k, width)) < marked + 4 / width)
        logs = logs + rng.normal(0, 1.2, width) + rng.normal(0, effect, (n_batches, 1, width))
        shares = np.exp(logs) / np.exp(logs).sum(axis=2, keepdims=True)
        totals = depth * np.resize(depths, n_batches)[batch] * rng.lognormal(0, 0.4, len(batch))
        means = shares[batch, classes] * totals[:, None] * rng.gamma(3, 1 / 3, (len(batch), width))
        views.append(rng.poisson(means).astype(float))
    return [sparse.csr_array(views[0]), views[1]], classes, batch


def mosaic(made):
    """Leave the second batch only the first view, and the third only the second."""
    views, classes, batch = made
    views = [view.toarray() if sparse.issparse(view) else view for view in views]
    views[1][batch == 1], views[0][batch == 2] = np.nan, np.nan
    return views, classes, batch


def idle_view(rng):
    """Faint types in one view, beside a view that holds nothing but the batch."""
    views, classes, batch = blobs(rng, [[50] * 3] * 3, (30,), apart=0.55, shift=0.3, missing=0)
    return [*views, rng.normal(size=(450, 15)) + rng.normal(size=(3, 15))[batch]], classes, batch


SITUATIONS = {
    "same mix": lambda rng: blobs(rng, EVEN),
    "large shift": lambda rng: blobs(rng, UNEVEN, shift=4),
    "different mixes": lambda rng: blobs(rng, UNEVEN),
    "a type in one batch": lambda rng: blobs(rng, ONE_OWN),
    "a type in each batch": lambda rng: blobs(rng, [[150, 150, 150, 0], [0, 150, 150, 150]]),
    "one shared type": lambda rng: blobs(rng, [[150, 150, 0], [0, 150, 150]], shift=1),
    "a chain": lambda rng: blobs(
        rng, 90 * (np.eye(3, 5) + np.eye(3, 5, 1) + np.eye(3, 5, 2)).astype(int), shift=1
    ),
    "a sorted batch": lambda rng: blobs(rng, [[100] * 4, [100] * 4, [0, 0, 200, 0]], shift=1),
    "a batch of its own type": lambda rng: blobs(
        rng, [[100, 100, 100, 0]] * 2 + [[0, 0, 0, 150]], shift=0.4
    ),
    "shifts by type": lambda rng: blobs(rng, UNEVEN, own=0.6),
    "shifts by type, one own": lambda rng: blobs(rng, ONE_OWN, own=0.5),
    "overlapping types": lambda rng: blobs(rng, ONE_OWN, apart=0.55, shift=0.8),
    "narrow views": lambda rng: blobs(rng, ONE_OWN, (4, 3), apart=3.5, shift=2),
    "wide views": lambda rng: blobs(rng, np.array(UNEVEN) // 3, (1_500, 400), 0.35, 0.5),
    "small batches": lambda rng: blobs(rng, rng.poisson(4, (12, 3))),
    "mosaic": lambda rng: mosaic(blobs(rng, [[100] * 4, *UNEVEN[:2]], missing=0)),
    "no effect, different mixes": lambda rng: blobs(rng, UNEVEN, apart=0.55, shift=0),
    "no effect, small batches": lambda rng: blobs(rng, rng.poisson(2, (25, 3)), apart=0.6, shift=0),
    "overlapping types, opposite mixes": lambda rng: blobs(rng, [[100, 10], [10, 100]], apart=0.7),
    "a view of batch alone": idle_view,
    "counts": lambda rng: counts(rng, UNEVEN),
    "counts, a type in one batch": lambda rng: counts(rng, ONE_OWN),
    "counts, mosaic": lambda rng: mosaic(counts(rng, [[100] * 4, *UNEVEN[:2]])),
}
