import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.model.dependence import seems_shuffled

DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "rare events": lambda rng, shape: sparse.csr_array(1.0 * (rng.random(shape) < 0.03)),
}


@pytest.mark.parametrize("kind", DRAWS)
def test_independent_columns_seem_shuffled(kind):
    verdicts = []
    for seed in range(20):
        rng, n = np.random.default_rng(seed), [40, 150][seed % 2]
        mask = imvc.simulate_missing((n, 3), 0.3, random_state=seed).mask
        views = imvc.as_views([DRAWS[kind](rng, (n, width)) for width in (2, 20, 300)], mask)
        verdicts.append(seems_shuffled(views, np.arange(n) % 3))
    assert sum(verdicts) >= 19


@pytest.mark.parametrize(
    ("n", "n_members", "widths", "n_markers"),
    [(4_000, 10, [20], 20), (250, 125, [3_000], 4), (300, 150, [10, 10], 1)],
    ids=["a rare cluster", "few of many columns", "one column in each view"],
)
def test_clusters_in_a_small_part_of_the_data_do_not(n, n_members, widths, n_markers, rng):
    labels = (rng.permutation(n) < n_members).astype(int)
    views = [rng.normal(4 * np.outer(labels, np.arange(width) < n_markers)) for width in widths]
    assert not seems_shuffled(imvc.as_views(views), labels)
